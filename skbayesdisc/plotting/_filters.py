"""What the first layer of a network trained on images has learned to see."""

from __future__ import annotations

import math
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import check_scalar

from skbayesdisc.plotting._common import members_of, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        member = members_of(estimator)[0]
        if member.preprocessing is not None:
            raise ValueError("Filters are images only in a model fitted with preprocessing=None.")
        weights = member.coef_draws_[0].mean(axis=0).T
        n_pixels = weights.shape[1]
        shape = (math.isqrt(n_pixels),) * 2 if image_shape is None else image_shape
        if len(shape) != 2 or math.prod(shape) != n_pixels:
            raise ValueError(f"{n_pixels} features are no image of shape {shape}; set image_shape.")
        largest = np.argsort(-np.linalg.norm(weights, axis=1))[:n_filters]
        return cls(filters=weights[largest].reshape(-1, *shape)).plot(ax=ax)

    def plot(self, ax: Axes | None = None) -> Self:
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
        self.ax_ = new_axes(figsize=(5, 5)) if ax is None else ax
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
