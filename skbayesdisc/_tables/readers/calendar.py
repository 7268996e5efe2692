"""Dates and times as people write them. dateutil reads the day; the rules here say which way."""

from __future__ import annotations

import datetime
import re
from functools import lru_cache
from typing import NamedTuple

from dateutil import parser

from skbayesdisc._tables.readers.numerals import plain_number

OTHER_MONTHS = (  # German, French, Spanish, Italian, Portuguese and Dutch.
    "januar jänner janvier janv enero ene gennaio gen janeiro januari",
    "februar février févr fév febrero febbraio fevereiro fev februari",
    "märz mär mrz mars marzo março maart mrt",
    "avril avr abril abr aprile",
    "mai mayo maggio mag maio mei",
    "juni juin junio giugno giu junho",
    "juli juillet juil julio luglio lug julho",
    "août agosto ago augustus",
    "septembre septiembre settembre set setembro",
    "oktober okt octobre octubre ottobre ott outubro out",
    "novembre noviembre novembro",
    "dezember dez décembre déc diciembre dic dicembre dezembro",
)
_CLOCK = re.compile(
    r"""(?: ^ | (?<=\d) [T:_] | (?<=日) T? | ,? \s+ (?: (?: at | à | um | - ) \s )? )
    (\d\d?) (?= : | h \d\d | \s? [ap]\.?m | (?<=\d\s\d\d) \. \d\d [.\d]* (?:\s[ap]m)? $ )
    (?: [:h.] (\d\d) (?: [:.] (\d\d (?:[.,]\d+)?) )? )?
    (?: \s? ([ap]) \.?m\.? )?
    (?: \s? (Z | UTC | GMT)? (?: ([-+]) (\d\d?) :? (\d\d)? )? )
    (?: \s? (?: [A-Z]{1,3}T | UTC | MSK | [A-Z]+/\w+ | [(\[].+[)\]]  # Zones are passed over,
        | Uhr | hrs? | h ) )?  # and so is a word for the hour.
    (?= $ | ,? \s \w )""",
    re.VERBOSE | re.IGNORECASE,
)
_YEAR = r"(?:1[5-9]|2[01])\d\d"  # Other numbers of four digits are more likely part of a code.
_ISO = re.compile(
    rf"{_YEAR}(-\d\d-\d\d([T ]\d\d:\d\d.*)?|\d{{4}}([-_T ]?\d\d:?\d\d.*)?|-W\d\d(-\d)?)"
)
_THREE_NUMBERS = re.compile(r"(\d{1,4}) ?([-/._ ]) ?(\d\d?) ?\2 ?(\d{1,4})\.?")
_VERSION = re.compile(r"(\d[. ]+\d\d?|1[0-2][. ]+\d)[. ]+\d\d")  # Or a day, as "1.2.10" may be.
_MONTH_AND_YEAR = re.compile(rf"(\d\d?)[-/]({_YEAR})|({_YEAR})(?:[-/_m]|(?=\d\d))(\d\d?)")
_INTERVAL = re.compile(r"(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d")  # As pandas writes a week.
_YEAR_LAST = re.compile(rf"(\d\d)(\d\d)({_YEAR})")
_WEEKDAY = re.compile(r"\b(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b")
_FIRST_WORD = re.compile(rf"^([^\W\d]+)\.?,? (?=\d.*{_YEAR})")
_QUARTER = re.compile(rf"({_YEAR})[-/ ]?q([1-4])|q([1-4])[-/ ]?({_YEAR})")
_TOKEN = re.compile(r"\d+|[^\W\d]+")
_EAST_ASIAN_DAY = str.maketrans("年月년월", "----", "日일")
_PLAIN_MARKS = str.maketrans("時时分\u2013\\", ":::-/", "秒")
_EXCEL_EPOCH = datetime.datetime(1899, 12, 30)
_UNIX_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
NO_YEAR = 2000  # For a day that is written without one; a leap year.
_CACHED = 2**15  # The days of 90 years: dateutil takes 30 microseconds over each.
_LONGEST = 64  # No date is written with more characters, so longer text need not be tried.


class _Vocabulary(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "del", "er", "the"]  # noqa: RUF012
    MONTHS = [  # noqa: RUF012
        (*english, *others.split())
        for english, others in zip(parser.parserinfo.MONTHS, OTHER_MONTHS, strict=True)
    ]


_VOCABULARY = _Vocabulary()
_PARSER = parser.parser(_VOCABULARY)


class Written(NamedTuple):
    """A cell's text, with its time of day taken out."""

    day: str  # Empty for a time alone.
    seconds: float
    offset: float | None  # In seconds east of Greenwich, if the text gives it.


def read_iso(text: str) -> datetime.datetime | None:
    """Read ISO 8601, the commonest spelling, fifty times as fast as dateutil would."""
    if not _ISO.fullmatch(text):
        return None
    if len(text) > 8 and text.isdecimal():
        text = f"{text[:8]}T{text[8:]}"
    try:
        return datetime.datetime.fromisoformat(text)
    except ValueError:
        return None


def read_count(text: str) -> datetime.datetime | None:
    """Read a year, a spreadsheet's days, or Unix time in any unit. Their sizes tell them apart."""
    number = plain_number(text) or 0.0
    if 1900 <= number < 2100 and number.is_integer():
        return datetime.datetime(int(number), 1, 1)
    if 10_000 <= number < 80_000:  # 1927 to 2119.
        return _EXCEL_EPOCH + datetime.timedelta(milliseconds=round(number * 86_400_000))
    for per_second in 1, 1e3, 1e6, 1e9:
        if 1e8 <= number / per_second < 5e9:  # 1973 to 2128.
            return _UNIX_EPOCH + datetime.timedelta(seconds=number / per_second)
    return None


