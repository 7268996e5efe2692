"""What went wrong in reading a table, gathered so that the user hears of all columns at once."""

from __future__ import annotations

import inspect
import warnings
from collections import Counter
from collections.abc import Mapping

import numpy as np

from skbayesdisc._tables.cells import Cells, spell
from skbayesdisc._tables.readers.base import Reader, Reading
from skbayesdisc._tables.table import Table

_MOST_LINES = 40  # A message names no more columns, so that its end stays on the screen.
# Fewer unreadable cells than this are slips, even in a table of as few rows.
_MANY_STRAYS = 5
# Fewer rows than this may all come from one new site, say, and so have no known level.
_MANY_UNSEEN = 20


class Findings:
    """Errors, and counts of the cells that could not be read, by column."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.errors: dict[int, str] = {}
        self._n_read: Counter[int] = Counter()
        self._n_unread: Counter[int] = Counter()
        self._examples: dict[int, tuple[str, str]] = {}

    def count(self, reader: Reader, cells: Cells, reading: Reading) -> None:
        """Take note of one reading of some of a column's rows."""
        column, unread = reader.column, reading.unread
        n_unread = int(np.count_nonzero(unread))
        gaps = np.isnan(reading.fields[:, 0])
        self._n_read[column] += len(cells) - int(np.count_nonzero(unread | gaps))
        if n_unread:
            self._n_unread[column] += n_unread
            example = spell(cells.values[cells.codes[unread.argmax()]])
            self._examples.setdefault(column, (reader.column_kind, example))

    def raise_errors(self) -> None:
        """Raise one ValueError that names every column with an error, if there is one."""
        if self.errors:
            raise ValueError(describe(self._table, self.errors))

    def judge_unread(self) -> None:
        """Refuse a column that has mostly stopped holding what it held; warn of lesser trouble."""
        notes = {}
        for column, (kind, example) in self._examples.items():
            n_unread, n_read = self._n_unread[column], self._n_read[column]
            if kind == "category":
                if not n_read and n_unread >= _MANY_UNSEEN:
                    notes[column] = (
                        f"has no level that training knew in its {n_unread} cells, such as "
                        f"{example!r}, so it tells the model nothing."
                    )
            elif n_unread > n_read and n_unread >= _MANY_STRAYS:
                message = (
                    f"is read as {kind}s, but mostly holds other things: the text {example!r}."
                )
                self.errors.setdefault(column, message)
            else:
                notes[column] = (
                    f"is read as {kind}s, so {n_unread} cell(s) such as {example!r} count as gaps."
                )
        self.raise_errors()
        if notes:
            warn(describe(self._table, notes))


def describe(table: Table, remarks: Mapping[int, str]) -> str:
    """Put each remark on a line, after its column's name."""
    lines = [f"{table.describe(column)} {remarks[column]}" for column in sorted(remarks)]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"And so on, for {len(lines) - _MOST_LINES} more columns."]
    return "\n".join(lines)


def warn(message: str) -> None:
    """Warn at the line, however many calls away, from which the user entered this package."""
    level, frame = 1, inspect.currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("skbayesdisc."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, stacklevel=level)
