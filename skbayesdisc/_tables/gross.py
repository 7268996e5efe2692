"""Lone cells so far from all the others in their column that they say nothing of its shape."""

import numpy as np

from skbayesdisc._tables import statistics

_FENCE = 20  # Times the next farthest cell's distance from the median: no real tail jumps so far.


def without_gross_cells(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Turn such cells into gaps, so that one slip does not pass for a heavy tail."""
    rows, weights = statistics.sample(matrix, weights)
    [median] = statistics.quantiles(rows, weights, np.array([0.5]))
    with np.errstate(over="ignore", invalid="ignore"):
        farthest = np.sort(np.nan_to_num(abs(rows - median)), axis=0)[-2:]
        fences = np.where(farthest[0] > 0, _FENCE * farthest[0], np.inf)
        if (farthest[-1] <= fences).all():
            return matrix
        return np.where(abs(matrix - median) > fences, np.nan, matrix)
