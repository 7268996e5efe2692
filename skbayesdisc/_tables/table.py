"""One view of arrays, lists, pandas and Polars frames, which imports neither library."""

from __future__ import annotations

import datetime
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from numbers import Number
from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

Value = float | str | None  # What a cell means: a number, text or a gap.

_TEMPORAL = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


@dataclass(frozen=True)
class Table:
    """The user's rows, not copied, and which columns have a numeric or boolean dtype."""

    data: Any
    numeric: np.ndarray

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: slice | np.ndarray) -> Table:
        return replace(self, data=self.data[rows])

    @property
    def names(self) -> Sequence[Any]:
        """What the user calls each column."""
        return range(len(self.numeric))

    def numbers(self) -> np.ndarray:
        """Give the `numeric` columns as one float64 matrix, which may be the user's own."""
        return np.asarray(self.data if self.numeric.all() else self.data[:, :0], np.float64)

    def has_category_dtype(self, column: int) -> bool:
        """Tell whether a column's dtype says that even its numbers are levels."""
        return False

    def factorize(self, column: int) -> tuple[list[Value], np.ndarray]:
        """Give a column's distinct values, and each row's position among them."""
        cells = self._cells(column)
        try:
            distinct = dict.fromkeys(cells)
        except TypeError as error:
            raise TypeError(
                f"{self.describe(column)} holds an {error}. Each cell of the X argument must be "
                "a string, a number or missing."
            ) from error
        positions: dict[Value, int] = {}
        for cell in distinct:
            distinct[cell] = positions.setdefault(self._value(cell, column), len(positions))
        return list(positions), np.fromiter(map(distinct.__getitem__, cells), np.intp, len(cells))

    def match_columns(self, estimator: Any, *, reset: bool) -> None:
        """Record the columns' number and names on the estimator if ``reset``, or compare them."""
        validate_data(estimator, self.data, reset=reset, skip_check_array=True)

    def describe(self, column: int) -> str:
        """Name a column, to begin a message."""
        return f"Column {self.names[int(column)]!r}"

    def _cells(self, column: int) -> list[Any]:
        return list(self.data[:, column])

    def _value(self, cell: Any, column: int) -> Value:
        """Give equal values to cells that mean the same, such as 2, 2.0 and " 2"."""
        if isinstance(cell, str | bytes):
            return _parse(cell.decode() if isinstance(cell, bytes) else cell)
        if is_missing(cell):
            return None
        if isinstance(cell, _TEMPORAL):
            raise ValueError(
                f"{self.describe(column)} holds dates or times, such as {cell}. Derive numbers "
                "from it (an age, a month, a weekday) or drop it."
            )
        if isinstance(cell, complex | np.complexfloating):
            raise ValueError(f"{self.describe(column)} holds {cell}. Complex data not supported.")
        if isinstance(cell, Number | np.bool_):
            return float(cell) + 0.0  # type: ignore[arg-type]  # The sum turns -0.0 into 0.0.
        return str(cell)


class PandasTable(Table):
    def __getitem__(self, rows: slice | np.ndarray) -> Table:
        return replace(self, data=self.data.iloc[rows])

    @property
    def names(self) -> Sequence[Any]:
        return self.data.columns.tolist()

    def numbers(self) -> np.ndarray:
        frame = self.data if self.numeric.all() else self.data.iloc[:, self.numeric]
        return frame.to_numpy(np.float64, na_value=np.nan)

    def has_category_dtype(self, column: int) -> bool:
        return self.data.iloc[:, column].dtype.name == "category"

    def _cells(self, column: int) -> list[Any]:
        return self.data.iloc[:, column].to_numpy(object).tolist()


class PolarsTable(Table):
    @property
    def names(self) -> Sequence[Any]:
        return self.data.columns

    def numbers(self) -> np.ndarray:
        if not self.numeric.any():
            return np.empty((len(self), 0))
        frame = self.data if self.numeric.all() else self.data[:, np.flatnonzero(self.numeric)]
        return np.asarray(frame.to_numpy(), np.float64)

    def has_category_dtype(self, column: int) -> bool:
        return self.data.to_series(column).dtype.base_type().__name__ in ("Categorical", "Enum")

    def match_columns(self, estimator: Any, *, reset: bool) -> None:
        # scikit-learn 1.6 does not see the names of a Polars 2 frame.
        if reset:
            estimator.n_features_in_ = len(self.names)
            estimator.feature_names_in_ = np.array(self.names, object)
        elif not hasattr(estimator, "feature_names_in_"):
            super().match_columns(estimator, reset=False)
        else:
            for given, fitted in zip_longest(self.names, estimator.feature_names_in_):
                if given != fitted:
                    raise ValueError(
                        "The feature names should match those that were passed during fit, in "
                        f"order; got {given!r} in place of {fitted!r}."
                    )

    def _cells(self, column: int) -> list[Any]:
        return self.data.to_series(column).to_list()


def is_missing(cell: Any) -> bool:
    """Recognise None, and NaN, NaT and ``pandas.NA``, none of which equals itself."""
    same = cell == cell
    return cell is None or not (same is True or same is np.True_)


def _parse(text: str) -> Value:
    text = unicodedata.normalize("NFC", text.strip())
    if text.lower() in ("false", "true"):
        return float(text.lower() == "true")
    if "_" in text:  # Python would read "1_2" as 12.
        return text
    try:
        number = float(text)
    except ValueError:
        return text or None
    return number + 0.0 if number == number else None
