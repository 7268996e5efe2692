"""The rules that decide, once, what each column of the training rows holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from statistics import median
from typing import Any

import numpy as np

from skbayesdisc._tables.cells import SURE_GAP_MARKS, ColumnError, spell
from skbayesdisc._tables.readers import identifiers
from skbayesdisc._tables.readers.base import FEW, MOST, Choice, Column, Ignored
from skbayesdisc._tables.readers.category import ZERO_PADDED, choose_category
from skbayesdisc._tables.readers.date import choose_date
from skbayesdisc._tables.readers.measurements import choose_measurements
from skbayesdisc._tables.readers.number import GAP_CODES, Number, choose_number, with_gap_codes
from skbayesdisc._tables.readers.numerals import plain_number
from skbayesdisc._tables.readers.text import choose_text, is_prose
from skbayesdisc._tables.table import Table

KINDS = ("number", "category", "date", "text", "ignored")
# Levels are enough for a column when all but this share of its rows have one that recurs.
_SINGLE_SHARE = 0.1
_MOSTLY = 0.5  # With a larger share than this, levels would lose most of the column.
_ROWS_A_LEVEL = 20  # With fewer on average, the numbers within the levels teach more than they do.
_PADDED_SHARE = 0.03  # Fewer values with a leading zero, among numbers of any length, are slips.
_MANY_PHRASES = 32  # More phrases than this are learned faster by their words than one by one.
_NEVER, _FOREVER = 0, 99991231  # What databases write for a gap among days such as 20150424.


class Chooser:
    """Chooses readers for the columns of some training rows, whose weights are all positive."""

    def __init__(
        self, table: Table, labels: np.ndarray, weights: np.ndarray, declared: Mapping[int, str]
    ) -> None:
        self._table, self._labels, self._declared = table, labels, declared
        self._counts = np.maximum(weights, 1)  # A light row is still one sighting of its level.
        self._rows = identifiers.DistinctRows(len(table), self._codes())

    def column(self, position: int, clock: str | None = None) -> Column:
        """Gather what the rules see of a column; zoned times are moved to the zone ``clock``."""
        table = self._table
        cells, zone = table.cells(position, clock), table.zone(position)
        return Column(position, table.names[position], cells, self._counts, self._labels, zone)

    def candidates(self) -> Iterator[int]:
        """Yield the columns that may be other than plain numbers; a wide array has few or none."""
        table = self._table
        suspect = ~table.numeric
        suspect[list(self._declared)] = True
        if table.numeric.any():
            numbers = table.numbers()
            low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
            whole = (low == np.floor(low)) & (high == np.floor(high))
            counts = (high >= low + MOST * len(table) - 1) & (len(table) > FEW)
            counts &= identifiers.could_count(len(table), low, high)
            days = _could_be_dates(np.where(low == _NEVER, high, low), high) | (high == _FOREVER)
            coded = np.isin(low, GAP_CODES) | np.isin(high, GAP_CODES)
            named = np.zeros_like(whole)
            names = [table.names[position] for position in np.flatnonzero(table.numeric)[whole]]
            named[whole] = [_says_code(name) or identifiers.says_serial(name) for name in names]
            suspect[table.numeric] |= np.isnan(low) | coded | (whole & (counts | days | named))
        yield from np.flatnonzero(suspect).tolist()

    def choose(self, position: int) -> Choice:
        """Choose a column's reader, or raise a `ColumnError`."""
        kind = self._declared.get(position)
        if kind == "ignored":
            return Choice(Ignored(position))
        column = self.column(position)
        if kind is not None:
            return _as_declared(column, kind)
        if _is_empty(column):
            return Choice(Ignored(position, empty=True), "is ignored, since it is empty")
        if column.cells.array.dtype.kind == "M":
            return _as_declared(column, "date")
        has_dtype = self._table.has_category_dtype(position)
        if column.cells.array.dtype == object and len(column.filled) <= (FEW if has_dtype else 0):
            return self._among_words(column, declared=has_dtype)
        # A category dtype says that numbers are levels, unless they do not recur.
        are_levels = _is_zero_padded(column) or (has_dtype and column.single_share <= _MOSTLY)
        return (
            (None if are_levels else self._among_numbers(column))
            or choose_date(column, declared=False)
            or self._among_words(column, declared=has_dtype)
        )

    def _codes(self) -> Iterator[np.ndarray]:
        """Yield each row's place among the distinct labels, then among each column's values."""
        yield np.unique(self._labels, return_inverse=True)[1]
        for position in range(self._table.n_columns):
            yield self._table.cells(position).codes

    def _among_numbers(self, column: Column) -> Choice | None:
        """Tell quantities from the times and codes that look like them."""
        choice = choose_number(column, declared=False)
        if choice is None:
            return None
        assert isinstance(choice.reader, Number)
        if choice.reader.units:
            if _says_code(column.name):
                return None  # Such as "151xx".
            if date := choose_date(column, declared=False):
                return date  # Such as "15-Apr" or "14:35".
        numbers = choice.reader.read(column.cells).fields[:, 0]
        known = numbers[np.isfinite(numbers)]
        are_whole = len(known) and not (choice.reader.units or (known % 1).any())
        other = self._among_whole_numbers(column, choice, known) if are_whole else None
        return other or with_gap_codes(choice, numbers)

    def _among_whole_numbers(
        self, column: Column, number: Choice, values: np.ndarray
    ) -> Choice | None:
        """Find the days, identifiers and codes that are written in digits alone."""
        n_values, low, high = len(np.unique(values)), values.min(), values.max()
        days = values[(values != _NEVER) & (values != _FOREVER)]
        if n_values > FEW and _could_be_dates(days.min(), days.max()):
            date = choose_date(column, declared=False)
            if date and np.isfinite(date.reader.read(column.cells).fields[:, 0]).sum() == len(days):
                return date
        name, counts = column.name, identifiers.could_count(n_values, low, high)
        is_serial = identifiers.says_serial(name) and (counts or identifiers.are_issued(low, high))
        is_code, filled_share = _says_code(name), len(values) / len(column.cells)
        if (is_code or is_serial) and self._rows.have_one_each(n_values, filled_share):
            return _identifier(column)
        if is_code and n_values > 2 and (codes := choose_category(column, declared=True)):
            return Choice(codes.reader, "is read as categories, since its name says codes")
        is_variable = identifiers.says_variable(name) or self._table.n_columns == 1
        if counts and n_values == len(values) and not is_variable:
            return Choice(number.reader, "is read as a number, though it may just count rows")
        return None

    def _among_words(self, column: Column, *, declared: bool) -> Choice:
        """Tell categories from free text, from cells of several numbers and from identifiers."""
        one_a_row = self._has_one_a_row(column)
        are_many = len(column.filled) > FEW
        if are_many and (choice := _by_parts(column, one_a_row=one_a_row, declared=declared)):
            return choice
        if one_a_row or not (choice := choose_category(column, declared=declared)):
            return _identifier(column)
        if are_many and column.single_share > _MOSTLY and not declared:
            return Choice(choice.reader, "is read as categories, though most values occur once")
        return choice

    def _has_one_a_row(self, column: Column) -> bool:
        """Tell whether nearly every distinct row has its own value, however often the rows repeat.

        In a table of categories alone that is also true of the finest one, whose levels are common.
        """
        totals = column.filled.values()
        filled_share = sum(totals) / self._counts.sum()
        if not (totals and self._rows.have_one_each(len(totals), filled_share)):
            return False
        others = (self._table.cells(position) for position in range(self._table.n_columns))
        return median(totals) < FEW or any(
            all(value is None or plain_number(spell(value)) is not None for value in cells.values)
            for position, cells in enumerate(others)
            if position != column.position
        )


