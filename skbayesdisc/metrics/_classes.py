"""Scores for class probabilities. Lower is better, and each works with ``make_scorer``."""

from itertools import pairwise
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_consistent_length, check_scalar, column_or_1d

from skbayesdisc._estimators.weights import check_weights


def calibration_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    n_bins: int = 15,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Measure how far the confidence in the top class is from its accuracy.

    Rows are binned by their largest probability. The result, the expected calibration error, is
    the gap between mean confidence and accuracy in each bin, averaged by the bins' weights.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        Predicted probabilities; one column alone is that of the second of two classes.
    labels : array-like of shape (n_classes,), default=None
        The label of each column; None means the sorted labels in ``y_true``. If some are absent
        there, as in a small fold, the others go to the columns, in order, that suit them best.
    n_bins : int, default=15
        The number of equal bins on (0, 1], each closed on the right.
    sample_weight : array-like of shape (n_samples,), default=None
        How many rows each row counts as.

    Returns
    -------
    float
        From 0 to 1. Sampling noise keeps it above 0, the more so with few rows a bin.

    Examples
    --------
    Three of four rows are right, at a confidence of 0.9:

    >>> from skbayesdisc.metrics import calibration_error
    >>> round(calibration_error(["no", "yes", "yes", "yes"], [0.9, 0.9, 0.9, 0.9]), 2)
    0.15

    As a scorer:

    >>> from sklearn.metrics import make_scorer
    >>> scorer = make_scorer(
    ...     calibration_error, response_method="predict_proba", greater_is_better=False
    ... )
    """
    check_scalar(n_bins, "n_bins", Integral, min_val=1)
    confidence, correct = _top_label(y_true, y_proba, labels)
    weights = check_weights(sample_weight, len(correct))
    bins = np.searchsorted(np.arange(1, n_bins) / n_bins, confidence)
    gaps = np.bincount(bins, weights * (confidence - correct))
    return float(abs(gaps).sum() / weights.sum())


def risk_coverage_curve(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    uncertainty: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Give the error rate among the most certain rows, for each share of rows kept.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        Predicted probabilities; one column alone is that of the second of two classes.
    uncertainty : array-like of shape (n_samples,), default=None
        What to rank the rows by, lowest first; None ranks by the largest probability.
    labels : array-like of shape (n_classes,), default=None
        The label of each column; None means the sorted labels in ``y_true``. If some are absent
        there, as in a small fold, the others go to the columns, in order, that suit them best.
    sample_weight : array-like of shape (n_samples,), default=None
        How many rows each row counts as.

    Returns
    -------
    coverage : ndarray of shape (n_thresholds,)
        The share of rows kept, rising to 1. Equally certain rows enter together.
    risk : ndarray of shape (n_thresholds,)
        The error rate among them.

    Examples
    --------
    >>> from skbayesdisc.metrics import risk_coverage_curve
    >>> risk_coverage_curve([1, 0, 0, 1], [0.9, 0.1, 0.6, 0.6])
    (array([0.5, 1. ]), array([0.  , 0.25]))
    """
    confidence, correct = _top_label(y_true, y_proba, labels)
    weights = check_weights(sample_weight, len(correct))
    if uncertainty is None:
        doubt = -confidence
    else:
        doubt = column_or_1d(check_array(uncertainty, ensure_2d=False, input_name="uncertainty"))
        check_consistent_length(doubt, correct)
    present = weights > 0
    _, ranks = np.unique(doubt[present], return_inverse=True)
    kept = np.bincount(ranks, weights[present]).cumsum()
    errors = np.bincount(ranks, (weights * ~correct)[present]).cumsum()
    return kept / kept[-1], errors / kept


