"""Columns of dates and times: a trend, and the phases of the year, month, week and day."""

from __future__ import annotations

import datetime
import math
from dataclasses import dataclass, replace
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

from skbayesdisc._tables.cells import Cells, ColumnError, Moment, Value, narrowed, spell
from skbayesdisc._tables.readers import association, calendar
from skbayesdisc._tables.readers.base import (
    DIRECT,
    FEW,
    MOST,
    NUMBER,
    Choice,
    Column,
    Reader,
    Reading,
    Strays,
    join_notes,
    unread,
)

_EPOCH = datetime.datetime(1970, 1, 1)
_DAY = 86400
_ORDERS = ("dmy", "mdy", "ymd")
_ERA = -3e10, 3e10  # About 1020 to 2920. Databases write years such as 1 and 9999 for a gap.
_USUAL_FIRST_YEAR = 1969  # POSIX's, for years of two digits.
# Over so many months, the days of the month would spread wider than this; a table's years do not.
_MANY_MONTHS, _SPREAD_OF_DAYS = 6, 24

# Each harmonic gives a sine and a cosine. Three span any function of the weekday, and six pick out
# one month or two hours. The higher ones are fainter, as in a smooth function.
_N_HARMONICS = 6, 1, 3, 6  # Of the year, the month, the week and the day.
_N_CYCLES = len(_N_HARMONICS)
_CYCLES = np.repeat(np.arange(_N_CYCLES), _N_HARMONICS)
_HARMONICS = np.concatenate([1 + np.arange(n) for n in _N_HARMONICS])
_TESTED_HARMONICS = 3  # The higher ones would dilute the test of a smooth season.
# A cycle that the labels follow at this significance is as large as a column. Others are faint, so
# that they add little noise, and the prior's scale can still raise them.
_SIGNIFICANCE, _CLEAR, _FAINT = 0.02, 1.0, 0.2
_MOST_ROWS_TESTED = 5000  # More rows than this find the right cycles with no help.


@dataclass(frozen=True, eq=False)
class Date(Reader, kind="date"):
    """Reads seconds since 1970 on the wall clock, then the sines and cosines of its phases."""

    order: str | None = None  # Of a day such as 03/04/15; None if training had no such day.
    first_year: int = _USUAL_FIRST_YEAR  # Years of two digits fall in the hundred from here.
    zone: str | None = None  # Times that have a zone are moved to this one, if it is given.
    gap_marks: tuple[str, ...] = ()  # Text that means a gap here, besides the usual marks.
    amplitudes: tuple[float, ...] = (_CLEAR,) * _N_CYCLES  # Of each cycle's first harmonic.
    limits: tuple[float, ...] = ()  # The seconds, but not their phases, are held between these two.

    def __post_init__(self) -> None:
        self.require(self.order in (None, *_ORDERS), f"an order among {_ORDERS}")
        self.require(len(self.amplitudes) == _N_CYCLES, "an amplitude for each cycle")
        self.require(len(self.limits) in (0, 2), "two limits or none")

    @property
    def sorts(self) -> tuple[int, ...]:
        """The sort of each field."""
        return (NUMBER, *[DIRECT] * 2 * len(_CYCLES))

    def read(self, cells: Cells) -> Reading:
        """Read the cells."""
        if cells.array.dtype.kind == "M":
            since = cells.array.astype("datetime64[us]") - np.datetime64(_EPOCH)
            fields = self._fields(since / np.timedelta64(1, "s"))
            return Reading(fields, np.zeros(len(cells), bool))
        seconds = np.array([self._read(value) for value in cells.values])
        return Reading(self._fields(seconds)[cells.codes], unread(cells, seconds, self.gap_marks))

    def seconds(self, cells: Cells) -> np.ndarray:
        """Give the cells' times, whatever the limits."""
        return replace(self, limits=()).read(cells).fields[:, 0]

    def extended(self, column: Column) -> Date:
        """Widen the limits to the dates of more rows."""
        if not self.limits:
            return self
        seconds = np.r_[self.limits, self.seconds(column.cells)]
        limits = float(np.nanmin(seconds)), float(np.nanmax(seconds))
        return self if limits == self.limits else replace(self, limits=limits)

    def _fields(self, seconds: np.ndarray) -> np.ndarray:
        """Give the trend, and the waves of the phases. Only the last changes within a day."""
        seconds = np.where((_ERA[0] < seconds) & (seconds < _ERA[1]), seconds, np.nan)
        days, time = np.divmod(seconds, _DAY)
        dates = np.nan_to_num(days).astype("datetime64[D]")
        months = dates.astype("datetime64[M]")
        in_month = (dates - months).astype(np.float64) / 31
        in_year = (months.astype(np.int64) % 12 + in_month) / 12
        phases = np.column_stack([in_year, in_month, days % 7 / 7, time / _DAY])
        phases[np.isnan(seconds)] = np.nan
        angles = phases[:, _CYCLES] * (2 * np.pi * _HARMONICS)
        sizes = np.take(self.amplitudes, _CYCLES) / np.sqrt(_HARMONICS)
        trend = seconds.clip(self.limits[0], self.limits[1]) if self.limits else seconds
        return np.column_stack([trend, sizes * np.sin(angles), sizes * np.cos(angles)])

    def _read(self, value: Value) -> float:
        moment = _moment(value)
        if isinstance(moment, calendar.Written):
            moment = self._resolve(moment)
        if moment is None:
            return math.nan
        if isinstance(moment, datetime.time):
            moment = datetime.datetime.combine(_EPOCH, moment)
        elif not isinstance(moment, datetime.datetime):
            moment = datetime.datetime.combine(moment, datetime.time())
        if moment.tzinfo is not None:
            if self.zone and datetime.MINYEAR < moment.year < datetime.MAXYEAR:
                moment = moment.astimezone(_time_zone(self.zone))
            moment = moment.replace(tzinfo=None)
        return _DAY * (moment.toordinal() - _EPOCH.toordinal()) + (
            3600 * moment.hour + 60 * moment.minute + moment.second + moment.microsecond / 1e6
        )

    def _resolve(self, written: calendar.Written) -> datetime.datetime | None:
        day: datetime.date | None = _EPOCH
        if written.day:
            dates = calendar.readings(written.day, self.first_year)
            if self.order is None and _is_ambiguous(dates):
                raise _unsettled(written.day, "training had no date that says")
            day = dates.get(self.order) if self.order else next(iter(dates.values()), None)
        if day is None:
            return None
        offset = written.offset
        zone = None if offset is None else datetime.timezone(datetime.timedelta(seconds=offset))
        midnight = datetime.datetime.combine(day, datetime.time(), zone)
        is_last = day == datetime.date.max  # No time can follow its 24:00.
        return midnight if is_last else midnight + datetime.timedelta(seconds=written.seconds)


