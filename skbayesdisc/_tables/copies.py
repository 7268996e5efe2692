"""Telling copies of one observation from repeated observations of the same inputs.

A join or oversampling copies rows. A posterior would take three copies for three labels that
agree, conclude that there is no noise, and memorise them. True repeats give themselves away by
labels that differ, or by inputs with so few possible values that they must recur.
"""

import numpy as np

_LEAST_ROWS = 30  # Fewer distinct rows are a table of counts, or too few to tell.
_MOST_MIXED = 0.05  # The share of repeated inputs whose labels may differ by coincidence.
_SPARSE = 10  # Inputs do not recur by chance among this many times more cells than rows.
_TRIMMED = 0.005  # So few rows, or three, that recur very often are blank ones, and no join.
_SLIGHT = 0.8  # A smaller correction than this is lost in the posterior's own spread.


def evidence_factor(matrix: np.ndarray, weights: np.ndarray) -> float:
    """Give a factor on all weights, so that copies count for as much as the rows they copy.

    The rows are distinct and sorted, as `merge_duplicates` gives them. The factor makes their total
    Kish's effective sample size, and leaves their relative weights as they are.
    """
    if len(weights) < _LEAST_ROWS:
        return 1
    trimmed = weights.clip(max=np.sort(weights)[-1 - max(3, int(_TRIMMED * len(weights)))])
    factor = float(trimmed.sum() / (trimmed @ trimmed))
    if factor > _SLIGHT:
        return 1
    differs = (matrix[1:] != matrix[:-1]) & ~(np.isnan(matrix[1:]) & np.isnan(matrix[:-1]))
    starts = np.flatnonzero(np.r_[True, differs.any(axis=1)])
    n_labels, totals = np.diff(np.r_[starts, len(matrix)]), np.add.reduceat(weights, starts)
    if len(starts) < _LEAST_ROWS or (n_labels > 1).sum() > _MOST_MIXED * (totals > 1).sum():
        return 1
    return 1 if _recur_by_chance(matrix[starts], totals) else factor


def _recur_by_chance(matrix: np.ndarray, weights: np.ndarray) -> bool:
    """Tell whether distinct rows are many beside the cells that their columns' values form.

    A column whose values have shares p counts as 1 / sum(p^2) of them: a rare flag as about one.
    """
    n_cells = 1.0
    for column in matrix.T:
        values, positions = np.unique(column, return_inverse=True)
        is_measured = len(values) > len(column) / 2 and (values % 1 > 0).any()
        n_cells /= ((np.bincount(positions, weights) / weights.sum()) ** 2).sum()
        if is_measured or n_cells >= _SPARSE * len(matrix):
            return False
    return True
