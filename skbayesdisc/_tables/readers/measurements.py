"""Columns whose cells hold two or three numbers, as "120/80" and "190Nm@ 2000rpm" do."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from skbayesdisc._tables.cells import Cells, Value, spell
from skbayesdisc._tables.readers.base import NUMBER, Choice, Column, Reader, Reading, unread

_NUMERAL = re.compile(r"(?:(?<![\w.])-)?(?:\d{1,3}(?:,\d{3})+(?![\d.])|\d+(?:\.\d+)?)")
_MOST_NUMBERS = 3  # Length, width and height; cells with more are lists or addresses.
_WIDEST_RANGE = 3  # As a ratio of its ends. The halves of a telephone number differ by about 10.
_FEW_PATTERNS, _PATTERNS_SHARE = 10, 0.75  # Most values follow one of a few; the rest may be typed.
# Telephone numbers, addresses of hosts and the like have only these between their digits.
_CODE_PATTERN = re.compile(r"[-+#_.() ]*|(#[a-fA-F-]*)+")


@dataclass(frozen=True, eq=False)
class Measurements(Reader, kind="measurements"):
    """Reads the first ``count`` numbers in a cell."""

    count: int

    def __post_init__(self) -> None:
        self.require(1 <= self.count <= _MOST_NUMBERS, f"a count of 1 to {_MOST_NUMBERS}")

    @property
    def column_kind(self) -> str:
        """What ``column_kinds_`` calls the column."""
        return "number"

    @property
    def sorts(self) -> tuple[int, ...]:
        """The sort of each field."""
        return (NUMBER,) * self.count

    def read(self, cells: Cells) -> Reading:
        """Read the cells."""
        numbers = np.array([self._read(value) for value in cells.values])
        return Reading(numbers[cells.codes], unread(cells, numbers[:, 0], ()))

    def _read(self, value: Value) -> list[float]:
        return (_numbers(spell(value)) + [np.nan] * self.count)[: self.count]


def choose_measurements(column: Column) -> Choice | None:
    """Fit a reader if most cells follow a few patterns, with as many numbers; else give None."""
    texts = sorted(spell(value) for value in column.filled)
    patterns = Counter(_NUMERAL.sub("#", text) for text in texts if not text[0].isalpha())
    usual = [
        (pattern, n)
        for pattern, n in patterns.most_common(_FEW_PATTERNS)
        if 2 <= pattern.count("#") <= _MOST_NUMBERS
        and (not _CODE_PATTERN.fullmatch(pattern) or _are_ranges(pattern, texts))
    ]
    if sum(n for _, n in usual) < _PATTERNS_SHARE * len(texts):
        return None
    count = usual[0][0].count("#")
    if len({tuple(_numbers(text)[1:]) for text in texts}) == 1:  # As in "4.5 out of 5" or "7 m3/h".
        return Choice(Measurements(column.position, 1))
    note = f"is read as {count} numbers a cell, as in {texts[len(texts) // 2]!r}"
    return Choice(Measurements(column.position, count), note)


def _numbers(text: str) -> list[float]:
    return [float(numeral.replace(",", "")) for numeral in _NUMERAL.findall(text)]


def _are_ranges(pattern: str, texts: list[str]) -> bool:
    """Tell "1,400 - 1,600" from "555-1234": the second number is the larger, but not by far."""
    if pattern.replace(" ", "") != "#-#":
        return False
    pairs = [numbers for numbers in map(_numbers, texts) if len(numbers) == 2]
    n_ranges = sum(low < high <= _WIDEST_RANGE * low for low, high in pairs)
    return n_ranges > _PATTERNS_SHARE * len(pairs)
