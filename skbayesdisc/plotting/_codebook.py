"""The report's Figure 1, with the use that a fitted model makes of each value."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np

from skbayesdisc.plotting._common import members_of, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        members = members_of(estimator)
        if not hasattr(members[0], "codebook_"):
            raise TypeError(
                f"This {type(members[0]).__name__} has no codebook. The discretized estimators "
                "have one, unless they were saved with predict_only=True."
            )
        codebook = members[0].codebook_
        codes = np.concatenate([member.code_ for member in members])
        usage = np.bincount(codes, minlength=len(codebook["values"])) / len(codes)
        prior = np.exp(-codebook["lengths"])
        return cls(values=codebook["values"], prior=prior, usage=usage).plot(ax=ax)

    def plot(self, ax: Axes | None = None) -> Self:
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
        self.ax_ = new_axes() if ax is None else ax
        self.figure_ = self.ax_.figure
        self.bars_ = self.ax_.vlines(self.values, 0, self.usage, linewidth=4, label="Used")
        self.markers_ = self.ax_.plot(self.values, self.prior, "C1o", ms=4, label="Prior")[0]
        self.ax_.set(xlabel="Value, in prior scales", ylabel="Share of parameters", ylim=(0, None))
        self.ax_.legend()
        return self