def choose_date(column: Column, *, declared: bool) -> Choice | None:
    """Fit a reader to a column of dates or times; None if it holds something else."""
    if column.cells.array.dtype.kind == "M":
        reader = Date(column.position, zone=_known_zone(column.zone))
        return Choice(_tempered(reader, column))
    strays = Strays(column, declared=declared)
    days: dict[str, list[Value]] = {}
    zones, n_doubtful = set(), 0
    for value in column.filled:
        moment = _moment(value)
        if isinstance(moment, calendar.Written) and moment.day:
            if calendar.readings(moment.day, _USUAL_FIRST_YEAR):
                days.setdefault(moment.day, []).append(value)
            else:
                moment = None
        if moment is not None:
            zones.add(_zone(moment))
            n_doubtful += calendar.is_doubtful(spell(value))
        elif not strays.admit(value):
            return None
    n_values = len(column.filled)
    if n_doubtful and not declared and (n_values <= FEW or n_doubtful > MOST * n_values):
        return None  # They are dates only beside more unmistakable ones than could be slips.
    order, guess = _order(sorted(days))
    contrary = [
        day for day in days if order and order not in calendar.readings(day, _USUAL_FIRST_YEAR)
    ]
    if not all(strays.admit(value) for day in contrary for value in days[day]):
        raise ColumnError(
            f"holds dates in more than one order of day, month and year, such as {min(contrary)!r} "
            "among the others. Convert them, as with pandas.to_datetime."
        )
    first_year = _first_year({calendar.short_year(day, order or "dmy") for day in days})
    zone = zones.pop() if len(zones) == 1 else None
    reader = Date(column.position, order, first_year, zone, strays.marks)
    return Choice(_tempered(reader, column), join_notes(guess, strays.note))


