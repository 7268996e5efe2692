"""Pictures of fitted models, in scikit-learn's Display convention. They need matplotlib.

For reliability diagrams, use :class:`sklearn.calibration.CalibrationDisplay`.
"""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array, check_scalar
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._predictive import Uncertainty
from skbayesdisc.metrics import risk_coverage_auc, risk_coverage_curve

if TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes

__all__ = ["CodebookDisplay", "FilterDisplay", "RiskCoverageDisplay", "UncertaintyDisplay"]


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
        Their classes, which colour them.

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
    ) -> None:
        self.xx0 = xx0
        self.xx1 = xx1
        self.uncertainty = uncertainty
        self.feature_names = feature_names
        self.points = points
        self.labels = labels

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
            Their classes.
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
        points = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan")
        if points.shape[1] != 2:
            raise ValueError(f"A map needs exactly 2 features; X has {points.shape[1]}.")
        low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
        reach = margin * (high - low)
        xx0, xx1 = np.meshgrid(*np.linspace(low - reach, high + reach, grid_resolution).T)
        grid, names = np.column_stack([xx0.ravel(), xx1.ravel()]), ["x0", "x1"]
        if hasattr(X, "columns"):
            names = list(X.columns)
            grid = type(X)(dict(zip(names, grid.T, strict=True)))
        maps = (values.reshape(xx0.shape) for values in estimator.predict_uncertainty(grid))
        return cls(
            xx0=xx0,
            xx1=xx1,
            uncertainty=Uncertainty(*maps),
            feature_names=names,
            points=points,
            labels=None if y is None else np.asarray(y),
        ).plot(ax=ax)

    def plot(self, *, ax: Sequence[Axes] | None = None) -> Self:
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
        self.ax_ = _new_axes(ncols=2, figsize=(10, 4)) if ax is None else ax
        if np.shape(np.array(self.ax_, object)) != (2,):
            raise ValueError(f"ax must be a pair of Axes; got {ax!r}.")
        self.figure_ = self.ax_[0].figure
        colours: Any = "black"
        if self.labels is not None:
            colours = [f"C{i}" for i in np.unique(self.labels, return_inverse=True)[1]]
        panels = {
            "Epistemic: lack of data": self.uncertainty.epistemic,
            "Aleatoric: noise in the labels": self.uncertainty.aleatoric,
        }
        self.surfaces_ = []
        for axes, (title, values) in zip(self.ax_, panels.items(), strict=True):
            self.surfaces_.append(axes.contourf(self.xx0, self.xx1, values, 12, cmap="Purples"))
            self.figure_.colorbar(self.surfaces_[-1], ax=axes, label="nats")
            if self.points is not None:
                x0, x1 = self.points.T
                axes.scatter(x0, x1, c=colours, s=18, edgecolors="white", linewidths=0.5)
            axes.set(title=title, xlabel=self.feature_names[0], ylabel=self.feature_names[1])
        return self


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

    def plot(self, *, ax: Axes | None = None, **kwargs: Any) -> Self:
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
        self.ax_ = _new_axes() if ax is None else ax
        self.figure_ = self.ax_.figure
        area = None if self.auc is None else f"area {self.auc:.3g}"
        kwargs.setdefault("label", ", ".join(filter(None, [self.name, area])))
        self.line_ = self.ax_.plot(self.coverage, self.risk, **kwargs)[0]
        self.ax_.set(xlabel="Share of rows kept", ylabel="Error rate among them", xlim=(0, 1))
        if kwargs["label"]:
            self.ax_.legend(loc="upper left")
        return self


