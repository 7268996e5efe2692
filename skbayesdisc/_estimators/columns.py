"""The user's columns: recorded and compared on an estimator, and checked for scale."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array

from skbayesdisc._tables.table import PandasTable, PolarsTable, Table

_TINY, _HUGE = 0.01, 30  # Beyond these, what should be near 1 is probably in the wrong unit.


def check_table(estimator: BaseEstimator, X: Any, *, reset: bool) -> Table:
    """Wrap ``X``; record its columns on the estimator if ``reset``, and else compare them."""
    table: Table
    if hasattr(X, "iloc") and X.ndim == 2:
        table = PandasTable(X, np.array([dtype.kind in "biuf" for dtype in X.dtypes]))
    elif hasattr(X, "get_columns"):
        table = PolarsTable(X, np.array([t.to_python() in (bool, int, float) for t in X.dtypes]))
    else:
        array = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
        if array.dtype.kind == "U" and not isinstance(X, np.ndarray):
            array = np.array(X, object)  # NumPy has turned a mixed list's numbers into text.
        if np.ma.is_masked(X):
            array = np.where(X.mask, None, array)
        table = Table(array, np.full(array.shape[1], array.dtype.kind in "biuf"))
    if 0 in table.data.shape:
        raise ValueError(f"X has shape {table.data.shape}; it needs a row and a column at least.")
    table.match_columns(estimator, reset=reset)
    return table


def warn_of_scale(inputs: np.ndarray, table: Table) -> None:
    """Warn if columns that go to the network as they are lie far from the size its prior suits."""
    sizes = np.sqrt(np.einsum("rc,rc->c", inputs, inputs, dtype=np.float64) / len(inputs))
    if not _TINY < sizes.max() < _HUGE:
        warnings.warn(
            f"{table.describe(sizes.argmax())}, the largest, has a root mean square of "
            f"{sizes.max():.3g}, but preprocessing=None needs values of about 1. Scale the "
            "columns, or use preprocessing='auto'.",
            stacklevel=4,
        )
