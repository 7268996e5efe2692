"""How far the predictions move when a column is shuffled, draw by draw."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import check_random_state, check_scalar

from skbayesdisc._estimators.base import column_names
from skbayesdisc._estimators.parameters import central_levels
from skbayesdisc.inspection._rows import Rows, checked_table

_N_PARTNERS = 8  # Each draw is paired with so many others; all pairs would give the same quantile.


class Importance(NamedTuple):
    """How far each column moves the predictions, in probability or in the label's unit.

    Attributes
    ----------
    feature_names : ndarray of shape (n_features,)
        The columns' names, in the order of ``X``.
    average : ndarray of shape (n_features,)
        The root mean square of the change in the prediction when the column is shuffled.
    interval : ndarray of shape (n_features, 2)
        The ends of its credible interval. A lower end of zero means that the draws do not agree on
        what the column does, so the data have not shown that it matters.
    draws : ndarray of shape (n_draws, n_features)
        The same root mean square for each of the equally likely draws.
    """

    feature_names: np.ndarray
    average: np.ndarray
    interval: np.ndarray
    draws: np.ndarray


def importance(
    estimator: Any,
    X: ArrayLike,
    *,
    coverage: float = 0.9,
    n_samples: int = 1000,
    random_state: int | np.random.RandomState | None = 0,
) -> Importance:
    r"""Find how far each column moves the predictions, with a credible interval.

    Each row takes one column's cell from another row. That changes draw :math:`s`'s predictions
    by :math:`d_s`, and the model's by their mean :math:`\bar d`. The importance is the root mean
    square :math:`\|\bar d\|`. The squares are summed over the classes and halved, so that with
    two classes it is the change in either's probability.

    The interval's upper end is a quantile of :math:`\|d_s\|`. Doubt alone makes that positive, so
    the lower end counts only what two draws agree on: it is a quantile of
    :math:`\langle d_s, d_t \rangle / \|\bar d\|`. At the default ``coverage`` it is zero if 5% of
    the pairs of draws move the predictions in opposite directions.

    Parameters
    ----------
    estimator : estimator
        Any of this package's estimators, fitted.
    X : array-like or DataFrame of shape (n_rows, n_features)
        Typical rows. The training rows will do, since no labels are used.
    coverage : float, default=0.9
        The posterior probability of each interval.
    n_samples : int, default=1000
        The most pairs of rows. Each costs one row's prediction for each column.
    random_state : int, RandomState or None, default=0
        The source of the pairs.

    Returns
    -------
    Importance
        A named tuple of ``feature_names``, ``average``, ``interval`` and ``draws``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skbayesdisc import LieGroupBayesRegressor
    >>> from skbayesdisc.inspection import importance
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = importance(LieGroupBayesRegressor(random_state=0).fit(X[:200], y[:200]), X)
    >>> sorted(result.feature_names[result.average.argsort()[-2:]])
    ['bmi', 's5']
    """
    table, levels = checked_table(estimator, X), central_levels(coverage)
    check_scalar(n_samples, "n_samples", Integral, min_val=1)
    if len(table) < 2:
        raise ValueError("X has 1 row, but a column can be shuffled only among 2 or more.")
    posterior, (own, other) = estimator.posterior_, _pairs(len(table), n_samples, random_state)
    needed, places = np.unique(np.r_[own, other], return_inverse=True)
    rows, donors = map(Rows.read(posterior, table[needed]).take, np.split(places, 2))

    weights, draws = posterior.draw_weights, posterior.resampled()
    turns = np.linspace(0, len(draws), _N_PARTNERS + 2)[1:-1].round().astype(int)
    partners = [np.roll(draws, turn) for turn in (0, *turns)]  # The first is the draw itself.
    used = np.flatnonzero(estimator.column_kinds_ != "ignored").tolist()
    squares = np.zeros(table.n_columns)
    products = np.zeros((len(partners), len(draws), table.n_columns))
    for batch in rows.batches():
        some, others = rows.take(batch), donors.take(batch)
        before = some.predictions([{}])
        for column in used:
            after = some.predictions([{column: others.fields(column)}])
            d = (after - before).reshape(len(draws), -1)
            squares[column] += np.square(weights @ d).sum()
            products[..., column] += [np.einsum("si,si->s", d[draws], d[t]) for t in partners]

    n_terms = len(own) * (2 if is_classifier(estimator) else 1)
    average, sizes = np.sqrt(squares / n_terms), np.sqrt(products[0] / n_terms)
    agreed = np.quantile(products[1:] / n_terms, levels[0], axis=(0, 1)).clip(min=0)
    lower = np.minimum(agreed / np.where(average > 0, average, 1), average)
    upper = np.maximum(np.quantile(sizes, levels[1], axis=0, method="weibull"), average)
    names = np.array(column_names(estimator), object)
    return Importance(names, average, np.column_stack([lower, upper]), sizes)


def _pairs(n_rows: int, n_samples: int, random_state: Any) -> tuple[np.ndarray, ...]:
    """Give rows, and the other rows whose cells they take: every pair, if there are so few."""
    if n_rows * (n_rows - 1) <= n_samples:
        return np.nonzero(~np.eye(n_rows, dtype=bool))
    random = check_random_state(random_state)
    own = np.resize(random.permutation(n_rows), n_samples)
    return own, (own + random.randint(1, n_rows, n_samples)) % n_rows