def is_doubtful(text: str) -> bool:
    """Tell whether text that can be read as a date is more often an amount or a version."""
    return bool(_VERSION.fullmatch(text) or (read_count(text) and not read_iso(text)))


def split(text: str) -> Written | None:
    """Take out the time of day, which leaves a column few different days to read."""
    if len(text) > _LONGEST:
        return None
    text = text.translate(_PLAIN_MARKS).strip("'\":")
    if not (clock := _CLOCK.search(text)):
        return Written(text, 0, None)
    hour, minute, second, half, utc, sign, zone_hours, zone_minutes = clock.groups("")
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    seconds = float(second.replace(",", ".") or 0)
    day = (text[: clock.start()] + text[clock.end() :]).lstrip(", ")
    last_hour = 12 if half else 24 if day else 23  # Meters end a day at 24:00.
    if int(hour) > last_hour or int(minute or 0) > 59 or seconds >= 61:
        return None
    if sign == "-" and not (day or second or utc):
        return None  # A range, such as "08:00-12:00".
    offset = 3600 * int(zone_hours or 0) + 60 * int(zone_minutes or 0)
    if offset >= 86400:
        return None
    return Written(
        day,
        3600 * hours + 60 * int(minute or 0) + seconds,
        (-offset if sign == "-" else offset) if utc or sign else None,
    )


def short_year(day: str, order: str) -> int | None:
    """Give the year, if it is written with two digits when the day is read in this order."""
    early, late = (dict(_unambiguous(day, first)).get(order) for first in (1900, 2000))
    return int(late[-2:]) if late and late != early else None


@lru_cache(maxsize=_CACHED)
def readings(day: str, first_year: int) -> dict[str, datetime.date]:
    """Give the date under each order, of "dmy", "mdy" and "ymd", that makes it one.

    A year of two digits falls in the hundred years from ``first_year``.
    """
    dates = {}
    for order, text in _unambiguous(day, first_year):
        if date := parse(text):
            dates[order] = date
    return dates


@lru_cache(maxsize=_CACHED)
def parse(text: str) -> datetime.date | None:
    """Read a day, a month's name and a year of four digits; None if there is no such day."""
    try:
        return _PARSER.parse(text).date().replace(year=int(text[-4:]))  # 0001 would be 2001.
    except (ValueError, OverflowError):
        return None


def _unambiguous(day: str, first_year: int) -> list[tuple[str, str]]:
    """Spell the day, for each order that it might be in, so that dateutil has nothing to guess."""

    def spelled(year: str, month: str, day: str) -> str:
        if len(year) == 2:
            year = str(first_year + (int(year) - first_year) % 100)
        if month.isdigit():
            month = _VOCABULARY.MONTHS[int(month) - 1][0] if 1 <= int(month) <= 12 else ""
        return f"{day} {month} {year}" if month and len(year) == 4 and len(day) <= 2 else ""

    def in_any_order(text: str) -> list[tuple[str, str]]:
        return [(order, text) for order in ("dmy", "mdy", "ymd")]

    day = _WEEKDAY.sub("", day.lower().translate(_EAST_ASIAN_DAY)).strip("-,.() ")
    if (match := _FIRST_WORD.match(day)) and not _VOCABULARY.month(match[1]):
        day = day[match.end() :]  # A weekday in another language.
    if match := _INTERVAL.fullmatch(day):
        day = match[1]
    if match := _YEAR_LAST.fullmatch(day):
        day = "/".join(match.groups())
    if match := _THREE_NUMBERS.fullmatch(day):
        a, _, b, c = match.groups()
        if len(a) == 4:
            return in_any_order(spelled(a, b, c))
        return [("dmy", spelled(c, b, a)), ("mdy", spelled(c, a, b)), ("ymd", spelled(a, b, c))]
    if match := _MONTH_AND_YEAR.fullmatch(day):
        return in_any_order(spelled(match[2] or match[3], match[1] or match[4], "1"))
    if match := _QUARTER.fullmatch(day):
        month = 3 * int(match[2] or match[3]) - 2
        return in_any_order(spelled(match[1] or match[4], str(month), "1"))
    tokens = _TOKEN.findall(day)
    numbers = [token for token in tokens if token.isdecimal()]
    words = [token for token in tokens if not (token.isdecimal() or _VOCABULARY.jump(token))]
    if len(words) != 1 or not _VOCABULARY.month(words[0]) or not 1 <= len(numbers) <= 2:
        return []
    month, first, last = words[0], numbers[0], numbers[-1]
    if len(numbers) == 1:
        as_year, as_day = spelled(first, month, "1"), spelled(str(NO_YEAR), month, first)
        if len(first) == 4 or re.fullmatch(r"\D+[-'/]\d\d", day):  # As spreadsheets write "Apr-15".
            return in_any_order(as_year)
        return [("dmy", as_day), ("mdy", as_day), ("ymd", as_year)]
    if len(first) == 4:
        return in_any_order(spelled(first, month, last))
    year_last = spelled(last, month, first)
    year_first = year_last if len(last) == 4 else spelled(first, month, last)
    return [("dmy", year_last), ("mdy", year_last), ("ymd", year_first)]
