"""One view of arrays, and of the frames that narwhals reads: pandas, Polars, Arrow and others."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from skbayesdisc._tables.cells import Cells


@dataclass(frozen=True, eq=False)
class Table:
    """The user's rows, not copied, and what the user calls each column."""

    data: Any
    names: Sequence[Any]

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: slice | np.ndarray) -> Table:
        return replace(self, data=self.data[rows])

    @property
    def n_columns(self) -> int:
        """The number of columns."""
        return len(self.names)

    @property
    def numeric(self) -> np.ndarray:
        """Which columns have a numeric or boolean dtype."""
        return np.full(self.n_columns, self.data.dtype.kind in "biuf")

    def numbers(self) -> np.ndarray:
        """Give the `numeric` columns as one float64 matrix, which may be the user's own."""
        return np.asarray(self.data if self.numeric[0] else self.data[:, :0], np.float64)

    def cells(self, column: int, zone: str | None = None) -> Cells:
        """Give a column's cells. Times keep their zone only if it is not the reader's ``zone``."""
        return _cells(self.data[:, column])

    def zone(self, column: int) -> str | None:
        """Give the time zone of a column's dtype."""
        return None

    def has_category_dtype(self, column: int) -> bool:
        """Tell whether a column's dtype says that even its numbers are levels."""
        return False

    def describe(self, column: int) -> str:
        """Name a column, to begin a message."""
        name = self.names[int(column)]
        is_clear = isinstance(name, str) or name == column  # Parameters take numbers as positions.
        return f"Column {name!r}" if is_clear else f"Column {name!r} (at position {column})"


@dataclass(frozen=True, eq=False)
class Frame(Table):
    """A narwhals frame and its columns' dtypes."""

    dtypes: Sequence[Any]

    @classmethod
    def of(cls, frame: nw.DataFrame[Any]) -> Frame:
        """Wrap a frame."""
        return cls(frame, frame.columns, frame.schema.dtypes())

    @cached_property
    def numeric(self) -> np.ndarray:
        """Which columns have a numeric or boolean dtype."""
        return np.array([isinstance(dtype, _NUMERIC) for dtype in self.dtypes])

    def numbers(self) -> np.ndarray:
        """Give the `numeric` columns as one float64 matrix, which may be the user's own."""
        if self.numeric.all() and not any(isinstance(dtype, nw.Boolean) for dtype in self.dtypes):
            matrix = self.data.to_numpy()
            if matrix.dtype != object:  # As it is where pandas' nullable dtypes have gaps.
                return np.asarray(matrix, np.float64)
        columns = [self.cells(column).array for column in np.flatnonzero(self.numeric).tolist()]
        return np.array(columns, np.float64).reshape(-1, len(self)).T

    def cells(self, column: int, zone: str | None = None) -> Cells:
        """Give a column's cells. Times keep their zone only if it is not the reader's ``zone``."""
        series, dtype = self.data.get_column(self.names[column]), self.dtypes[column]
        if own_zone := self.zone(column):
            if zone in (None, own_zone):  # The libraries do not know each other's names of zones.
                return _cells(series.dt.replace_time_zone(None).to_numpy())
        elif isinstance(dtype, nw.Boolean):
            return _cells(series.cast(nw.Float64).to_numpy())  # With gaps, NumPy would get objects.
        elif isinstance(dtype, (*_NUMERIC, nw.Datetime, nw.Date, nw.Duration)):
            return _cells(series.to_numpy())
        return Cells(np.fromiter(series.to_list(), object, len(self)))

    def zone(self, column: int) -> str | None:
        """Give the time zone of a column's dtype."""
        return getattr(self.dtypes[column], "time_zone", None)

    def has_category_dtype(self, column: int) -> bool:
        """Tell whether a column's dtype says that even its numbers are levels."""
        return isinstance(self.dtypes[column], nw.Categorical | nw.Enum)


_NUMERIC = (
    *(nw.Float64, nw.Float32, nw.Int64, nw.Int32, nw.Int16, nw.Int8),
    *(nw.UInt64, nw.UInt32, nw.UInt16, nw.UInt8, nw.Boolean),
)


def _cells(array: np.ndarray) -> Cells:
    kind = array.dtype.kind
    dtype = np.float64 if kind in "biuf" else array.dtype if kind in "mM" else object
    return Cells(array.astype(dtype, copy=False))
