"""An increasing, piecewise linear map h of the label, whose shape is inferred."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from skbayesdisc._model.support import Support
from skbayesdisc._records import Record

N_SHAPES = 11  # A step toward the normal scores, and ten waves.
_N_KNOTS = 15  # Evenly spaced in normal scores, so that the tails get their share.
_FARTHEST = 5  # From the normal scores' log slope, so that no segment's share is lost in float32.
_WAVE = 0.5  # Wave k has this size over k: together, a random walk of 0.3 a knot in the log slope.


@dataclass(frozen=True, eq=False)
class Warp(Record, kind="warp"):
    """h(y) = sum over the segments j between ``knots`` of share_j (ramp_j(y) - mean_j) / spread_j.

    Ramp j rises from 0 to 1 across segment j. Below the first knot it goes on falling at the rate
    ``tails[0, j]``, and above the last it rises at ``tails[1, j]``. For standard normal parameters
    e, the shares are softmax(``logits`` + e ``shapes``). They sum to 1, and so h has mean 0 and a
    spread of about 1 over the training labels, whatever its shape.
    """

    knots: np.ndarray  # (segments + 1,)
    tails: np.ndarray  # (2, segments)
    means: np.ndarray
    spreads: np.ndarray
    logits: np.ndarray
    shapes: np.ndarray  # (N_SHAPES, segments)

    def __post_init__(self) -> None:
        n_segments = len(self.knots) - 1
        self.require_shape((n_segments,), "means", "spreads", "logits")
        self.require_shape((2, n_segments), "tails")
        self.require_shape((N_SHAPES, n_segments), "shapes")
        self.require((np.diff(self.knots) > 0).all() and (self.spreads > 0).all(), "to rise")

    @classmethod
    def fit(cls, values: np.ndarray, weights: np.ndarray, support: Support) -> Warp:
        """Centre the prior between a line and the normal scores of ascending ``values``."""
        if len(values) == 1:
            values, weights = values + np.array([-1, 1]) * max(abs(values[0]), 1), np.ones(2)
        shares = weights / weights.sum()
        levels = (shares.cumsum() - shares / 2).clip(1e-9, 1 - 1e-9)
        scores = ndtri(levels)
        at = np.searchsorted(shares.cumsum(), ndtr(np.linspace(scores[0], scores[-1], _N_KNOTS)))
        inner = values[at.clip(max=len(values) - 1)]
        ends = values[[0, -1]]
        knots = np.unique(np.r_[ends, inner[~support.locate(inner)[1]], support.cells.ravel()])
        knots = knots[(ends[0] <= knots) & (knots <= ends[1])]

        ramps = _ramps(knots, values)
        means = shares @ ramps
        spreads = (shares * scores) @ (ramps - means) / (shares @ scores**2) ** 0.5
        # A knot lies on a value or in a gap; its level is the share of the labels below it.
        sides = [np.searchsorted(values, knots), np.searchsorted(values, knots, "right")]
        knot_levels = np.r_[0, shares.cumsum()][np.array(sides)].mean(axis=0).clip(1e-9, 1 - 1e-9)
        normal = np.maximum(np.diff(ndtri(knot_levels)), 1e-3)
        straight = np.diff(knots) / (np.diff(knots) @ spreads)
        # A heap among continuous values needs room that no straight line gives it.
        heaps = support.locate(knots[:-1] + np.diff(knots) / 2)[1]
        straight = np.where(heaps, np.maximum(straight, normal), straight)
        halfway = ((np.log(normal) - np.log(straight + 1e-300)) / 2).clip(-_FARTHEST, _FARTHEST)

        waves = np.arange(1, N_SHAPES)[:, None]
        places = (np.arange(len(means)) + 0.5) / len(means)
        shapes = np.vstack([halfway, _WAVE / waves * np.cos(np.pi * waves * places)])
        logits = np.log(normal * spreads) - halfway
        return cls(knots, _tails(knots, knot_levels), means, spreads, logits, shapes)

    def basis(self, y: np.ndarray) -> np.ndarray:
        """Give what each segment's share is multiplied by in h(y), on a new last axis."""
        beyond = np.stack([np.minimum(y - self.knots[0], 0), np.maximum(y - self.knots[-1], 0)], -1)
        return (_ramps(self.knots, y) + beyond @ self.tails - self.means) / self.spreads


def _ramps(knots: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (y[..., None].clip(knots[:-1], knots[1:]) - knots[:-1]) / np.diff(knots)


def _tails(knots: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Go on at the mean slope over the outer half of the labels: the last few are too noisy."""
    middle = int(np.searchsorted(levels, 0.5))
    low, high = min(max(middle, 1), len(knots) - 1), min(middle, len(knots) - 2)
    segments = np.arange(len(knots) - 1)
    lower = (segments < low) / (knots[low] - knots[0])
    return np.array([lower, (segments >= high) / (knots[-1] - knots[high])])