def risk_coverage_auc(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    uncertainty: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Average the error rate among the most certain rows over every share of rows kept.

    This is the area under `risk_coverage_curve`. Between two of its points, errors are taken to
    accrue evenly, so that neither the order of tied rows nor the unit of the weights matters.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The true labels.
    y_proba : array-like of shape (n_samples, n_classes) or (n_samples,)
        Predicted probabilities; one column alone is that of the second of two classes.
    uncertainty : array-like of shape (n_samples,), default=None
        What to rank the rows by, lowest first; None ranks by the largest probability.
    labels : array-like of shape (n_classes,), default=None
        The label of each column; None means the sorted labels in ``y_true``. If some are absent
        there, as in a small fold, the others go to the columns, in order, that suit them best.
    sample_weight : array-like of shape (n_samples,), default=None
        How many rows each row counts as.

    Returns
    -------
    float
        From 0 to 1. A ranking that knows nothing scores the overall error rate.

    Examples
    --------
    One error in four costs less if it is the least certain row than if it is the most:

    >>> from skbayesdisc.metrics import risk_coverage_auc
    >>> round(risk_coverage_auc([1, 1, 1, 0], [0.9, 0.8, 0.7, 0.6]), 3)
    0.034
    >>> round(risk_coverage_auc([0, 1, 1, 1], [0.9, 0.8, 0.7, 0.6]), 3)
    0.597
    """
    coverage, risk = risk_coverage_curve(
        y_true, y_proba, uncertainty=uncertainty, labels=labels, sample_weight=sample_weight
    )
    # From (c0, r0) to (c1, r1), risk(c) = s + (r0 - s) c0 / c, where s is the new rows' error rate.
    start, width = coverage[:-1], np.diff(coverage)
    rate = np.divide(np.diff(coverage * risk), width, out=risk[:-1].copy(), where=width > 0)
    return float(risk[-1] + ((risk[:-1] - rate) * start) @ np.log1p(width / start))


def _top_label(
    y_true: ArrayLike, y_proba: ArrayLike, labels: ArrayLike | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's largest probability, and whether its class is the true one."""
    truth = column_or_1d(y_true)
    proba = check_array(y_proba, ensure_2d=False, dtype=np.float64, input_name="y_proba")
    check_consistent_length(truth, proba)
    if proba.ndim == 1 or proba.shape[1] == 1:
        proba = np.column_stack([1 - proba, proba])
    if proba.min() < 0 or not np.allclose(proba.sum(axis=1), 1, atol=1e-3):
        raise ValueError("y_proba must hold probabilities from 0 to 1, whose rows sum to 1.")
    classes = np.unique(truth) if labels is None else column_or_1d(labels)
    if labels is None and len(classes) < proba.shape[1]:
        return proba.max(axis=1), proba.argmax(axis=1) == _true_columns(truth, proba)
    if len(classes) != proba.shape[1]:
        raise ValueError(
            f"y_proba is for {proba.shape[1]} classes, but the labels are {classes.tolist()}; "
            "pass the label of each column as `labels`."
        )
    unknown = np.unique(truth[~np.isin(truth, classes)])
    if len(unknown):
        raise ValueError(f"y_true holds {unknown.tolist()}, which `labels` does not list.")
    return proba.max(axis=1), classes[proba.argmax(axis=1)] == truth


def _true_columns(truth: np.ndarray, proba: np.ndarray) -> np.ndarray:
    """Find the column of each row's label when some classes are absent; a scorer is not told.

    Labels that number the columns are taken at their word. Otherwise the sorted labels get the
    ascending columns under which they are most likely.
    """
    classes, rank = np.unique(truth, return_inverse=True)
    n_columns = proba.shape[1]
    numbered = truth.dtype.kind in "biuf" and np.isin(classes, range(n_columns)).all()
    if numbered and (classes[0] == 0 or n_columns == 2):
        return truth.astype(int)
    scores = np.zeros((len(classes), n_columns))
    np.add.at(scores, rank, np.log(proba.clip(min=1e-15)))
    if numbered:  # They may count from 1, but that takes odds of 3 to 1 in each row.
        scores[np.arange(len(classes)), classes.astype(int)] += np.log(3) * np.bincount(rank)
    for before, row in pairwise(scores):
        row += np.r_[-np.inf, np.maximum.accumulate(before)[:-1]]
    columns = [n_columns]
    for row in scores[::-1]:
        columns.append(int(row[: columns[-1]].argmax()))
    return np.array(columns[:0:-1])[rank]
