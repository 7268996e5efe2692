"""Further inputs, made from the plain ones, which pay under a prior that can fade them."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from skbayesdisc._tables import statistics
from skbayesdisc._tables.blocks import Block, Centred, Scores, soft_clip
from skbayesdisc._tables.encoder import Encoder

# Each input costs every hidden unit a weight. Twice the ramps gained nothing at 4,000 rows.
_MOST_RAMPS, _MOST_RAMPS_A_COLUMN = 160, 8
_LEAST_RAMPS = 3  # With fewer, a column's ramps add little to what its score and a SiLU can do.
_OUTER_KNOT = 1.7  # In normal scores: 4.5% of the rows lie beyond, enough to learn a slope from.
_MOST_COMPONENTS = 16  # A table of few rows estimates no more directions than these well.
_ROWS_AN_INPUT = 4  # With fewer a table is wide: its directions of low variance are mostly noise.
_MOST_NUMBERS = 128  # Beyond, a second input for each would double a cost that is already high.
_HEAVY_TAILS = 20  # A kurtosis. An exponential column has 9; one whose logarithm is normal, 114.
_NORMAL_KNOTS = np.linspace(-3, 3, 25)  # Close enough that the map is smooth to a hidden unit.
_RIDGE = 1e-3  # Of the mean variance: no direction is stretched more than 30 times.


def with_ramps(encoder: Encoder, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
    """Add ramps to an encoder of plain inputs."""
    rows, weights = statistics.sample(matrix, weights)
    plain = encoder.transform_with_gaps(rows)
    return encoder.appended(*(Ramps.fit(*pair, plain, weights) for pair in _scores(encoder)))


def enrich(encoder: Encoder, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
    """Add ramps to an encoder of plain inputs and, on a wide table, components."""
    rows, sampled_weights = statistics.sample(matrix, weights)
    plain = encoder.transform_with_gaps(rows)
    # A date's waves and a text's words come last, and are left under their column's one scale.
    n_cells = sum(len(block.fields) for block in encoder.blocks if not isinstance(block, Centred))
    components = Components.fit(np.nan_to_num(plain[:, :n_cells]), sampled_weights, len(matrix))
    return with_ramps(encoder, matrix, weights).appended(components)


def enrich_fully(encoder: Encoder, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
    """Add what `enrich` does; normal scores of heavy tails; and, unless wide, whitened numbers."""
    encoder = enrich(encoder, matrix, weights)
    is_wide = isinstance(encoder.blocks[-1], Components) if encoder.blocks else False
    rows, weights = statistics.sample(matrix, weights)
    for scores, span in _scores(encoder):
        inputs = encoder.transform_with_gaps(rows)
        numbers = np.flatnonzero(_is_continuous(inputs[:, span]))
        if not 0 < len(numbers) <= _MOST_NUMBERS:
            continue
        fields, sources = scores.fields[numbers], span.start + numbers
        heavy = _kurtosis(rows[:, fields], weights) > _HEAVY_TAILS
        normal = NormalScores.fit(fields[heavy], sources[heavy], inputs, weights)
        sources[heavy] = encoder.n_inputs + np.arange(heavy.sum())
        encoder = encoder.appended(normal)
        if len(numbers) > 1 and not is_wide:
            inputs = np.hstack([inputs, normal.transform(rows, inputs)])
            encoder = encoder.appended(Whitened.fit(fields, sources, inputs, weights))
    return encoder


def _scores(encoder: Encoder) -> list[tuple[Scores, slice]]:
    pairs = zip(encoder.blocks, encoder.spans, strict=True)
    return [(block, span) for block, span in pairs if isinstance(block, Scores)]


def _is_continuous(values: np.ndarray) -> np.ndarray:
    """Tell which columns hold more than two values."""
    return (np.diff(np.sort(values, axis=0), axis=0) > 0).sum(0) > 1


def _kurtosis(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    values = np.nan_to_num(values, nan=np.nan)
    values = values / np.fmax.reduce(abs(values))  # So that no power overflows.
    squares = (values - statistics.mean(values, weights)) ** 2
    variance = statistics.mean(squares, weights).clip(min=1e-100)
    return statistics.mean(squares**2, weights) / variance**2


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
        n_continuous = max(int(_is_continuous(plain[:, span]).sum()), 1)
        n_ramps = min(_MOST_RAMPS_A_COLUMN, _MOST_RAMPS // n_continuous)
        n_inner = n_ramps - 1 if n_ramps >= _LEAST_RAMPS else 0
        inner = ndtr(np.linspace(-_OUTER_KNOT, _OUTER_KNOT, n_inner))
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
        earlier[: len(self.loadings)] += normalize(self.loadings, axis=0) ** 2 @ amounts


@dataclass(frozen=True, eq=False)
class NormalScores(Block, kind="normal_scores"):
    """The earlier input in ``sources``, through the broken line from ``knots`` to ``values``.

    The line is flat beyond its ends, and equal knots have equal values. It takes a number's rank to
    the normal quantile, which spreads out the bulk of a column that its tails would squeeze.
    """

    sources: np.ndarray
    knots: np.ndarray  # (inputs, knots)
    values: np.ndarray  # (inputs, knots)

    def __post_init__(self) -> None:
        self.require_shape(self.fields.shape, "sources")
        self.require_shape((*self.fields.shape, *self.knots.shape[-1:]), "knots", "values")
        self.require((np.diff(self.knots) >= 0).all(), "knots that do not fall")

    @classmethod
    def fit(
        cls, fields: np.ndarray, sources: np.ndarray, inputs: np.ndarray, weights: np.ndarray
    ) -> NormalScores:
        """Put knots at quantiles; a value that many rows hold gets their middle rank."""
        scores = inputs[:, sources]
        knots = statistics.quantiles(scores, weights, ndtr(_NORMAL_KNOTS))
        ranks = np.array([statistics.mean(np.sign(k - scores) + 1, weights) / 2 for k in knots])
        values = ndtri(ranks.clip(*ndtr(_NORMAL_KNOTS[[0, -1]]))).T
        block = cls(fields, sources, np.ascontiguousarray(knots.T), values)
        means = statistics.mean(block.transform(inputs, inputs), weights)
        return replace(block, values=np.ascontiguousarray(values - means[:, None]))

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        lines = zip(self.sources, self.knots, self.values, strict=True)
        inputs = [np.interp(earlier[:, [source]], knots, values) for source, knots, values in lines]
        return np.concatenate(inputs or [earlier[:, :0]], 1)


@dataclass(frozen=True, eq=False)
class Whitened(Block, kind="whitened"):
    """z / sqrt(1 + (z / 3)^2), for z = the earlier inputs in ``sources`` times ``whitener``.

    A source that is unknown counts as zero, and leaves its own input unknown. The whitener is the
    symmetric one, so each input is what its field does not share with the others. A small
    difference of two columns, which a prior on their weights all but rules out, is then in reach.
    """

    sources: np.ndarray
    whitener: np.ndarray  # (inputs, inputs)

    def __post_init__(self) -> None:
        self.require_shape(self.fields.shape, "sources")
        self.require_shape(2 * self.fields.shape, "whitener")

    @classmethod
    def fit(
        cls, fields: np.ndarray, sources: np.ndarray, inputs: np.ndarray, weights: np.ndarray
    ) -> Whitened:
        """Take the inverse square root of the covariance."""
        values = np.nan_to_num(inputs[:, sources])
        variances, axes = np.linalg.eigh(values.T * (weights / weights.sum()) @ values)
        stretch = 1 / np.sqrt(variances + _RIDGE * variances.mean())
        return cls(fields, sources, axes * stretch @ axes.T)

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        values = earlier.take(self.sources, 1)
        unknown = np.isnan(values)
        return np.where(unknown, np.nan, soft_clip(np.where(unknown, 0, values) @ self.whitener))
