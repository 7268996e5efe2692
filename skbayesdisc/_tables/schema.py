"""What each of the user's columns holds, and reading a table into one matrix of floats."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from skbayesdisc._records import Record
from skbayesdisc._tables.rows import sort_rows
from skbayesdisc._tables.table import Table, Value

_FEW = 10  # Up to this many different values are levels, whatever they look like.
_MAX_LEVELS = 256
_FLOAT32 = np.finfo(np.float32)

_WRITTEN_NUMBER = re.compile(
    r"""(?=.*\d) [-+\u2212(<>]? [$€£¥]? \s? -?
    (\d{1,3} ([\s,.'\u2019] \d{2,3})* [\s,.'\u2019] \d{3} | \d*) ([.,] \d+)? ([eE] [-+]? \d+)?
    (\s? [-%$€£¥)] | \s [a-zA-Z]{1,3})?""",
    re.VERBOSE,
)
_WRITTEN_DATE = re.compile(
    r"""(\d{4} [-/.] \d\d? [-/.] \d\d? | \d\d? [-/.\s] (\d\d? | [a-zA-Z]{3,9}) [-/.\s] (\d\d){1,2}
    | [a-zA-Z]{3,9} \s \d\d? , \s \d{4}) ([\sT] .*)?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Schema(Record, kind="schema"):
    """Each column's sorted levels: None if it holds numbers, and none at all if it is ignored.

    A ``direct`` schema reads finite numbers alone, which go to the network as they are.
    """

    column_levels: tuple[tuple[str, ...] | None, ...]
    direct: bool

    @classmethod
    def of_numbers(cls, n_columns: int) -> Schema:
        """Give the schema of ``preprocessing=None``."""
        return cls((None,) * n_columns, direct=True)

    @property
    def n_columns(self) -> int:
        """The number of the user's columns."""
        return len(self.column_levels)

    @property
    def columns(self) -> np.ndarray:
        """The user's column behind each field of the matrix that `read` gives."""
        return np.arange(self.n_columns)

    @cached_property
    def levels(self) -> dict[int, list[str]]:
        """The levels of each column, by position, that does not hold numbers."""
        return {i: list(own) for i, own in enumerate(self.column_levels) if own is not None}

    @classmethod
    def infer(
        cls, table: Table, labels: np.ndarray, weights: np.ndarray, categorical_features: Any
    ) -> Schema:
        """Decide what each column holds, from rows whose weights are all positive."""
        declared = _declared_columns(table, categorical_features)
        counts = np.maximum(weights, 1)  # A light row is still one sighting of its level.
        numbers = table.numbers()
        empty = np.flatnonzero(table.numeric)[np.isnan(numbers).all(axis=0)]
        levels: dict[int, list[str]] = {column: [] for column in empty.tolist()}
        columns = {
            column: table.factorize(column)
            for column in np.flatnonzero(declared | ~table.numeric).tolist()
        }
        totals = {}
        for column, (values, codes) in columns.items():
            seen = dict(zip(values, np.bincount(codes, counts), strict=True))
            seen.pop(None, None)
            has_text = any(isinstance(value, str) for value in seen)
            if has_text and not declared[column]:
                _refuse_unparsed(table, column, list(seen), counts.sum())
            if has_text or declared[column] or not seen or table.has_category_dtype(column):
                totals[column] = {str(value): total for value, total in seen.items()}
                levels[column] = _common_levels(totals[column])

        if any(len(seen) > _FEW for seen in totals.values()):
            # Rows that differ in their label alone are two sightings of a level, not one repeated.
            all_codes = [codes for _, codes in columns.values()]
            n_distinct = int(sort_rows(labels, numbers, *all_codes)[1].sum())
            has_numbers = len(levels) < len(declared)
            for column, by_level in totals.items():
                sightings = list(by_level.values())
                if not declared[column] and _are_identifiers(sightings, n_distinct, has_numbers):
                    levels[column] = []
        by_column = (tuple(levels[i]) if i in levels else None for i in range(len(declared)))
        return cls(tuple(by_column), direct=False)

    @property
    def n_levels(self) -> np.ndarray:
        """Each column's number of levels; 0 for numbers and for an ignored column."""
        result = np.zeros(self.n_columns, np.int64)
        result[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return result

    def check_declared(self, table: Table, categorical_features: Any) -> None:
        """Refuse to take as categories a column that is already read as numbers."""
        for column in np.flatnonzero(_declared_columns(table, categorical_features)).tolist():
            if column not in self.levels:
                raise ValueError(
                    f"{table.describe(column)} is in categorical_features, but training began with "
                    "it as numbers. To start afresh, call fit with warm_start=False."
                )

    def read(self, table: Table) -> np.ndarray:
        """Give float64 numbers, level numbers (-1 if unseen), and NaN for gaps and ignored columns.

        The result may share its memory with the user's table.
        """
        if not self.levels and table.numeric.all():
            matrix = table.numbers()
        else:
            matrix = np.empty((len(table), self.n_columns))
            matrix[:, table.numeric] = table.numbers()
            for column in sorted({*self.levels, *np.flatnonzero(~table.numeric).tolist()}):
                matrix[:, column] = self._read_column(table, column)
        infinite = np.isinf(matrix)
        if infinite.any():
            raise ValueError(
                f"{table.describe(infinite.any(axis=0).argmax())} holds an infinity. Replace it "
                "with a number or a missing value."
            )
        if self.direct:
            _check_finite(matrix, table)
        return matrix

    def _read_column(self, table: Table, column: int) -> np.ndarray | float:
        levels = self.levels.get(column)
        if levels == []:
            return np.nan
        values, codes = table.factorize(column)
        if levels is not None:
            known = {level: float(number) for number, level in enumerate(levels)}
            values = [None if value is None else known.get(str(value), -1.0) for value in values]
        elif text := [value for value in values if isinstance(value, str)]:
            raise ValueError(
                f"{table.describe(column)} is read as numbers, but holds the text {text[0]!r}."
            )
        return np.array(values, np.float64)[codes]


def _check_finite(matrix: np.ndarray, table: Table) -> None:
    """Refuse what a network cannot take without an encoder."""
    fits = (matrix.min(axis=0) >= _FLOAT32.min) & (matrix.max(axis=0) <= _FLOAT32.max)
    if not fits.all():
        raise ValueError(
            f"{table.describe(fits.argmin())} holds NaN or a number too large for float32, which "
            "only preprocessing='auto' accepts."
        )


def _declared_columns(table: Table, categorical_features: Any) -> np.ndarray:
    """Turn names, positions or a mask into a mask."""
    mask = np.zeros(len(table.numeric), bool)
    items = [] if categorical_features is None else list(categorical_features)
    if any(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(mask) or np.array(items).dtype != bool:
            raise ValueError(
                f"As a mask, categorical_features needs a boolean for each of the {len(mask)} "
                f"columns; got {categorical_features!r}."
            )
        return np.array(items)
    positions = {name: position for position, name in enumerate(table.names)}
    for item in items:
        position = positions.get(item, len(mask)) if isinstance(item, str) else item
        if position >= len(mask):
            raise ValueError(
                f"categorical_features lists {item!r}, which is neither the name nor the position "
                f"of one of the {len(mask)} columns."
            )
        mask[position] = True
    return mask


def _refuse_unparsed(table: Table, column: int, values: list[Value], n_rows: float) -> None:
    """Raise if a column of text is mostly many different numbers or dates."""
    text = sorted(value for value in values if isinstance(value, str))
    enough = max(min(_FEW, n_rows / 2), 0.75 * len(values))
    dates = list(filter(_WRITTEN_DATE.fullmatch, text))
    written = list(filter(_WRITTEN_NUMBER.fullmatch, text))
    if len(dates) > enough:
        problem = f"dates as text, such as {dates[0]!r}. Derive numbers from it or drop it"
    elif len(values) - len(text) + len(written) > enough:
        problem = (
            f"many different numbers, but {(written or text)[0]!r} cannot be read as one. Convert "
            "it (pandas.read_csv has na_values, decimal and thousands)"
        )
    else:
        return
    raise ValueError(
        f"{table.describe(column)} holds {problem}, or list it in categorical_features."
    )


def _common_levels(totals: dict[str, float]) -> list[str]:
    """Keep the commonest levels among those that recur; the rest will count as unseen."""
    recurring = sorted((-total, level) for level, total in totals.items() if total >= 2)
    return sorted(level for _, level in recurring[:_MAX_LEVELS])


def _are_identifiers(totals: list[float], n_distinct_rows: int, has_numbers: bool) -> bool:
    """Tell whether nearly every distinct row has its own level, however often the rows repeat.

    In a table of categories alone that is also true of the finest one, whose levels are common.
    """
    one_a_row = len(totals) > max(_FEW, 0.9 * n_distinct_rows)
    return one_a_row and (has_numbers or bool(np.median(totals) < _FEW))
