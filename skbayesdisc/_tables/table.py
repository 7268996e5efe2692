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
        """Give a column's cells. Zoned times are on the clock of ``zone``, or else of their own."""
        return _cells(self.data[:, column])

    def zone(self, column: int) -> str | None:
        """Give the time zone of a column's dtype."""
        return None

    def has_category_dtype(self, column: int) -> bool:
        """Tell whether a column's dtype says that even its numbers are levels."""
        return False

    def describe(self, column: int) -> str:
        """Name a column, to begin a message."""
        return f"Column {self.names[int(column)]!r}"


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
            return np.asarray(self.data.to_numpy(), np.float64)
        columns = [self.cells(column).array for column in np.flatnonzero(self.numeric).tolist()]
        return np.array(columns, np.float64).reshape(-1, len(self)).T

    def cells(self, column: int, zone: str | None = None) -> Cells:
        """Give a column's cells. Zoned times are on the clock of ``zone``, or else of their own."""
        series, dtype = self.data.get_column(self.names[column]), self.dtypes[column]
        if self.zone(column):
            series = (series.dt.convert_time_zone(zone) if zone else series).dt.replace_time_zone(
                None
            )
        if isinstance(dtype, nw.Boolean):
            series = series.cast(nw.Float64)  # With gaps, NumPy would get objects.
        if isinstance(dtype, (*_NUMERIC, nw.Datetime, nw.Date, nw.Duration)):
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
