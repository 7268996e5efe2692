"""Columns of numbers, however they are written."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import median

import numpy as np

from skbayesdisc._tables.cells import Cells, Value, narrowed
from skbayesdisc._tables.readers import numerals, units
from skbayesdisc._tables.readers.base import (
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
from skbayesdisc._tables.readers.numerals import Quantity, Unit

# Instruments and surveys write a row of nines for a gap: 99, 99.9, 99.99, 999 and so on.
_NINES = [10.0**n - end for n in range(2, 10) for end in (1, 0.1, 0.01)]
GAP_CODES = np.array([*_NINES, *(-number for number in _NINES), -9])
_WELL_BELOW_ZERO = -10  # In a column with no negative number, any code below this is one.
_FAR = 4  # Such a code lies this many times the other values' range away; a heavy tail seldom does.

_CODE = re.compile(r"[A-Z][A-Z./]*[- ]?\d+")
_FEWEST_CODES, _CODES_SHARE = 3, 0.02  # Fewer may be slips of the hand.
_MONEY = re.compile(r"[.,]\d\d$|,\d{3}")  # Cents or thousands, which codes seldom all have.
_FEWEST_WHOLE = 3  # Fewer small whole numbers among fractions may be their ends, as 0 and 100 are.
_APART = 10  # Numbers whose medians differ by this factor are not in one unit.


@dataclass(frozen=True, eq=False)
class Number(Reader, kind="number"):
    """Reads a number, times the factor of its unit; and then its unit, if there are ``levels``."""

    decimal_mark: str = "."
    units: tuple[str, ...] = ()  # Those that a cell may have. A bare number is always read.
    factors: tuple[float, ...] = ()
    levels: tuple[str, ...] = ()  # The units that training mixed.
    gap_marks: tuple[str, ...] = ()  # Text that means a gap here, besides the usual marks.
    gap_codes: tuple[float, ...] = ()  # Numbers that do.

    def __post_init__(self) -> None:
        self.require(self.decimal_mark in (".", ","), "a point or a comma as its decimal mark")
        self.require(len(self.units) == len(self.factors), "a factor for each unit")

    @property
    def is_plain(self) -> bool:
        """Whether it reads as the reader of a numeric dtype does."""
        has_rules = self.units or self.gap_marks or self.gap_codes
        return self.decimal_mark == "." and not has_rules

    @property
    def sorts(self) -> tuple[int, ...]:
        """The sort of each field."""
        return (NUMBER, len(self.levels)) if self.levels else (NUMBER,)

    def read(self, cells: Cells) -> Reading:
        """Read the cells."""
        failed = np.zeros(len(cells), bool)
        if cells.array.dtype == np.float64 and not self.levels:
            fields = cells.array[:, None]
        elif cells.array.dtype.kind == "m" and "s" in self.units and not self.levels:
            fields = cells.array[:, None] / np.timedelta64(1, "s") * self._factors["s"]
        else:
            distinct = np.array([self._read(value) for value in cells.values])
            fields = distinct[cells.codes, : len(self.sorts)]
            failed = unread(cells, distinct[:, 0], self.gap_marks)
        for code in self.gap_codes:
            fields = np.where(fields[:, :1] == code, np.nan, fields)
        return Reading(fields, failed)

    @cached_property
    def _factors(self) -> dict[str, float]:
        return {"": 1.0} | dict(zip(self.units, self.factors, strict=True))

    def _read(self, value: Value) -> tuple[float, float]:
        quantity = _quantity(value)
        if quantity is None or (unit := quantity.unit.name) not in self._factors:
            return math.nan, math.nan
        level = self.levels.index(unit) if unit in self.levels else -1
        return quantity.number(self.decimal_mark) * self._factors[unit], level


def choose_number(column: Column, *, declared: bool) -> Choice | None:
    """Fit a reader to a column of numbers; None if it holds something else."""
    if column.cells.array.dtype == np.float64:
        return Choice(Number(column.position))
    if column.cells.array.dtype.kind == "m":
        sizes = units.SECONDS
        return Choice(Number(column.position, ".", tuple(sizes), tuple(map(float, sizes.values()))))
    strays = Strays(column, declared=declared)
    by_unit: dict[Unit, dict[Value, Quantity]] = defaultdict(dict)
    for value in column.filled:
        if quantity := _quantity(value):
            by_unit[quantity.unit][value] = quantity
        elif not strays.admit(value):
            return None
    totals = {unit: sum(map(column.filled.__getitem__, own)) for unit, own in by_unit.items()}
    ranked = sorted(totals, key=lambda unit: (-totals[unit], unit))
    kept = [unit for unit in ranked[:FEW] if declared or not _is_code(unit, by_unit)]
    common = kept[:1] + [unit for unit in kept[1:] if totals[unit] >= 2]
    bare_scale = _bare_scale({unit: by_unit[unit] for unit in common})
    sizes = {} if kept == [Unit()] else _sizes(common, kept, bare_scale)
    factors, levels = _factors(common, sizes), _mixed(common, sizes, bare_scale)
    lost = (value for unit in ranked if unit.name not in {"", *factors} for value in by_unit[unit])
    if not (kept and all(map(strays.admit, lost))) or _are_among_codes(column, strays):
        return None
    quantities = [quantity for unit in kept for quantity in by_unit[unit].values()]
    if len(quantities) <= FEW and not declared and (levels or _has_odd_level(kept)):
        return None  # Such as "1st" and "2nd", or "2", "4" and "5more".
    mark, guess = _decimal_mark(quantities)
    reader = Number(
        column.position, mark, tuple(factors), tuple(factors.values()), levels, strays.marks
    )
    mixed = f"mixes the units {list(levels)}, so the unit goes in beside the number"
    return Choice(reader, join_notes(mixed if levels else "", guess, strays.note))


def with_gap_codes(choice: Choice, numbers: np.ndarray) -> Choice:
    """Read as a gap a row of nines that lies far from the other numbers, or alone below zero."""
    assert isinstance(choice.reader, Number)
    distinct = np.unique(numbers[np.isfinite(numbers)])
    suspect = np.isin(distinct, GAP_CODES)
    rest = distinct[~suspect]
    if len(rest) < 2 or np.isclose(np.median(rest % 1), 0.99):  # Then 99.99 is one more price.
        return choice
    margin = _FAR * (rest[-1] - rest[0])
    below = rest[0] - margin if rest[0] < 0 else max(rest[0] - margin, _WELL_BELOW_ZERO)
    codes = distinct[suspect & ((distinct < below) | (distinct > rest[-1] + margin))].tolist()
    if not codes:
        return choice
    note = f"has {' and '.join(f'{code:.11g}' for code in codes)} read as a gap"
    return Choice(replace(choice.reader, gap_codes=tuple(codes)), join_notes(choice.note, note))


def _quantity(value: Value) -> Quantity | None:
    if isinstance(value, str):
        return numerals.parse(narrowed(value))
    return Quantity(value, value) if isinstance(value, float) else None


def _are_among_codes(column: Column, strays: Strays) -> bool:
    """Tell whether the strays are codes, as "V57" is among diagnoses, which the digits then are."""
    codes = [value for value in strays.values if _CODE.fullmatch(str(value))]
    n_rows = sum(map(column.filled.__getitem__, codes))
    return len(codes) >= _FEWEST_CODES and n_rows >= _CODES_SHARE * sum(column.filled.values())


def _has_odd_level(seen: list[Unit]) -> bool:
    """Tell whether bare numbers stand beside some with a word that is no unit that we know."""
    words = (unit.measure for unit in seen if unit.measure.isalpha())
    return Unit() in seen and not all(units.family_of([word]) for word in words)


def _is_code(unit: Unit, by_unit: dict[Unit, dict[Value, Quantity]]) -> bool:
    """Tell "QX 20417" and "E11.9" from "pH 7.2", and from money in a currency that we lack."""
    if not unit.currency or units.is_currency(unit.currency):
        return False
    quantities = by_unit[unit]
    if all(other.currency in ("", unit.currency) for other in by_unit):
        n_amounts = sum(bool(_MONEY.search(str(value))) for value in quantities)
        if n_amounts > MOST * len(quantities):
            return False
    n_marked = sum(q.by_point != q.by_comma and " " in str(v) for v, q in quantities.items())
    return n_marked <= len(quantities) / 2


def _bare_scale(by_unit: dict[Unit, dict[Value, Quantity]]) -> float:
    """Divide the usual size of the numbers that have no measure by that of the first measure's."""
    bare = next((unit for unit in by_unit if not unit.measure), None)
    measured = next((unit for unit in by_unit if unit.measure), None)
    if bare is None or measured is None:
        return 1.0
    sizes = [[abs(q.number(".")) for q in by_unit[unit].values()] for unit in (bare, measured)]
    top, bottom = (median(own) for own in sizes)
    return top / bottom if top and bottom else 1.0  # Zero is the same in any unit.