class CodebookDisplay:
    """The values that a parameter may take: their prior probability, and a model's use of them.

    Parameters
    ----------
    values : ndarray of shape (n_codes,)
        The codebook, in units of the prior's scale.
    prior : ndarray of shape (n_codes,)
        Each value's prior probability.
    usage : ndarray of shape (n_codes,)
        The share of the discrete network's parameters that take each value.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    bars_ : matplotlib LineCollection
    markers_ : matplotlib Line2D

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbayesdisc import DiscretizedPosteriorMLPClassifier
    >>> from skbayesdisc.plotting import CodebookDisplay
    >>> model = DiscretizedPosteriorMLPClassifier(n_bisections=2, random_state=0)
    >>> display = CodebookDisplay.from_estimator(model.fit(*load_iris(return_X_y=True)))
    >>> display.usage.shape
    (7,)
    """

    def __init__(self, *, values: np.ndarray, prior: np.ndarray, usage: np.ndarray) -> None:
        self.values = values
        self.prior = prior
        self.usage = usage

    @classmethod
    def from_estimator(cls, estimator: Any, *, ax: Axes | None = None) -> Self:
        """Draw the codebook of a model, with the use that its ``code_`` makes of it.

        Parameters
        ----------
        estimator : DiscretizedPosteriorMLPClassifier
            A fitted model, or an ensemble of them, whose members are pooled.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.

        Returns
        -------
        CodebookDisplay
            The drawn display.
        """
        members = _members(estimator)
        if not hasattr(members[0], "codebook_"):
            raise TypeError(f"A {type(members[0]).__name__} has no codebook.")
        codebook = members[0].codebook_
        codes = np.concatenate([member.code_ for member in members])
        usage = np.bincount(codes, minlength=len(codebook["values"])) / len(codes)
        prior = np.exp(-codebook["lengths"])
        return cls(values=codebook["values"], prior=prior, usage=usage).plot(ax=ax)

    def plot(self, *, ax: Axes | None = None) -> Self:
        """Draw the codebook.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.

        Returns
        -------
        CodebookDisplay
            The display itself.
        """
        self.ax_ = _new_axes() if ax is None else ax
        self.figure_ = self.ax_.figure
        self.bars_ = self.ax_.vlines(self.values, 0, self.usage, linewidth=4, label="Used")
        self.markers_ = self.ax_.plot(self.values, self.prior, "C1o", ms=4, label="Prior")[0]
        self.ax_.set(xlabel="Value, in prior scales", ylabel="Share of parameters", ylim=(0, None))
        self.ax_.legend()
        return self


class FilterDisplay:
    """The first layer's weights as images, one for each hidden unit.

    Red is positive and blue negative; each filter is scaled by its own largest weight.

    Parameters
    ----------
    filters : ndarray of shape (n_filters, height, width)
        The weights.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    image_ : matplotlib AxesImage

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skbayesdisc import LieGroupBayesClassifier
    >>> from skbayesdisc.plotting import FilterDisplay
    >>> X, y = load_digits(return_X_y=True)
    >>> model = LieGroupBayesClassifier((16,), preprocessing=None, random_state=0)
    >>> FilterDisplay.from_estimator(model.fit(X[:200] / 16, y[:200])).filters.shape
    (16, 8, 8)
    """

    def __init__(self, *, filters: np.ndarray) -> None:
        self.filters = filters

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        *,
        image_shape: tuple[int, int] | None = None,
        n_filters: int = 36,
        ax: Axes | None = None,
    ) -> Self:
        """Draw the filters of largest norm, averaged over the posterior draws.

        Parameters
        ----------
        estimator : DiscretizedPosteriorMLPClassifier or LieGroupBayesClassifier
            A model fitted on images with ``preprocessing=None``. Of an ensemble, the first member
            is shown.
        image_shape : pair of int, default=None
            The images' height and width; None means a square.
        n_filters : int, default=36
            The most filters to show.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.

        Returns
        -------
        FilterDisplay
            The drawn display.
        """
        check_scalar(n_filters, "n_filters", Integral, min_val=1)
        member = _members(estimator)[0]
        if member.preprocessing is not None:
            raise ValueError("Filters are images only in a model fitted with preprocessing=None.")
        weights = member.coef_draws_[0].mean(axis=0).T
        n_pixels = weights.shape[1]
        shape = (math.isqrt(n_pixels),) * 2 if image_shape is None else image_shape
        if len(shape) != 2 or math.prod(shape) != n_pixels:
            raise ValueError(f"{n_pixels} features are no image of shape {shape}; set image_shape.")
        largest = np.argsort(-np.linalg.norm(weights, axis=1))[:n_filters]
        return cls(filters=weights[largest].reshape(-1, *shape)).plot(ax=ax)

    def plot(self, *, ax: Axes | None = None) -> Self:
        """Draw the filters as one mosaic.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.

        Returns
        -------
        FilterDisplay
            The display itself.
        """
        self.ax_ = _new_axes(figsize=(5, 5)) if ax is None else ax
        self.figure_ = self.ax_.figure
        count, height, width = self.filters.shape
        n_columns = math.ceil(math.sqrt(count))
        tiles = np.full((count + -count % n_columns, height + 1, width + 1), np.nan)
        peaks = abs(self.filters).max(axis=(1, 2), keepdims=True)
        tiles[:count, :-1, :-1] = self.filters / np.where(peaks > 0, peaks, 1)
        rows = tiles.reshape(-1, n_columns, height + 1, width + 1).swapaxes(1, 2)
        mosaic = rows.reshape(-1, n_columns * (width + 1))[:-1, :-1]
        self.image_ = self.ax_.imshow(mosaic, "RdBu_r", vmin=-1, vmax=1, interpolation="nearest")
        self.ax_.set(xticks=[], yticks=[], facecolor="0.25")
        return self


def _new_axes(**options: Any) -> Any:
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained", **options)[1]


def _members(estimator: Any) -> list[Any]:
    check_is_fitted(estimator)
    return getattr(estimator, "estimators_", [estimator])
