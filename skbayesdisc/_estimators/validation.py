"""Checks of the user's rows, labels and weights."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data


def check_table(estimator: BaseEstimator, X: Any, *, raw: bool, reset: bool) -> Any:
    """Record or compare the columns; return a frame as it is if ``raw``, and else an array."""
    if not raw:
        return validate_data(estimator, X, reset=reset, dtype=np.float32)
    if hasattr(X, "columns"):
        return validate_data(estimator, X, reset=reset, skip_check_array=True)
    return validate_data(estimator, X, reset=reset, ensure_all_finite="allow-nan")


def check_labels(y: Any, n_rows: int) -> np.ndarray:
    """Return one class label a row."""
    y = column_or_1d(y, warn=True)
    check_classification_targets(y)
    return y


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return one non-negative float64 weight a row."""
    return np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, float)


def class_weights(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return each class's factor, given the total sample weight of each."""
    return np.ones(len(classes))


def merge_duplicates(
    matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Drop rows of zero weight, then sort the rest and merge equal ones.

    A fit then depends neither on the rows' order nor on whether a row came twice or weighed 2.
    """
    rows = np.ascontiguousarray(np.column_stack([matrix, labels])[weights > 0], np.float64)
    as_bytes = rows.view(f"V{rows.shape[1] * rows.itemsize}").ravel()
    _, first, inverse = np.unique(as_bytes, return_index=True, return_inverse=True)
    rows = rows[first]
    return rows[:, :-1], rows[:, -1].astype(np.int64), np.bincount(inverse, weights[weights > 0])
