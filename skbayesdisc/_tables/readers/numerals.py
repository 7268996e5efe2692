"""Numbers as people write them: with signs, thousands marks, currencies and units."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from skbayesdisc._tables.readers import units

# The only digits after the number are those of measures such as "m2", "l/100km" and "/5".
_WRITTEN = re.compile(
    r"""(?P<before> \D{0,12}? )
    (?P<digits> \d+ (?: [\s.,'\u2019] \d+ )* | (?<![^\W\d]) [.,] \d+ )
    (?P<exponent> [eE] (?: [-+] \d{1,3} (?!\d) | \d{1,3} (?!\w) ) )?
    (?P<after> \D{0,24} (?: (?<=[a-zA-Z^]) [23] | (?<=/) 10{1,3} \D{0,4} | (?<=/) 5 )? \)? )""",
    re.VERBOSE,
)
# With a decimal point. Groups of two are the Indian lakh and crore.
_WELL_GROUPED = re.compile(r"(\d*|[1-9]\d{0,2}((,\d\d)*,\d{3}|([\s,'\u2019]\d{3})+))(\.\d+)?")
_SWAP_MARKS = str.maketrans(".,", ",.")
_GROUP_MARK = re.compile(r"[\s,'\u2019]")
# A bound, a sign, a currency and a sign; then "or more", a measure and a minus. The measure gives
# nothing back (*+): a letter beyond ASCII fits it in two ways, so each would double the search.
_BEFORE = re.compile(r"([<>≤≥~]?)=?([-+]?)([^-+\s]{0,4}?)\.?([-+]?)")
_AFTER = re.compile(r"(\+?)((?:[^\W_]|[%‰°/'\"^.$()]|[^\x00-\x7f]|(?<=\w)-(?=\w))*+)(-?)")
_PLAIN_SIGNS = str.maketrans("\u2032\u2019\u2033\u201d", "''\"\"")  # Primes and curly quotes.
_PLAIN_SIGNS |= dict.fromkeys([0x2212, *range(0x2010, 0x2015)], ord("-"))  # The minus, and dashes.
_CLOCK = re.compile(
    r"(?:(-?\d+) ?d(?:ays?)?,? \+?|(-))?(\d+):([0-5]\d(?:\.\d+)?)(?::([0-5]\d(?:\.\d+)?))?"
)
_TERM = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+|['\"]),? ?")
_ISO_DURATION = re.compile(r"^p(\d+d)?t")  # The start of "P1DT2H30M", with no years or months.
_FRACTION = re.compile(r"(\d*) ?([¼½¾⅛⅜⅝⅞])")
_TRIMMINGS = re.compile(
    r"""^ (?: =?["'] | \[ | [^\W\d][^\d:=]*[:=] | (?:about|approx|ca|circa)\b\.? ) \s*  # A caption.
    | (?: ["'*†,;\]]+ | \[\w+\] ) $  # A footnote's mark, or what ends a quotation or an item.""",
    re.IGNORECASE | re.VERBOSE,
)
_LONGEST = 64  # No number is written with more characters, so longer text need not be tried.


class Unit(NamedTuple):
    """What stands round a number, in lower case: "< $5k" has "<", "$" and "k"."""

    bound: str = ""
    currency: str = ""
    measure: str = ""

    @property
    def name(self) -> str:
        """The three parts as one."""
        return "".join(self)


class Quantity(NamedTuple):
    """A number under each convention for its decimal mark; None where that does not fit."""

    by_point: float | None
    by_comma: float | None
    unit: Unit = Unit()

    def number(self, decimal_mark: str) -> float:
        """Follow the column's convention, unless only the other one can read the cell."""
        if self.by_comma is not None and (decimal_mark == "," or self.by_point is None):
            return self.by_comma
        assert self.by_point is not None
        return self.by_point


def plain_number(text: str) -> float | None:
    """Read what Python takes for a float, and "true" and "false"."""
    try:
        return None if "_" in text else float(text) + 0.0  # Python would read "1_2" as 12.
    except ValueError:
        return {"false": 0.0, "true": 1.0}.get(text.lower())


def parse(text: str) -> Quantity | None:
    """Read one number and its unit, or a sum such as "2h 30m"; None if the text is neither."""
    if len(text) <= _LONGEST:
        if not text.isascii():
            text = _FRACTION.sub(_as_decimal, text)
        quantity = _single(text) or _clock(text) or _sum(text) or _nil(text)
        if not quantity and (bare := _TRIMMINGS.sub("", text)) != text:
            quantity = _single(bare)
        if quantity:
            return quantity
    number = plain_number(text)
    return None if number is None else Quantity(number, number)


def _as_decimal(match: re.Match[str]) -> str:
    return str(int(match[1] or 0) + unicodedata.numeric(match[2]))


def _nil(text: str) -> Quantity | None:
    """Read "$ -", an accountant's zero."""
    currency = _compact(text).strip("-")
    return _single(f"0{currency}") if "-" in text and units.is_currency(currency) else None


def _single(text: str) -> Quantity | None:
    if not (match := _WRITTEN.fullmatch(text)):
        return None
    before, digits, exponent, after = match.groups("")
    if not (affixes := _affixes(before, after)):
        return None
    sign, unit = affixes
    if digits.isdecimal():
        number = float(sign + digits + exponent)
        return Quantity(number, number, unit)
    by_point = _by_point(sign, digits, exponent)
    by_comma = _by_point(sign, digits.translate(_SWAP_MARKS), exponent)
    return None if by_point is None and by_comma is None else Quantity(by_point, by_comma, unit)


def _by_point(sign: str, digits: str, exponent: str) -> float | None:
    fits = _WELL_GROUPED.fullmatch(digits)
    return float(sign + _GROUP_MARK.sub("", digits) + exponent) if fits else None


@lru_cache(maxsize=256)  # A column's cells share a few.
def _affixes(before: str, after: str) -> tuple[str, Unit] | None:
    """Give the sign and the unit that the text before and after the digits spell."""
    before, after = _compact(before), _compact(after)
    in_brackets = "(" in before and ")" in after  # An accountant's minus.
    if in_brackets:
        before, after = before.replace("(", "", 1), after.replace(")", "", 1)
    after = re.sub(r"^[.,/]-+", "", after)  # "5,-" and "5/-" are five and no cents.
    left, right = _BEFORE.fullmatch(before), _AFTER.fullmatch(after)
    if not (left and right):
        return None
    bound, outer_sign, currency, inner_sign = left.groups()
    at_least, measure, last_sign = right.groups()
    if currency == "%" and not measure:  # As in Turkish.
        currency, measure = "", "%"
    if currency and not units.is_currency(currency) and (inner_sign or not currency.isalpha()):
        return None
    measure = measure.replace(".", "").replace("^", "")
    if not currency:
        ends = (measure[-length:] for length in (1, 2, 3))
        currency = next((end for end in ends if _ends_in_currency(measure, end)), "")
        measure = measure.removesuffix(currency)
    negative = in_brackets or "-" in (outer_sign, inner_sign, last_sign)
    currency = units.SAME_CURRENCY.get(currency, currency)
    bound = bound or (">" if at_least else "")
    return "-" if negative else "", Unit(bound, currency, _singular(measure))


def _ends_in_currency(measure: str, end: str) -> bool:
    """Find the currency of "5 k€" or "5 mn USD", but none in "5 years"."""
    return units.is_currency(end) and measure.removesuffix(end) in units.MAGNITUDES


def _compact(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text.translate(_PLAIN_SIGNS)).lower().split())


def _singular(measure: str) -> str:
    is_word = len(measure) > 2 and measure.isalpha()  # "ms" is no plural.
    return re.sub("(?<=ch)es$|s$", "", measure) if is_word else measure


def _clock(text: str) -> Quantity | None:
    """Read "1:02:03", "62:03" and pandas' "2 days 01:02:03", in seconds."""
    if not (match := _CLOCK.fullmatch(text)):
        return None
    days, minus, *parts = match.groups()
    seconds = 0.0
    for part in filter(None, parts):
        seconds = 60 * seconds + float(part)
    seconds = 86400 * int(days or 0) + (-seconds if minus else seconds)
    return Quantity(seconds, seconds, Unit(measure="s"))


def _sum(text: str) -> Quantity | None:
    """Add up terms of one family, in the first one's unit."""
    text = text.translate(_PLAIN_SIGNS).lower().replace("''", '"').replace(" and ", " ")
    sign, text = -1 if text.startswith("-") else 1, text.removeprefix("-")
    text = _ISO_DURATION.sub(r"\1", text)
    if "'" in text and text[-1].isdigit():
        text += '"'
    if not text[:1].isdigit() or _TERM.sub("", text):
        return None
    terms = [(float(number), _singular(measure)) for number, measure in _TERM.findall(text)]
    if not (sizes := units.family_of([measure for _, measure in terms])):
        return None
    first = terms[0][1]
    total = sign * sum(number * sizes[measure] for number, measure in terms) / sizes[first]
    return Quantity(total, total, Unit(measure=first))
