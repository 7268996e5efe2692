"""Which columns move the predictions, with error bars."""

from __future__ import annotations

from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import check_scalar

from skbayesdisc.inspection import Importance, importance
from skbayesdisc.plotting._common import AS_TEXT, new_axes, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ImportanceDisplay:
    """The columns' importances with their intervals, the largest on top.

    A column whose interval reaches zero is grey.

    Parameters
    ----------
    importance : Importance
        The result of :func:`~skbayesdisc.inspection.importance`.
    quantity : str, default="prediction"
        What moves, for the axis's label.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    bars_ : matplotlib LineCollection
    markers_ : matplotlib PathCollection

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbayesdisc import LieGroupBayesClassifier
    >>> from skbayesdisc.plotting import ImportanceDisplay
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = LieGroupBayesClassifier(random_state=0).fit(X, y)
    >>> ImportanceDisplay.from_estimator(model, X).importance.interval.shape
    (4, 2)
    """

    def __init__(self, importance: Importance, *, quantity: str = "prediction") -> None:
        self.importance = importance
        self.quantity = quantity

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        *,
        max_features: int = 20,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Find and draw the importances.

        Parameters
        ----------
        estimator : estimator
            Any of this package's estimators, fitted.
        X : array-like or DataFrame of shape (n_samples, n_features)
            Typical rows, such as the training rows.
        max_features : int, default=20
            The most columns to show.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        **options : dict
            Passed to :func:`~skbayesdisc.inspection.importance`, such as ``coverage``.

        Returns
        -------
        ImportanceDisplay
            The drawn display.
        """
        result = importance(estimator, X, **options)
        quantity = "probability" if is_classifier(estimator) else "predicted mean"
        return cls(result, quantity=quantity).plot(ax, max_features=max_features)

    def plot(self, ax: Axes | None = None, *, max_features: int = 20) -> Self:
        """Draw the importances.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        max_features : int, default=20
            The most columns to show.

        Returns
        -------
        ImportanceDisplay
            The display itself.
        """
        check_scalar(max_features, "max_features", Integral, min_val=1)
        names, average, interval, _ = self.importance
        shown = np.argsort(-average, kind="stable")[:max_features]
        places, (lower, upper) = np.arange(len(shown)), interval[shown].T
        self.ax_ = new_axes(figsize=(7, 1.2 + 0.28 * len(shown))) if ax is None else ax
        self.figure_ = self.ax_.figure
        colours = ["C0" if end > 0 else "0.6" for end in lower]
        self.bars_ = self.ax_.hlines(places, lower, upper, colours, linewidth=2)
        self.markers_ = self.ax_.scatter(average[shown], places, c=colours, zorder=3, clip_on=False)
        self.ax_.set_yticks(places, list(map(short, names[shown])), **AS_TEXT)
        self.ax_.set_xlabel(f"Change in {self.quantity} when shuffled", **AS_TEXT)
        self.ax_.set(xlim=(0, None), ylim=(len(shown) - 0.5, -0.5))
        if len(shown) < len(names):
            self.ax_.set_ylabel(f"The first {len(shown)} of {len(names)} columns")
        return self
