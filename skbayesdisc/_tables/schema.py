"""What each of the user's columns holds, and reading a table into one matrix of floats."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skbayesdisc._records import Record
from skbayesdisc._tables.cells import ColumnError
from skbayesdisc._tables.findings import Findings
from skbayesdisc._tables.readers.base import Choice, Ignored, Reader
from skbayesdisc._tables.readers.category import Category
from skbayesdisc._tables.readers.choice import Chooser
from skbayesdisc._tables.readers.date import Date
from skbayesdisc._tables.readers.number import Number
from skbayesdisc._tables.table import Frame, Table

MOST_CELLS = 500_000_000  # Rows times inputs: 2 GB of float32, and three times CIFAR-10.
# A column's distinct cells are read once a block, so blocks are large: about 8 MB of fields.
_FIELDS_A_BLOCK = 2**20
_FLOAT32_MAX = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Schema(Record, kind="schema"):
    """The ``readers`` of those of ``n_columns`` columns that are not plain numbers.

    The matrix that they fill has each column's first field at the column's own position. The
    readers' further fields follow, in order. A ``direct`` schema reads finite numbers alone, which
    go to the network as they are.
    """

    n_columns: int
    readers: tuple[Reader, ...] = ()
    direct: bool = False

    def __post_init__(self) -> None:
        columns = {reader.column for reader in self.readers}
        fit = len(columns) == len(self.readers) and all(0 <= c < self.n_columns for c in columns)
        self.require(fit, "readers of different columns among its own")

    @classmethod
    def infer(
        cls, table: Table, labels: np.ndarray, weights: np.ndarray, declared: Mapping[int, str]
    ) -> tuple[Schema, dict[int, str]]:
        """Decide what each column holds, and note by column what the user should know of that.

        The weights are positive. Labels of an integer dtype are classes, and others are numbers.
        ``declared`` has the kinds that the user gave, by position.
        """
        chooser = Chooser(table, labels, weights, declared)
        choices = _choose(table, chooser, chooser.candidates())
        notes = {choice.reader.column: choice.note for choice in choices if choice.note}
        return cls(table.n_columns, _unless_plain(choices)), notes

    def extended(
        self,
        table: Table,
        labels: np.ndarray,
        weights: np.ndarray,
        declared: Mapping[int, str] | None = None,
    ) -> Schema:
        """Learn from more rows the levels and dates that are new, and the columns that were empty.

        All fields keep their places, and all levels their numbers. If nothing is new, the result
        is this schema itself.
        """
        chooser = Chooser(table, labels, weights, declared or {})
        empty = [r.column for r in self.readers if isinstance(r, Ignored) and r.empty]
        choices = [c for c in _choose(table, chooser, empty) if not isinstance(c.reader, Ignored)]
        filled = {choice.reader.column for choice in choices}
        readers = tuple(
            r.extended(chooser.column(r.column, _zone(r))) if isinstance(r, Category | Date) else r
            for r in self.readers
            if r.column not in filled
        )
        readers += _unless_plain(choices)
        return self if readers == self.readers else replace(self, readers=readers)

    def reader(self, column: int) -> Reader:
        """Give a column's reader."""
        return self._readers.get(column) or Number(column)

    def fields_of(self, column: int) -> np.ndarray:
        """Give the places in the matrix of a column's fields."""
        return self._places.get(column, np.array([column]))

    @cached_property
    def columns(self) -> np.ndarray:
        """The user's column behind each field."""
        further = [reader.column for reader in self.readers for _ in reader.sorts[1:]]
        return np.r_[: self.n_columns, further].astype(np.int64)

    @cached_property
    def n_levels(self) -> np.ndarray:
        """Each field's sort: its number of levels, or `NUMBER` (0) or `DIRECT` (-1)."""
        sorts = np.zeros(len(self.columns), np.int64)
        for reader in self.readers:
            sorts[self._places[reader.column]] = reader.sorts
        return sorts

    def read(self, table: Table, *, judge: bool = False) -> np.ndarray:
        """Give the float64 fields (rows, fields), which may share memory with the user's table.

        A gap is NaN, and a level is its number, or -1 if unseen. Cells that cannot be read are
        gaps; under ``judge`` they bring a warning or, if they are most of a column, an error.
        """
        findings = Findings(table)
        matrix = self._read(table, findings)
        if judge or self.direct:
            findings.judge_unread()
        findings.raise_errors()
        return matrix

    def batches(self, table: Table, n_rows: int) -> Iterator[np.ndarray]:
        """Yield the fields of ``n_rows`` rows at a time, and judge the table before the last."""
        findings = Findings(table)
        step = n_rows
        if isinstance(table, Frame) or not table.numeric.all():
            step *= max(1, _FIELDS_A_BLOCK // (len(self.columns) * n_rows))
        for start in range(0, len(table), step):
            block = table[start : start + step] if step < len(table) else table
            matrix = self._read(block, findings)
            if start + step >= len(table):
                findings.judge_unread()
            findings.raise_errors()
            for first in range(0, len(matrix), n_rows):
                yield matrix[first : first + n_rows]

    @cached_property
    def _readers(self) -> dict[int, Reader]:
        return {reader.column: reader for reader in self.readers}

    @cached_property
    def _places(self) -> dict[int, np.ndarray]:
        return {column: np.flatnonzero(self.columns == column) for column in self._readers}

    def _read(self, table: Table, findings: Findings) -> np.ndarray:
        if not self.readers and table.numeric.all():
            matrix = table.numbers()
        else:
            matrix = np.empty((len(table), len(self.columns)), order="F")
            matrix[:, np.flatnonzero(table.numeric)] = table.numbers()
            for column in sorted({*self._readers, *np.flatnonzero(~table.numeric).tolist()}):
                matrix[:, self.fields_of(column)] = _read_column(
                    self.reader(column), table, findings
                )
        if not np.isfinite(matrix).all():
            for column in self.columns[np.isinf(matrix).any(axis=0)].tolist():
                findings.errors[column] = (
                    "holds an infinity. Replace it with a number or a missing value."
                )
        if self.direct:
            fits = (matrix.min(axis=0) >= -_FLOAT32_MAX) & (matrix.max(axis=0) <= _FLOAT32_MAX)
            for column in np.flatnonzero(~fits).tolist():
                findings.errors.setdefault(column, _not_finite(table, column))
        return matrix


def check_size(n_rows: int, n_inputs: int) -> None:
    """Refuse, before it is allocated, an encoded table that is too large to train on."""
    if n_rows * n_inputs > MOST_CELLS:
        raise ValueError(
            f"X would be encoded as {n_rows:,} rows of at least {n_inputs:,} inputs, above the "
            f"limit of {MOST_CELLS:,} cells. Each level of a category is an input: drop columns or "
            "merge levels, or give partial_fit the rows in chunks."
        )


def _choose(table: Table, chooser: Chooser, columns: Iterable[int]) -> list[Choice]:
    """Choose some columns' readers; if any fails, raise one error for all that is wrong."""
    findings, choices, n_inputs = Findings(table), [], 0
    for column in columns:
        try:
            choices.append(chooser.choose(column))
        except ColumnError as error:
            findings.errors[column] = str(error)
            choices.append(Choice(Ignored(column)))
        except TypeError as error:
            raise TypeError(f"{table.describe(column)} {error}") from error
        n_inputs += sum(sort for sort in choices[-1].reader.sorts if sort > 2)  # Levels' inputs.
        check_size(len(table), n_inputs)
    if findings.errors:
        Schema(table.n_columns, _unless_plain(choices))._read(table, findings)
        findings.raise_errors()
    return choices


def _unless_plain(choices: list[Choice]) -> tuple[Reader, ...]:
    readers = (choice.reader for choice in choices)
    return tuple(r for r in readers if not (isinstance(r, Number) and r.is_plain))


def _read_column(reader: Reader, table: Table, findings: Findings) -> np.ndarray | float:
    if isinstance(reader, Ignored):
        return np.nan
    cells = table.cells(reader.column, _zone(reader))
    try:
        reading = reader.read(cells)
    except ColumnError as error:
        findings.errors[reader.column] = str(error)
        return np.nan
    except TypeError as error:
        raise TypeError(f"{table.describe(reader.column)} {error}") from error
    findings.count(reader, cells, reading)
    return reading.fields


def _zone(reader: Reader) -> str | None:
    return reader.zone if isinstance(reader, Date) else None


def _not_finite(table: Table, column: int) -> str:
    cells = table.cells(column)
    unread = Number(column).read(cells).unread
    problem = "NaN or a number too large for float32"
    if unread.any():
        problem = f"the text {cells.values[cells.codes[unread.argmax()]]!r}"
    return f"holds {problem}, which only preprocessing='auto' accepts."
