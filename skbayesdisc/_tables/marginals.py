"""How each field was distributed in all the rows so far, apart from the other fields."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skbayesdisc._records import Record
from skbayesdisc._tables import statistics

LARGEST = 1e300  # Sums of a few numbers up to this size are finite.
_N_VALUES = 32  # A level or a tail that holds 3% of the rows then has a value of its own.


@dataclass(frozen=True, eq=False)
class Marginals(Record, kind="marginals"):
    """Each field's equally likely ``values``, its ``ends``, and the weight of its known cells."""

    values: np.ndarray  # (32, fields)
    ends: np.ndarray  # (2, fields)
    totals: np.ndarray
    has_gap: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape((_N_VALUES, *self.totals.shape), "values")
        self.require_shape((2, *self.totals.shape), "ends")
        self.require_shape(self.totals.shape, "has_gap")

    @classmethod
    def of(
        cls,
        matrix: np.ndarray,
        weights: np.ndarray,
        is_level: np.ndarray,
        earlier: Marginals | None,
    ) -> Marginals:
        """Describe some rows, together with ``earlier`` ones, which may have had fewer fields."""
        gaps = np.isnan(matrix)
        ends = np.array([np.fmin.reduce(matrix), np.fmax.reduce(matrix)])
        totals, has_gap = weights @ ~gaps, gaps.any(axis=0)
        rows, shares = statistics.sample(matrix, weights)
        shares = shares * (weights.sum() / shares.sum())
        if earlier is not None:
            known = np.flatnonzero(earlier.totals)
            before = np.full((_N_VALUES, len(totals)), np.nan)
            before[:, known] = earlier.values[:, known]
            rows = np.vstack([rows, before])
            shares = np.r_[shares, np.full(_N_VALUES, earlier.totals.max() / _N_VALUES)]
            ends[0, known] = np.fmin(ends[0, known], earlier.ends[0, known])
            ends[1, known] = np.fmax(ends[1, known], earlier.ends[1, known])
            totals[known] += earlier.totals[known]
            has_gap[known] |= earlier.has_gap[known]
        levels = (np.arange(2 * _N_VALUES) + 0.5) / (2 * _N_VALUES)
        found = statistics.quantiles(rows, shares, levels).clip(-LARGEST, LARGEST)
        values = np.where(is_level, found[::2], (found[::2] + found[1::2]) / 2)
        ends = np.nan_to_num(ends.clip(-LARGEST, LARGEST))
        return cls(np.where(np.isnan(values), ends[0], values), ends, totals, has_gap)

    def sample(self, n_rows: int, random: np.random.Generator) -> np.ndarray:
        """Make up rows whose fields are independent, each spread evenly over its values."""
        ranks = (np.arange(n_rows) + 0.5) * _N_VALUES / n_rows
        return random.permuted(self.values[ranks.astype(int)], axis=0)