def _tempered(reader: Date, column: Column) -> Date:
    """Make faint the cycles that the labels are not seen to follow, and end such a trend.

    Predictions are usually for later dates, to which a slope that is mere noise would be carried.
    """
    if column.counts.sum() > _MOST_ROWS_TESTED:
        return reader
    _, first_rows = np.unique(column.cells.codes, return_index=True)
    fields = reader.read(column.cells).fields[first_rows]
    known = np.flatnonzero(~np.isnan(fields[:, 0]))
    seconds, waves = fields[known, :1], fields[known, 1:]
    yeses = association.outcomes(column)[known].toarray()
    n = np.bincount(column.cells.codes, column.counts)[known]

    def is_idle(own: np.ndarray) -> bool:
        varies = (own != own[:1]).any()
        return varies and association.linear_p_value(own, yeses, n) > _SIGNIFICANCE

    tested = np.tile(np.where(_HARMONICS <= _TESTED_HARMONICS, _CYCLES, -1), 2)
    amplitudes = [_FAINT if is_idle(waves[:, tested == c]) else _CLEAR for c in range(_N_CYCLES)]
    limits = (float(seconds.min()), float(seconds.max())) if is_idle(seconds) else ()
    return replace(reader, amplitudes=tuple(amplitudes), limits=limits)


def _moment(value: Value) -> Moment | calendar.Written | None:
    if value is None or isinstance(value, Moment):
        return value
    text = narrowed(spell(value))  # A number may be a day such as 20150424.
    return calendar.read_iso(text) or calendar.read_count(text) or calendar.split(text)


def _zone(moment: Moment | calendar.Written) -> str | None:
    """Name a cell's time zone. An offset names none, since summer time may change it."""
    if isinstance(moment, calendar.Written):
        return "UTC" if moment.offset == 0 else None
    zone = getattr(moment, "tzinfo", None)
    return None if zone is None or str(zone)[3:4] in ("+", "-") else _known_zone(str(zone))


@lru_cache(maxsize=16)
def _known_zone(name: str | None) -> str | None:
    """Give the name back if it can be looked up later; a zone of the user's own making cannot."""
    try:
        return name if name and _time_zone(name) else None
    except (KeyError, ValueError, OSError):
        return None


def _time_zone(name: str) -> datetime.tzinfo | None:
    """Look up a zone's name, or read a fixed offset such as "+02:00"."""
    offset = name.removeprefix("UTC") or "Z"
    return (
        datetime.time.fromisoformat("00" + offset).tzinfo if offset[0] in "Z+-" else ZoneInfo(name)
    )


def _order(days: list[str]) -> tuple[str | None, str]:
    """Choose the order that reads most days, and say if the choice is a guess.

    The year comes last by custom, and first if the dates then span less than half the time.
    """
    readings = [calendar.readings(day, _USUAL_FIRST_YEAR) for day in days]
    if not readings:
        return None, ""
    read = {order: [dates[order] for dates in readings if order in dates] for order in _ORDERS}
    most = max(map(len, read.values()))
    best = [order for order in _ORDERS if len(read[order]) == most]
    if len(best) > 1 and best[-1] == "ymd":
        spans = {order: max(read[order]) - min(read[order]) for order in best}
        if 2 * spans["ymd"] < spans[best[0]]:
            return "ymd", f"is read with the year first, as in {days[-1]!r}"
        if _are_months(read[best[0]], read["ymd"]):
            return "ymd", f"is read as months and years, not days, as in {days[-1]!r}"
    if best[:2] == ["dmy", "mdy"]:
        if read["dmy"] != read["mdy"]:
            pairs = zip(days, readings, strict=True)
            raise _unsettled(next(day for day, d in pairs if _is_ambiguous(d)), "no cell says")
        return None, ""
    return best[0], ""


def _are_months(as_days: list[datetime.date], as_months: list[datetime.date]) -> bool:
    """Tell whether cells such as "Sep 19" have a year, and not a day."""
    if {date.year for date in as_days} != {calendar.NO_YEAR} or {d.day for d in as_months} != {1}:
        return False
    numbers, months = [date.day for date in as_days], {date.month for date in as_days}
    return len(months) >= _MANY_MONTHS and 0 < max(numbers) - min(numbers) < _SPREAD_OF_DAYS


def _is_ambiguous(dates: dict[str, datetime.date]) -> bool:
    return "dmy" in dates and "mdy" in dates and dates["dmy"] != dates["mdy"]


def _unsettled(day: str, reason: str) -> ColumnError:
    return ColumnError(
        f"holds dates such as {day!r}, which are ambiguous: {reason} whether the day or the month "
        "comes first. Convert them, as with pandas.to_datetime and its dayfirst."
    )


def _first_year(years: set[int | None]) -> int:
    """Start the century in the middle of the longest run of two-digit years that is absent."""
    present = sorted(year for year in years if year is not None)
    if not present:
        return _USUAL_FIRST_YEAR
    runs = np.diff(present, append=present[0] + 100)
    return 1900 + int(present[runs.argmax()] + (runs.max() + 1) // 2) % 100