def _sizes(common: list[Unit], seen: list[Unit], bare_scale: float) -> dict[str, float]:
    """Give the factor of each measure that converts into the column's; empty if none does."""
    measures = [unit.measure for unit in common if unit.measure]
    is_money = any(unit.currency for unit in common)
    if set(measures) == {"cr"} or (set(measures) == {"m"} and not is_money):
        are_magnitudes = bare_scale > _APART  # Else a credit, or a metre.
    else:
        are_magnitudes = is_money or len(measures) < len(common)
    if are_magnitudes and set(measures) <= units.MAGNITUDES.keys():
        return units.MAGNITUDES
    if not measures:
        return {}
    with_rare = [unit.measure for unit in seen if unit.measure]
    family = units.family_of(with_rare) or units.family_of(measures)
    base = family.get(measures[0], 1)
    base = abs(base) if len(seen) > 1 else base  # Alone, the "dr" of "4dr" is no debit.
    return {measure: size / base for measure, size in family.items()}


def _factors(common: list[Unit], sizes: dict[str, float]) -> dict[str, float]:
    """Give the factor of each unit that can be read: the common ones, and their relatives."""
    factors = {unit.name: 1.0 for unit in common}
    for unit in common:
        factors |= {unit._replace(measure=name).name: float(size) for name, size in sizes.items()}
    factors.pop("", None)
    return factors


