"""Scores for the predicted distribution of a numeric label.

Each takes either labels and predictions, as scikit-learn's metrics do, or a fitted regressor, rows
and labels, as its scorers do. ``make_scorer`` cannot ask a regressor for quantiles.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from skbayesdisc._estimators.weights import check_weights

_N_LEVELS = 100  # The midpoint rule on so many levels is within 0.1% for a normal distribution.


def crps(
    y_true: Any,
    y_pred: ArrayLike,
    y: ArrayLike | None = None,
    *,
    quantiles: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Give the continuous ranked probability score: the absolute error of a whole distribution.

    It is twice the pinball loss, averaged over the quantiles' levels and the rows, in the label's
    units. For a single predicted value it is the mean absolute error.

    Call ``crps(y_true, y_pred)`` for the score, of which less is better. As ``scoring=crps``, or
    ``crps(estimator, X, y)``, it is negated, since scikit-learn's searches take the greatest.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,), or estimator
        The true labels; or a fitted regressor, which may end a ``Pipeline``.
    y_pred : array-like of shape (n_samples, n_quantiles) or (n_samples,)
        Predicted quantiles; or, after an estimator, its rows ``X``.
    y : array-like of shape (n_samples,), default=None
        After an estimator, the true labels.
    quantiles : array-like of shape (n_quantiles,), default=None
        The levels. None means the midpoints of equal steps: for an estimator 0.005, 0.015, ...
    sample_weight : array-like of shape (n_samples,), default=None
        How many rows each row counts as.

    Returns
    -------
    float
        The score; negated for an estimator.

    Examples
    --------
    >>> from skbayesdisc.metrics import crps
    >>> crps([3.0], [[2.0, 4.0]])  # At the levels 0.25 and 0.75.
    0.5
    """
    if isinstance(y_true, BaseEstimator):
        levels = _midpoints(_N_LEVELS) if quantiles is None else quantiles
        regressor, rows = _regressor(y_true, y_pred, y)
        predicted = regressor.predict_quantiles(rows, levels)
        return -crps(y, predicted, quantiles=levels, sample_weight=sample_weight)
    truth, predicted = _check_pair(y_true, y_pred, y)
    n_levels = predicted.shape[1]
    levels = _midpoints(n_levels) if quantiles is None else np.asarray(quantiles, np.float64)
    if levels.shape != (n_levels,) or not ((levels >= 0) & (levels <= 1)).all():
        raise ValueError(
            f"quantiles must hold a level from 0 to 1 for each of y_pred's {n_levels} columns; got "
            f"{quantiles!r}."
        )
    errors = truth[:, None] - predicted
    pinball = np.maximum(levels * errors, (levels - 1) * errors).mean(axis=1)
    return float(2 * np.average(pinball, weights=check_weights(sample_weight, len(truth))))


def interval_coverage(
    y_true: Any,
    y_pred: ArrayLike,
    y: ArrayLike | None = None,
    *,
    coverage: float = 0.9,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Give the share of labels that lie within their intervals, ends included.

    Call ``interval_coverage(y_true, intervals)``, or use it as ``scoring=interval_coverage``. It
    should be near the nominal coverage, so it is a check, and nothing for a search to maximise.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,), or estimator
        The true labels; or a fitted regressor, which may end a ``Pipeline``.
    y_pred : array-like of shape (n_samples, 2)
        The lower and upper ends; or, after an estimator, its rows ``X``.
    y : array-like of shape (n_samples,), default=None
        After an estimator, the true labels.
    coverage : float, default=0.9
        The nominal coverage of the intervals that an estimator is asked for.
    sample_weight : array-like of shape (n_samples,), default=None
        How many rows each row counts as.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> from skbayesdisc.metrics import interval_coverage
    >>> interval_coverage([1, 5], [[0, 2], [0, 2]])
    0.5
    """
    if isinstance(y_true, BaseEstimator):
        regressor, rows = _regressor(y_true, y_pred, y)
        intervals = regressor.predict_interval(rows, coverage=coverage)
        return interval_coverage(y, intervals, sample_weight=sample_weight)
    truth, ends = _check_pair(y_true, y_pred, y)
    if ends.shape[1] != 2 or (ends[:, 0] > ends[:, 1]).any():
        raise ValueError("y_pred must hold two columns: the lower ends, then the upper ends.")
    inside = (ends[:, 0] <= truth) & (truth <= ends[:, 1])
    return float(np.average(inside, weights=check_weights(sample_weight, len(truth))))


def _midpoints(n: int) -> np.ndarray:
    return (np.arange(n) + 0.5) / n


def _regressor(estimator: Any, X: Any, y: Any) -> tuple[Any, Any]:
    """Reach through searches and pipelines, which pass on only scikit-learn's own methods."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    if isinstance(estimator, Pipeline):
        rows = estimator[:-1].transform(X) if len(estimator) > 1 else X
        return _regressor(estimator[-1], rows, y)
    if is_classifier(estimator):
        raise TypeError(f"This score is for regressors; got a {type(estimator).__name__}.")
    if y is None:
        raise TypeError("After an estimator and its rows, give their labels y.")
    return estimator, X


def _check_pair(y_true: Any, y_pred: ArrayLike, extra: Any) -> tuple[np.ndarray, np.ndarray]:
    """Give labels (rows,) and predictions (rows, n)."""
    if extra is not None:
        raise TypeError("A third argument goes only with an estimator; name any other option.")
    truth = check_array(column_or_1d(y_true), ensure_2d=False, dtype=float, input_name="y_true")
    predicted = check_array(y_pred, ensure_2d=False, dtype=float, input_name="y_pred")
    check_consistent_length(truth, predicted)
    return truth, predicted.reshape(len(truth), -1)
