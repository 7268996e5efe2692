"""From a matrix of numbers, level numbers and gaps to a network's inputs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

_N_RAMPS = 8
_MAX_QUANTILE_ROWS = 2048


def _quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Weighted quantiles (levels, columns) of values (rows, columns) with weights alike."""
    order = values.argsort(axis=0)
    cumulative = np.take_along_axis(weights, order, axis=0).cumsum(axis=0)
    ranks = np.array([(cumulative < level * cumulative[-1]).sum(axis=0) for level in levels])
    return np.take_along_axis(values, np.take_along_axis(order, ranks, axis=0), axis=0)


@dataclass(frozen=True)
class Encoder:
    """Numbers become bounded scores, categories and gaps centred indicators."""

    numeric: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    indicator_columns: np.ndarray
    indicator_levels: np.ndarray
    offset: np.ndarray

    @classmethod
    def fit(cls, matrix: np.ndarray, weights: np.ndarray, n_levels: np.ndarray) -> Encoder:
        """Learn the encoding from weighted rows."""
        gaps = np.isnan(matrix)
        numeric = np.flatnonzero(
            (n_levels == 0) & (np.fmax.reduce(matrix) > np.fmin.reduce(matrix))
        )
        stride = -(-len(matrix) // _MAX_QUANTILE_ROWS)
        values = matrix[::stride, numeric]
        mass = weights[::stride, None] * ~np.isnan(values)
        median = np.nan_to_num(_quantiles(values, mass, np.array([0.5]))[0])
        deviation = np.nan_to_num(values - median)
        reach = _quantiles(abs(deviation), mass * (deviation != 0), np.array([0.75]))[0]
        reach[reach == 0] = 1
        clipped = (deviation / reach).clip(-4, 4)
        mean = np.average(clipped, 0, mass + 1e-300)
        sd = np.sqrt(np.average((clipped - mean) ** 2, 0, mass + 1e-300))
        sd[sd == 0] = 1
        pairs = [(j, level) for j in np.flatnonzero(n_levels) for level in range(n_levels[j])]
        pairs += [(j, -2) for j in np.flatnonzero(gaps.any(0) & ~gaps.all(0))]
        columns, levels = np.array(pairs, int).reshape(-1, 2).T
        new = cls(numeric, median + mean * reach, sd * reach, columns, levels, np.zeros(1))
        offset = np.average(new.transform(matrix[::stride]), 0, weights[::stride])
        return cls(numeric, new.centre, new.spread, columns, levels, offset)

    @property
    def columns(self) -> np.ndarray:
        """The user's column behind each input."""
        return np.concatenate([self.numeric, self.indicator_columns])

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        """Give the float64 inputs, of shape (rows, inputs)."""
        z = np.nan_to_num((matrix[:, self.numeric] - self.centre) / self.spread).clip(-1e6, 1e6)
        levels = np.nan_to_num(matrix[:, self.indicator_columns], nan=-2)
        return (
            np.hstack([z / np.sqrt(1 + z * z / 9), levels == self.indicator_levels]) - self.offset
        )