def _mixed(common: list[Unit], sizes: dict[str, float], bare_scale: float) -> tuple[str, ...]:
    """List the units if they differ in more than their name, their sign, or a "k" or an "M".

    A bare number has the others' unit, unless it is on another scale, as 0.12 is beside "12%", or
    they say what it does not: a bound, or a credit, whose sign depends on who keeps the books.
    """
    sizes = {measure: 1.0 if "" in sizes else abs(size) for measure, size in sizes.items()}
    is_apart = "" not in sizes and not 1 / _APART < bare_scale < _APART
    bare_differs = is_apart or any(unit.bound or unit.measure == "cr" for unit in common)
    meanings = {
        (unit.bound, unit.currency, sizes.get(unit.measure, unit.measure))
        for unit in common
        if unit.name or bare_differs
    }
    return tuple(sorted(unit.name for unit in common)) if len(meanings) > 1 else ()


def _decimal_mark(quantities: list[Quantity]) -> tuple[str, str]:
    """Choose the mark that reads more cells, and say if no cell settles it against the point.

    Failing that, "1,200" is over a thousand. So is "1.200" if it is money, or beside such as "950":
    a column of fractions that had whole numbers would also have such as "1.25", which settles it.
    """
    only_point = sum(quantity.by_comma is None for quantity in quantities)
    only_comma = sum(quantity.by_point is None for quantity in quantities)
    if only_point or only_comma:
        return "." if only_point >= only_comma else ",", ""
    by_point, by_comma = np.abs(np.array([quantity[:2] for quantity in quantities], np.float64)).T
    dotted, unmarked = by_point[by_point < by_comma], by_point[by_point == by_comma]
    if len(dotted):
        whole = unmarked[(unmarked == np.floor(unmarked)) & ~np.isin(unmarked, GAP_CODES)]
        beside_whole = len(whole) >= _FEWEST_WHOLE or (whole > 100).any()
        if beside_whole or any(quantity.unit.currency for quantity in quantities):
            return ",", "is read with a decimal comma, though no cell settles that"
    return ".", ""
