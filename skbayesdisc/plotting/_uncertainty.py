"""Where in a plane of two features a model is unsure, and why."""

from __future__ import annotations

from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.utils import check_consistent_length, check_scalar, column_or_1d

from skbayesdisc._estimators.base import column_names
from skbayesdisc._predictive.uncertainty import Uncertainty
from skbayesdisc.inspection._rows import checked_table
from skbayesdisc.plotting._common import AS_TEXT, legend_label, new_axes, short

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes


class UncertaintyDisplay:
    """Maps of epistemic and aleatoric uncertainty over two features, side by side.

    Parameters
    ----------
    xx0, xx1 : ndarray of shape (grid_resolution, grid_resolution)
        The grid, as from :func:`numpy.meshgrid`.
    uncertainty : Uncertainty
        Its values, each with the shape of the grid.
    feature_names : pair of str, default=("x0", "x1")
        The axes' labels.
    points : ndarray of shape (n_samples, 2), default=None
        Rows to draw on the maps.
    labels : ndarray of shape (n_samples,), default=None
        Their classes or numeric labels, which colour them.
    regression : bool, default=False
        Whether the uncertainties are variances, not nats, and the labels are numbers.

    Attributes
    ----------
    ax_ : pair of matplotlib Axes
    figure_ : matplotlib Figure
    surfaces_ : list of matplotlib QuadContourSet

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from skbayesdisc import DiscretizedPosteriorMLPClassifier
    >>> from skbayesdisc.plotting import UncertaintyDisplay
    >>> X, y = make_moons(60, noise=0.2, random_state=0)
    >>> model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(X, y)
    >>> display = UncertaintyDisplay.from_estimator(model, X, y, grid_resolution=30)
    """

    def __init__(
        self,
        *,
        xx0: np.ndarray,
        xx1: np.ndarray,
        uncertainty: Uncertainty,
        feature_names: Sequence[str] = ("x0", "x1"),
        points: np.ndarray | None = None,
        labels: np.ndarray | None = None,
        regression: bool = False,
    ) -> None:
        self.xx0 = xx0
        self.xx1 = xx1
        self.uncertainty = uncertainty
        self.feature_names = feature_names
        self.points = points
        self.labels = labels
        self.regression = regression

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike | None = None,
        *,
        grid_resolution: int = 100,
        margin: float = 0.5,
        ax: Sequence[Axes] | None = None,
    ) -> Self:
        """Map a model's uncertainty around some rows.

        Parameters
        ----------
        estimator : estimator
            Any of this package's estimators, fitted on two numeric features.
        X : array-like or DataFrame of shape (n_samples, 2)
            The rows to draw, which also set the maps' extent.
        y : array-like of shape (n_samples,), default=None
            Their labels.
        grid_resolution : int, default=100
            The number of grid points along each axis.
        margin : float, default=0.5
            How far the maps reach beyond the rows, as a share of their range.
        ax : pair of matplotlib Axes, default=None
            Where to draw; None makes a figure.

        Returns
        -------
        UncertaintyDisplay
            The drawn display.
        """
        check_scalar(grid_resolution, "grid_resolution", Integral, min_val=2)
        check_scalar(margin, "margin", Real, min_val=0)
        if (n_columns := getattr(estimator, "n_features_in_", 2)) != 2:
            raise ValueError(
                f"A map needs exactly 2 features; the model has {n_columns}. Fit a model on two "
                "columns, or draw one column's effect with EffectDisplay."
            )
        table, names = checked_table(estimator, X), column_names(estimator)
        for column, kind in enumerate(estimator.column_kinds_):
            if kind != "number":
                raise ValueError(
                    f"{table.describe(column)} is read as {kind!r}; a map needs numbers."
                )
        points = estimator.posterior_.schemas[0].read(table)[:, :2]
        if y is not None:
            check_consistent_length(points, y := column_or_1d(y))
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        reach = margin * (high - low)
        xx0, xx1 = np.meshgrid(*np.linspace(low - reach, high + reach, grid_resolution).T)
        grid: Any = np.column_stack([xx0.ravel(), xx1.ravel()])
        if hasattr(estimator, "feature_names_in_"):
            grid = dict(zip(names, grid.T, strict=True))
        maps = (values.reshape(xx0.shape) for values in estimator.predict_uncertainty(grid))
        return cls(
            xx0=xx0,
            xx1=xx1,
            uncertainty=Uncertainty(*maps),
            feature_names=names,
            points=points,
            labels=None if y is None else np.asarray(y),
            regression=is_regressor(estimator),
        ).plot(ax=ax)

    def plot(self, ax: Sequence[Axes] | None = None) -> Self:
        """Draw the maps.

        Parameters
        ----------
        ax : pair of matplotlib Axes, default=None
            Where to draw; None makes a figure.

        Returns
        -------
        UncertaintyDisplay
            The display itself.
        """
        self.ax_ = new_axes(ncols=2, figsize=(10, 4)) if ax is None else ax
        if np.shape(np.array(self.ax_, object)) != (2,):
            raise ValueError(f"ax must be a pair of Axes; got {ax!r}.")
        self.figure_ = self.ax_[0].figure
        panels = {
            "Epistemic: lack of data": self.uncertainty.epistemic,
            "Aleatoric: noise in the labels": self.uncertainty.aleatoric,
        }
        self.surfaces_ = []
        for axes, (title, values) in zip(self.ax_, panels.items(), strict=True):
            self.surfaces_.append(axes.contourf(self.xx0, self.xx1, values, 12, cmap="Purples"))
            unit = "variance" if self.regression else "nats"
            self.figure_.colorbar(self.surfaces_[-1], ax=axes, label=unit)
            axes.set_title(title)
            axes.set_xlabel(short(self.feature_names[0]), **AS_TEXT)
            axes.set_ylabel(short(self.feature_names[1]), **AS_TEXT)
            if self.points is not None:
                self._scatter(axes, self.points)
        if self.points is not None and self.labels is not None:
            self._name_colours(self.ax_[0])
        return self

    def _scatter(self, axes: Axes, points: np.ndarray) -> None:
        style: dict[str, Any] = {"s": 18, "edgecolors": "white", "linewidths": 0.5}
        x0, x1 = points.T
        if self.labels is None:
            axes.scatter(x0, x1, c="black", **style)
        elif self.regression:
            axes.scatter(x0, x1, c=self.labels, cmap="autumn_r", **style)
        else:
            for i, label in enumerate(np.unique(self.labels)):
                own = self.labels == label
                axes.scatter(x0[own], x1[own], c=f"C{i}", label=legend_label(label), **style)

    def _name_colours(self, axes: Axes) -> None:
        if self.regression:
            dots: Any = axes.collections[-1]
            axes.legend(*dots.legend_elements(num=4), title="Label", loc="upper right")
        else:
            axes.legend(title="Class", loc="upper right")
