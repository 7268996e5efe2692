"""Further inputs, made from the plain ones, which pay under a prior that can fade them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr
from sklearn.utils.extmath import randomized_svd

from skbayesdisc._tables import statistics
from skbayesdisc._tables.blocks import Block, Scores
from skbayesdisc._tables.encoder import Encoder

_MOST_RAMPS, _MOST_RAMPS_A_COLUMN = 160, 8
_MOST_COMPONENTS = 16
_ROWS_AN_INPUT = 4  # A table with fewer gets components.


def enrich(encoder: Encoder, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
    """Add ramps to an encoder of plain inputs and, on a wide table, components."""
    rows, weights = statistics.sample(matrix, weights)
    plain = encoder.transform_with_gaps(rows)
    pairs = zip(encoder.blocks, encoder.spans, strict=True)
    ramps = [Ramps.fit(b, span, plain, weights) for b, span in pairs if isinstance(b, Scores)]
    return encoder.appended(*ramps, Components.fit(np.nan_to_num(plain), weights, len(matrix)))


@dataclass(frozen=True, eq=False)
class Ramps(Block, kind="ramps"):
    """From 0 to 1 as the earlier input in ``sources`` crosses a pair of knots, less ``means``."""

    sources: np.ndarray
    knots: np.ndarray  # (2, ramps)
    means: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape(self.fields.shape, "sources", "means")
        self.require_shape((2, *self.fields.shape), "knots")
        self.require((self.knots[0] < self.knots[1]).all(), "knots that rise")

    @classmethod
    def fit(cls, scores: Scores, span: slice, plain: np.ndarray, weights: np.ndarray) -> Ramps:
        """Put knots at the scores' quantiles. They crowd the tails, where thresholds often lie."""
        n_steps = (np.diff(np.sort(plain[:, span], axis=0), axis=0) > 0).sum(0)
        n_ramps = min(_MOST_RAMPS_A_COLUMN, _MOST_RAMPS // max(int((n_steps > 1).sum()), 1))
        inner = ndtr(np.linspace(-1.7, 1.7, n_ramps - 1)) if n_ramps >= 3 else []
        knots = statistics.quantiles(plain[:, span], weights, np.r_[0, inner, 1]).T
        rises = np.diff(knots) > 0
        positions, steps = np.nonzero(rises & (rises.sum(1, keepdims=True) > 1))
        pairs = np.array([knots[positions, steps], knots[positions, steps + 1]])
        block = cls(scores.fields[positions], span.start + positions, pairs, np.zeros(len(steps)))
        return replace(block, means=statistics.mean(block.transform(plain, plain), weights))

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        start, stop = self.knots
        return ((earlier.take(self.sources, 1) - start) / (stop - start)).clip(0, 1) - self.means


@dataclass(frozen=True, eq=False)
class Components(Block, kind="components"):
    """The first inputs, zero where unknown, times ``loadings`` (first inputs, components)."""

    loadings: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape((len(self.loadings), *self.fields.shape), "loadings")

    @classmethod
    def fit(cls, plain: np.ndarray, weights: np.ndarray, n_rows: int) -> Components:
        """On a wide table, find the leading components, half whitened, of variance 1 on average."""
        n_components = min(_MOST_COMPONENTS, (min(plain.shape) - 1) // 2)
        if n_rows >= _ROWS_AN_INPUT * plain.shape[1] or n_components < 2 or not plain.any():
            return cls(np.empty(0, np.int64), np.empty((0, 0)))
        weighted = plain * np.sqrt(weights / weights.sum())[:, None]
        _, deviations, directions = randomized_svd(weighted, n_components, n_iter=4, random_state=0)
        real = deviations > 1e-6 * deviations[0]
        loadings = directions[real].T / np.sqrt(deviations[real] * deviations[real].mean())
        return cls(np.full(real.sum(), -1), loadings)

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        sources = earlier[:, : len(self.loadings)]
        return np.where(np.isnan(sources), 0, sources) @ self.loadings

    def pass_back(self, amounts: np.ndarray, earlier: np.ndarray) -> None:
        earlier[: len(self.loadings)] += self.loadings**2 / (self.loadings**2).sum(0) @ amounts