def _by_parts(column: Column, *, one_a_row: bool, declared: bool) -> Choice | None:
    """Read the numbers or the words within values that are too many to learn one by one."""
    n_values, n_rows = len(column.filled), sum(column.filled.values())
    if column.single_share > _MOSTLY and _are_mostly_fractions(column):
        return choose_number(column, declared=True)  # Levels would lose more than its text.
    are_thin = one_a_row or n_rows < _ROWS_A_LEVEL * n_values
    may_measure = are_thin and not (declared or _says_code(column.name))
    if may_measure and (choice := choose_measurements(column)):
        return choice
    are_rare = one_a_row or column.single_share > _SINGLE_SHARE
    if (are_rare or (n_values > _MANY_PHRASES and not declared)) and is_prose(column):
        return choose_text(column, prose=True)
    return choose_text(column, prose=False) if one_a_row or column.single_share > _MOSTLY else None


def _are_mostly_fractions(column: Column) -> bool:
    """Tell amounts among much stray text from codes, whose digits are whole numbers."""
    numbers = ((plain_number(spell(value)), total) for value, total in column.filled.items())
    n_fractions = sum(total for number, total in numbers if number and number % 1)
    return n_fractions > _MOSTLY * sum(column.filled.values())


def _as_declared(column: Column, kind: str) -> Choice:
    """Read a column as the user says. That confirms a guess, but not the loss of many cells."""
    if _is_empty(column):
        return Choice(Ignored(column.position, empty=True))
    if kind == "category":
        choice = choose_category(column, declared=True)
    elif kind == "text":
        choice = choose_text(column, prose=True)
    else:
        choose = choose_date if kind == "date" else choose_number
        if guess := choose(column, declared=False):
            return Choice(guess.reader)
        if not (choice := choose(column, declared=True)):
            example = min(map(spell, column.filled))
            raise ColumnError(f"is declared a {kind}, but holds none; one cell is {example!r}.")
    return choice or _not_yet(column)


def _identifier(column: Column) -> Choice:
    note = "is ignored as an identifier, since its values do not recur"
    return Choice(Ignored(column.position), note) if len(column.filled) > FEW else _not_yet(column)


def _not_yet(column: Column) -> Choice:
    """Ignore a column for now. This may be the start of a stream, in which its values do recur."""
    return Choice(Ignored(column.position, empty=True), "is ignored: nothing in it recurs")


def _is_empty(column: Column) -> bool:
    array = column.cells.array
    if array.dtype != object:
        return bool(np.isnan(array).all())
    if column.filled:
        return False
    marks = {spell(value).lower() for value in column.totals if value is not None}
    return marks <= SURE_GAP_MARKS or len(column.totals) == 1  # Else "none" may be a level.


def _is_zero_padded(column: Column) -> bool:
    """Tell whether a column has codes such as "031", and no fraction to make them numbers."""
    if column.cells.array.dtype != object:
        return False
    texts = [value for value in column.filled if isinstance(value, str)]
    n_padded = sum(ZERO_PADDED.fullmatch(text) is not None for text in texts)
    if not n_padded or any("." in text for text in texts):
        return False
    return n_padded > _PADDED_SHARE * len(column.filled) or len(set(map(len, texts))) == 1


def _could_be_dates(low: Any, high: Any) -> Any:
    """Tell whether numbers begin with a year, as 201504, 20150424 and 20150424103000 do."""
    after_year = 10.0 ** np.array([[2], [4], [8], [10]])
    return ((1900 * after_year < low) & (high < 2100 * after_year)).any(axis=0)


def _says_code(name: Any) -> bool:
    return identifiers.says_identifier(name) or identifiers.says_code(name)
