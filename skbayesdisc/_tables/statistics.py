"""Weighted statistics of columns that have gaps."""

import math

import numpy as np

_MOST_ROWS = 2048  # So many place any quantile to within about 1% of the rows.


def mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average each column over its known values; 0 if it has none."""
    total = weights @ ~np.isnan(values)
    return weights @ np.nan_to_num(values) / np.where(total > 0, total, 1)


def quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Give the weighted quantiles (levels, columns) of each column's known values."""
    order = values.argsort(axis=0)
    values = np.take_along_axis(values, order, axis=0)
    cumulative = (weights[order] * ~np.isnan(values)).cumsum(axis=0)
    ranks = np.array([(cumulative < level * cumulative[-1]).sum(axis=0) for level in levels])
    return np.take_along_axis(values, ranks, axis=0)


def sample(matrix: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Take evenly spaced rows, enough to place quantiles and components."""
    stride = math.ceil(len(matrix) / _MOST_ROWS)
    return matrix[::stride], weights[::stride]
