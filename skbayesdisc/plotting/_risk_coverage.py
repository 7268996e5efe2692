"""How the error rate falls as a classifier abstains on more rows."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skbayesdisc.metrics import risk_coverage_auc, risk_coverage_curve
from skbayesdisc.plotting._common import legend_label, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RiskCoverageDisplay:
    """The error rate among the most certain rows, against the share of rows kept.

    Parameters
    ----------
    coverage, risk : ndarray of shape (n_thresholds,)
        The curve, as from :func:`~skbayesdisc.metrics.risk_coverage_curve`.
    auc : float, default=None
        The area under it, for the legend.
    name : str, default=None
        The curve's name in the legend.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    line_ : matplotlib Line2D

    Examples
    --------
    >>> from skbayesdisc.plotting import RiskCoverageDisplay
    >>> display = RiskCoverageDisplay.from_predictions([1, 1, 1, 0], [0.9, 0.8, 0.7, 0.6])
    >>> display.risk
    array([0.  , 0.  , 0.  , 0.25])
    """

    def __init__(
        self,
        *,
        coverage: np.ndarray,
        risk: np.ndarray,
        auc: float | None = None,
        name: str | None = None,
    ) -> None:
        self.coverage = coverage
        self.risk = risk
        self.auc = auc
        self.name = name

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        y: ArrayLike,
        *,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the curve of a classifier, ranking rows by their largest probability.

        Parameters
        ----------
        estimator : estimator
            Any fitted classifier or pipeline with ``predict_proba``.
        X : array-like or DataFrame of shape (n_samples, n_features)
            Held-out rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.
        name : str, default=None
            The curve's name; None means that of the estimator's class.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        **kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        RiskCoverageDisplay
            The drawn display.
        """
        return cls.from_predictions(
            y,
            estimator.predict_proba(X),
            labels=estimator.classes_,
            sample_weight=sample_weight,
            name=type(estimator).__name__ if name is None else name,
            ax=ax,
            **kwargs,
        )

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: ArrayLike,
        *,
        uncertainty: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: Axes | None = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the curve of given probabilities.

        Parameters
        ----------
        y_true, y_proba, uncertainty, labels, sample_weight : array-like
            As for :func:`~skbayesdisc.metrics.risk_coverage_curve`.
        name : str, default=None
            The curve's name.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        **kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        RiskCoverageDisplay
            The drawn display.
        """
        options = {"uncertainty": uncertainty, "labels": labels, "sample_weight": sample_weight}
        coverage, risk = risk_coverage_curve(y_true, y_proba, **options)
        auc = risk_coverage_auc(y_true, y_proba, **options)
        return cls(coverage=coverage, risk=risk, auc=auc, name=name).plot(ax=ax, **kwargs)

    def plot(self, ax: Axes | None = None, **kwargs: Any) -> Self:
        """Draw the curve.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        **kwargs : dict
            Passed to matplotlib's ``plot``.

        Returns
        -------
        RiskCoverageDisplay
            The display itself.
        """
        self.ax_ = new_axes() if ax is None else ax
        self.figure_ = self.ax_.figure
        area = None if self.auc is None else f"area {self.auc:.3g}"
        kwargs.setdefault("label", legend_label(", ".join(filter(None, [self.name, area]))))
        self.line_ = self.ax_.plot(self.coverage, self.risk, **kwargs)[0]
        self.ax_.set(xlabel="Share of rows kept", ylabel="Error rate among them", xlim=(0, 1))
        if kwargs["label"]:
            self.ax_.legend(loc="upper left")
        return self
