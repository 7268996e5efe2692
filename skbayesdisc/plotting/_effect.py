"""How the prediction moves with one column, with a credible band."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skbayesdisc._tables.cells import is_missing
from skbayesdisc.inspection import Effect, effect
from skbayesdisc.plotting._common import AS_TEXT, legend_label, new_axes, short

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GAP = "(missing)"
_FEW = 4  # So few numbers, such as a flag's 0 and 1, are drawn as levels: no line joins them.
_MOST_CLASSES = 10  # As many as matplotlib has colours.
_LETTERS_ACROSS = 40  # Longer rows of labels are slanted, so as not to collide.


class EffectDisplay:
    """A curve with its band or, for levels, points with their intervals.

    The effect of a gap stands apart, on the right.

    Parameters
    ----------
    effect : Effect
        The result of :func:`~skbayesdisc.inspection.effect`.
    classes : ndarray of shape (n_classes,), default=None
        A classifier's ``classes_``; None numbers them.

    Attributes
    ----------
    ax_ : matplotlib Axes
    figure_ : matplotlib Figure
    lines_ : list of matplotlib Line2D
        The averages, one for each class that is drawn.
    bands_ : list of matplotlib Collection
        Their bands or intervals.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbayesdisc import LieGroupBayesClassifier
    >>> from skbayesdisc.plotting import EffectDisplay
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = LieGroupBayesClassifier(random_state=0).fit(X, y)
    >>> len(EffectDisplay.from_estimator(model, X, "petal width (cm)").lines_)
    3
    """

    def __init__(self, effect: Effect, *, classes: ArrayLike | None = None) -> None:
        self.effect = effect
        self.classes = classes

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: ArrayLike,
        column: str | int,
        *,
        target: Any = None,
        ax: Axes | None = None,
        **options: Any,
    ) -> Self:
        """Find and draw a column's effect.

        Parameters
        ----------
        estimator : estimator
            Any of this package's estimators, fitted.
        X : array-like or DataFrame of shape (n_samples, n_features)
            The rows to average over, such as the training rows.
        column : str or int
            The column's name or position.
        target : label, default=None
            The class to draw. None means the second of two classes; of more, the ten whose
            probabilities move most.
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        **options : dict
            Passed to :func:`~skbayesdisc.inspection.effect`, such as ``values`` or ``coverage``.

        Returns
        -------
        EffectDisplay
            The drawn display.
        """
        result = effect(estimator, X, column, **options)
        return cls(result, classes=getattr(estimator, "classes_", None)).plot(ax, target=target)

    def plot(self, ax: Axes | None = None, *, target: Any = None) -> Self:
        """Draw the effect.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw; None makes a figure.
        target : label, default=None
            The class to draw, as in `from_estimator`.

        Returns
        -------
        EffectDisplay
            The display itself.
        """
        title, curves = self._curves(target)
        self.ax_ = new_axes() if ax is None else ax
        self.figure_ = self.ax_.figure
        self.lines_: list[Any] = []
        self.bands_: list[Any] = []
        values = self.effect.grid_values
        is_scale = values.dtype.kind == "M" or (values.dtype.kind == "f" and len(values) > _FEW)
        (self._draw_curves if is_scale else self._draw_levels)(curves)
        self.ax_.set_xlabel(short(self.effect.feature_name), **AS_TEXT)
        self.ax_.set_ylabel(title, **AS_TEXT)
        if len(curves) > 1:
            self.ax_.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False)
        return self

    def _curves(self, target: Any) -> tuple[str, dict[str, np.ndarray]]:
        """Give the axis's title and, by label, the averages and the two ends (3, values)."""
        average, interval = self.effect.average, self.effect.interval
        curves = np.concatenate([average[..., None], interval], axis=-1).T
        if average.ndim == 1:
            if target is not None:
                raise ValueError(f"A regressor has no classes; got target={target!r}.")
            return "Predicted mean", {"": curves}
        classes = np.arange(average.shape[1]) if self.classes is None else np.asarray(self.classes)
        labels = classes.tolist()
        if target is None and len(labels) != 2:
            moving = np.argsort(-np.ptp(average, axis=0), kind="stable")[:_MOST_CLASSES]
            return "Probability", {legend_label(labels[i]): curves[:, i] for i in sorted(moving)}
        target = labels[1] if target is None else target
        if target not in labels:
            raise ValueError(f"target must be one of the classes {labels}; got {target!r}.")
        return f"Probability of {short(target)}", {"": curves[:, labels.index(target)]}

    def _draw_levels(self, curves: dict[str, np.ndarray]) -> None:
        places = np.arange(len(self.effect.grid_values))
        for (label, curve), offset in zip(curves.items(), _offsets(len(curves)), strict=True):
            [line] = self.ax_.plot(places + offset, curve[0], "o", label=label)
            self.lines_.append(line)
            bars = self.ax_.vlines(places + offset, curve[1], curve[2], color=line.get_color())
            self.bands_.append(bars)
        names = [_level_name(value) for value in self.effect.grid_values]
        is_long = len(names) * max(map(len, names)) > _LETTERS_ACROSS
        slant = {"rotation": 45 if len(names) <= 20 else 90, "rotation_mode": "anchor"}
        style = AS_TEXT | slant | {"ha": "right", "va": "center"} if is_long else AS_TEXT
        self.ax_.set_xticks(places, names, **style)
        self.ax_.set_xlim(-0.5, len(places) - 0.5)

    def _draw_curves(self, curves: dict[str, np.ndarray]) -> None:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        values = self.effect.grid_values
        gaps = np.flatnonzero(np.isnan(values))
        order = np.argsort(values)[: len(values) - len(gaps)]
        for label, curve in curves.items():
            [line] = self.ax_.plot(values[order], curve[0, order], label=label)
            style: dict[str, Any] = {"color": line.get_color(), "alpha": 0.25, "linewidth": 0}
            self.lines_.append(line)
            self.bands_.append(self.ax_.fill_between(values[order], *curve[1:, order], **style))
        if values.dtype.kind == "M":
            locator = AutoDateLocator(minticks=3, maxticks=8)  # More collide in a small panel.
            self.ax_.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        self.ax_.margins(x=0)
        if len(gaps):
            self._draw_gap([curve[:, gaps[0]] for curve in curves.values()])

    def _draw_gap(self, points: list[np.ndarray]) -> None:
        """Draw each class's average and two ends in a narrow panel beside the curves."""
        panel = self.ax_.inset_axes((1.02, 0, 0.12, 1), sharey=self.ax_)
        for line, point, offset in zip(self.lines_, points, _offsets(len(points)), strict=True):
            panel.plot(offset, point[0], "o", color=line.get_color())
            panel.vlines(offset, point[1], point[2], color=line.get_color())
        panel.set(xlim=(-0.5, 0.5), xticks=[0], xticklabels=[_GAP])
        panel.tick_params(left=False, labelleft=False, bottom=False, labelbottom=False)
        panel.tick_params(labeltop=True)  # Below, it would run into the last value's label.


def _offsets(n_classes: int) -> np.ndarray:
    """Set the classes' points side by side, about a level's place."""
    return np.linspace(-0.3, 0.3, n_classes + 2)[1:-1]


def _level_name(value: Any) -> str:
    if is_missing(value):
        return _GAP
    return f"{value:.12g}" if isinstance(value, float) else short(value)
