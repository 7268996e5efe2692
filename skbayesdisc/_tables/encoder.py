"""From a matrix of numbers, level numbers and gaps to a network's inputs."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr
from sklearn.utils.extmath import randomized_svd

from skbayesdisc._model.dataset import InputKind

_MOST_ROWS = 2048  # Enough to place quantiles and components.
_MOST_RAMPS, _MOST_RAMPS_A_COLUMN = 160, 8
_MOST_COMPONENTS = 16
_ROWS_AN_INPUT = 4  # A table with fewer gets components.
_NOVELTY_GAIN = 10
_LARGEST = 1e300  # Differences of numbers up to this size are finite.


@dataclass(frozen=True)
class Encoder:
    """A fitted map to bounded inputs that are centred on the training rows.

    The inputs come in this order. A gap or an unseen level puts its column's inputs at their mean.

    1. For each of the ``numeric`` columns, which include the ``two_level_columns``, a score: the
       value less ``centre``, over ``spread``, softly clipped at 3: z / sqrt(1 + z^2 / 9).
    2. For each of ``level_columns``, whether it holds the level number in ``levels``.
    3. For each of ``gap_columns``, whether it has a gap.
    4. Ramps, from 0 to 1 as the score at a position in ``ramp_scores`` crosses a pair of ``knots``.
    5. The inputs of 1 to 3 times ``loadings``: their leading principal components.
    6. If there are ``limits``, one input that is 10 tanh(3 e), where e is the most by which an
       unclipped score passes its limits, over the distance between them.

    ``means`` holds the training means of 1 to 4, and ``variances`` those of all inputs.
    """

    numeric: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    two_level_columns: np.ndarray
    level_columns: np.ndarray
    levels: np.ndarray
    gap_columns: np.ndarray
    ramp_scores: np.ndarray
    knots: np.ndarray  # (2, ramps)
    loadings: np.ndarray  # (plain inputs, components)
    limits: np.ndarray  # (2, numeric columns), or empty
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(
        cls, matrix: np.ndarray, weights: np.ndarray, n_levels: np.ndarray, *, enrich: bool
    ) -> Encoder:
        """Learn the encoding from weighted rows; inputs 4 to 6 exist only under ``enrich``."""
        two_level_columns = np.flatnonzero(n_levels == 2)
        matrix = _unseen_as_gaps(matrix, two_level_columns)
        ends = np.array([np.fmin.reduce(matrix), np.fmax.reduce(matrix)])
        varies, gaps = ends[0] < ends[1], np.isnan(matrix)
        numeric = np.flatnonzero(varies & np.isin(n_levels, (0, 2)))
        n_indicators = np.where(varies & (n_levels != 2), n_levels, 0)
        stride = -(-len(matrix) // _MOST_ROWS)
        rows, weights = matrix[::stride], weights[::stride]
        values, ends = (a[:, numeric].clip(-_LARGEST, _LARGEST) for a in (rows, ends))
        centre, spread = _location_and_scale(values, weights, ends)
        encoder = cls(
            numeric,
            centre,
            spread,
            two_level_columns,
            level_columns=np.repeat(np.arange(len(n_levels)), n_indicators),
            levels=np.concatenate([np.arange(n) for n in n_indicators]),
            gap_columns=np.flatnonzero(gaps.any(0) & ~gaps.all(0)),
            ramp_scores=np.empty(0, np.int64),
            knots=np.empty((2, 0)),
            loadings=np.empty((0, 0)),
            limits=np.empty(0),
            means=np.empty(0),
            variances=np.empty(0),
        )
        if enrich:
            ramp_scores, knots = _ramps(_soft_clip(encoder._standardize(values)), weights)
            low, high = encoder._standardize(ends)
            limits = np.array([2 * low - high, 2 * high - low])
            encoder = replace(encoder, ramp_scores=ramp_scores, knots=knots, limits=limits)
        encoder = replace(encoder, means=_mean(encoder._uncentred(rows)[0], weights))
        if enrich:
            plain = encoder.transform(rows)[:, encoder.kinds == InputKind.PLAIN]
            encoder = replace(encoder, loadings=_loadings(plain, weights, len(matrix)))
        return replace(encoder, variances=_mean(encoder.transform(rows) ** 2, weights))

    @property
    def kinds(self) -> np.ndarray:
        """The `InputKind` of each input."""
        n_plain = len(self.numeric) + len(self.levels) + len(self.gap_columns)
        counts = n_plain, len(self.ramp_scores), self.loadings.shape[1], int(self.limits.size > 0)
        return np.repeat(list(InputKind), counts)

    @property
    def columns(self) -> np.ndarray:
        """The user's column behind each input, or -1 if it draws on many."""
        own = [self.numeric, self.level_columns, self.gap_columns, self.numeric[self.ramp_scores]]
        return np.concatenate([*own, np.full(len(self.kinds) - len(self.means), -1)])

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        """Give the float64 inputs, of shape (rows, inputs)."""
        inputs, z = self._uncentred(_unseen_as_gaps(matrix, self.two_level_columns))
        inputs -= self.means
        np.copyto(inputs, 0, where=np.isnan(inputs))
        parts = [inputs, inputs[:, : len(self.loadings)] @ self.loadings]
        if self.limits.size:
            low, high = self.limits
            excess = np.fmax.reduce(np.maximum(low - z, z - high) / (high - low), 1, initial=0)
            parts.append(_NOVELTY_GAIN * np.tanh(3 * excess)[:, None])
        return np.hstack(parts)

    def attribute(self, squared_scales: np.ndarray, n_columns: int) -> np.ndarray:
        """Credit to the user's columns the variance that each input gives a hidden unit."""
        variance = squared_scales * self.variances
        shares = self.loadings**2 / (self.loadings**2).sum(0)
        variance[: len(shares)] += shares @ variance[self.kinds == InputKind.COMPONENT]
        own = self.columns >= 0
        return np.bincount(self.columns[own], variance[own], n_columns)

    def _standardize(self, values: np.ndarray) -> np.ndarray:
        with np.errstate(over="ignore"):
            return ((values - self.centre) / self.spread).clip(-1e100, 1e100)

    def _uncentred(self, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give inputs 1 to 4, NaN where nothing is known, and the unclipped scores."""
        z = self._standardize(matrix.take(self.numeric, 1))
        scores, levels = _soft_clip(z), matrix.take(self.level_columns, 1)
        start, stop = self.knots
        parts = [
            scores,
            np.where(levels >= 0, levels == self.levels, np.nan),
            np.isnan(matrix.take(self.gap_columns, 1)),
            ((scores.take(self.ramp_scores, 1) - start) / (stop - start)).clip(0, 1),
        ]
        return np.hstack(parts), z


def _unseen_as_gaps(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    if (matrix[:, columns] < 0).any():
        matrix = matrix.copy()
        matrix[:, columns] = np.where(matrix[:, columns] < 0, np.nan, matrix[:, columns])
    return matrix


def _soft_clip(z: np.ndarray) -> np.ndarray:
    return z / np.sqrt(1 + z * z / 9)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average each column over its known values; 0 if it has none."""
    total = weights @ ~np.isnan(values)
    return weights @ np.nan_to_num(values) / np.where(total > 0, total, 1)


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Give the weighted quantiles (levels, columns) of each column's known values."""
    order = values.argsort(axis=0)
    values = np.take_along_axis(values, order, axis=0)
    cumulative = (weights[order] * ~np.isnan(values)).cumsum(axis=0)
    ranks = np.array([(cumulative < level * cumulative[-1]).sum(axis=0) for level in levels])
    return np.take_along_axis(values, ranks, axis=0)


def _location_and_scale(
    values: np.ndarray, weights: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give means and standard deviations, after pulling outliers in.

    Outliers are judged against the values that differ from the median, so a column that is mostly
    zero keeps its other values apart. A column that is constant here, and varies only in rows that
    were left out, is scaled by its ``ends``.
    """
    median = np.fmax(_quantiles(values, weights, np.array([0.5]))[0], ends[0])
    deviations = values - median
    sizes = np.where(deviations == 0, np.nan, abs(deviations))
    reach = np.fmin(_quantiles(sizes, weights, np.array([0.5]))[0], ends[1] - ends[0])
    reach = reach.clip(min=1 / _LARGEST)
    pulled_in = deviations.clip(-7 * reach, 7 * reach) / reach
    mean = _mean(pulled_in, weights)
    deviation = np.sqrt(_mean((pulled_in - mean) ** 2, weights))
    return median + mean * reach, np.where(deviation > 1e-6, deviation, 1) * reach


def _ramps(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Choose each ramp's score and knots. They crowd the tails, where thresholds often lie."""
    n_steps = (np.diff(np.sort(scores, axis=0), axis=0) > 0).sum(0)
    n_continuous = int((n_steps > 1).sum())
    n_ramps = min(_MOST_RAMPS_A_COLUMN, _MOST_RAMPS // max(n_continuous, 1))
    if n_ramps < 3:
        return np.empty(0, np.int64), np.empty((2, 0))
    levels = np.r_[0, ndtr(np.linspace(-1.7, 1.7, n_ramps - 1)), 1]
    knots = _quantiles(scores, weights, levels).T
    rises = np.diff(knots) > 0
    positions, steps = np.nonzero(rises & (rises.sum(1, keepdims=True) > 1))
    return positions, np.array([knots[positions, steps], knots[positions, steps + 1]])


def _loadings(plain: np.ndarray, weights: np.ndarray, n_rows: int) -> np.ndarray:
    """On a wide table, find the leading components, half whitened, of variance 1 on average."""
    n_components = min(_MOST_COMPONENTS, (min(plain.shape) - 1) // 2)
    if n_rows >= _ROWS_AN_INPUT * plain.shape[1] or n_components < 2 or not plain.any():
        return np.empty((0, 0))
    weighted = plain * np.sqrt(weights / weights.sum())[:, None]
    _, deviations, directions = randomized_svd(weighted, n_components, n_iter=4, random_state=0)
    real = deviations > 1e-6 * deviations[0]
    return directions[real].T / np.sqrt(deviations[real] * deviations[real].mean())
