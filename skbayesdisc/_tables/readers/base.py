"""What all readers share: their interface, and the training column that they are fitted to."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from skbayesdisc._records import Record
from skbayesdisc._tables.cells import Cells, Value, is_gap, spell

# A field is a column of the matrix that a table is read into. Its sort is its number of levels,
NUMBER = 0  # or a number of any scale,
DIRECT = -1  # or an input of about unit size, which needs only centring.

FEW = 10  # Up to this many different values can be learned one by one, whatever they look like.
MOST = 0.9  # A column holds what this share of its cells hold; the rest are slips.


class Reading(NamedTuple):
    """What a reader makes of some cells."""

    fields: np.ndarray  # (rows, fields), NaN for a gap
    unread: np.ndarray  # (rows,): whether the cell is filled, but means nothing to the reader


@dataclass(frozen=True, eq=False)
class Reader(Record, ABC):
    """Turns each cell of the ``column`` at this position into fields, whatever other cells hold."""

    column: int

    @property
    def column_kind(self) -> str:
        """What ``column_kinds_`` calls the column."""
        return self.kind

    @property
    def sorts(self) -> tuple[int, ...]:
        """The sort of each field."""
        return (NUMBER,)

    @abstractmethod
    def read(self, cells: Cells) -> Reading:
        """Read the cells."""


@dataclass(frozen=True, eq=False)
class Ignored(Reader, kind="ignored"):
    """Reads a gap, always. A column that was ``empty`` may be taken up by later training."""

    empty: bool = False

    def read(self, cells: Cells) -> Reading:
        """Read the cells."""
        return Reading(np.full((len(cells), 1), np.nan), np.zeros(len(cells), bool))


class Choice(NamedTuple):
    """A reader, and what the user should know of it, to follow the column's name in a warning."""

    reader: Reader
    note: str = ""


@dataclass(frozen=True, eq=False)
class Column:
    """A column of the training rows."""

    position: int
    name: Any
    cells: Cells
    counts: np.ndarray  # How many sightings each row is.
    labels: np.ndarray  # Class numbers if of an integer dtype, and else numeric labels.
    zone: str | None = None  # The time zone of its dtype.

    @cached_property
    def totals(self) -> dict[Value, float]:
        """The sightings of each distinct value."""
        totals = np.bincount(self.cells.codes, self.counts).tolist()
        return dict(zip(self.cells.values, totals, strict=True))

    @cached_property
    def filled(self) -> dict[Value, float]:
        """The `totals`, less gaps and their usual marks."""
        return {value: total for value, total in self.totals.items() if not is_gap(value)}

    @cached_property
    def single_share(self) -> float:
        """The share of the `filled` cells whose value does not recur."""
        totals = self.filled.values()
        return sum(total for total in totals if total < 2) / (sum(totals) or 1)


class Strays:
    """Collects the cells that a reader cannot read, until they are too many to be slips."""

    def __init__(self, column: Column, *, declared: bool) -> None:
        self._filled, self._declared = column.filled, declared
        self._allowed = (1 - MOST) * sum(self._filled.values())
        self.values: list[Value] = []
        self._total = 0.0

    def admit(self, value: Value) -> bool:
        """Count one more, and tell whether the column can still be what the reader takes it for.

        Among many values a few words, such as "refused", may be common. Among few values one that
        recurs is a level, as "more" is after "2" and "4".
        """
        self.values.append(value)
        self._total += self._filled[value]
        n_strays, n_others = len(self.values), len(self._filled) - len(self.values)
        if self._declared:
            return n_others > 0
        if n_others > FEW:
            return self._total <= self._allowed or n_strays <= min(FEW, n_others) / 2
        return self._total <= self._allowed and self._filled[value] < 2

    @property
    def marks(self) -> tuple[str, ...]:
        """The text that recurs, which is this column's own way to mark a gap."""
        return tuple(sorted({spell(v).lower() for v in self.values if self._filled[v] >= 2}))

    @property
    def note(self) -> str:
        """Tell the user of them."""
        if not self.values:
            return ""
        example = min(map(spell, self.values))
        return f"has {self._total:.0f} cell(s) read as gaps, such as {example!r}"


def unread(cells: Cells, values: np.ndarray, gap_marks: tuple[str, ...]) -> np.ndarray:
    """Mark the rows that are no gaps, though their distinct value was read as NaN."""
    failed = np.isnan(values)
    for position in np.flatnonzero(failed):
        value = cells.values[position]
        failed[position] = not (is_gap(value) or spell(value).lower() in gap_marks)
    return failed[cells.codes]


def join_notes(*notes: str) -> str:
    """Join what there is to say of one column."""
    return ", and ".join(filter(None, notes))
