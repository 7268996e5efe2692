"""The blocks of plain inputs: numbers' scores, and indicators of levels and of gaps."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from skbayesdisc._records import Record
from skbayesdisc._tables import statistics
from skbayesdisc._tables.readers.base import DIRECT, NUMBER

_LARGEST = 1e300  # Differences of numbers up to this size are finite.
# Outliers are pulled in to this many median deviations: 4.7 standard deviations of a normal column.
_PULL_IN = 7
_LARGEST_SCORE = 1e100  # Its square is finite.
_LEAST_DEVIATION = 1e-6  # Of the usual deviation; less is what rounding leaves of a constant.
_CLIP = 3  # In standard deviations: it bends few ordinary values, and bounds any outlier.


@dataclass(frozen=True, eq=False)
class Block(Record, ABC):
    """Consecutive inputs of one kind, centred on the training rows."""

    fields: np.ndarray  # The matrix's column behind each input, or -1 if it draws on many.

    @abstractmethod
    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        """Give the inputs (rows, inputs), NaN where unknown, as ``earlier`` blocks' are given."""

    def pass_back(self, amounts: np.ndarray, earlier: np.ndarray) -> None:
        """Add the amounts of inputs that draw on many fields to those of ``earlier`` inputs."""


@dataclass(frozen=True, eq=False)
class Direct(Block, kind="direct"):
    """Fields as they stand."""

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        return matrix.take(self.fields, 1)


@dataclass(frozen=True, eq=False)
class Centred(Block, kind="centred"):
    """Fields that are of unit size already, such as a date's waves and words, less ``means``."""

    means: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape(self.fields.shape, "means")

    @classmethod
    def fit(cls, matrix: np.ndarray, weights: np.ndarray, n_levels: np.ndarray) -> Centred:
        """Give an input to each such field that varies."""
        fields = np.flatnonzero(n_levels == DIRECT)
        values = matrix[:, fields]
        varies = np.fmin.reduce(values) < np.fmax.reduce(values)
        return cls(fields[varies], statistics.mean(values[:, varies], weights))

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        return matrix.take(self.fields, 1) - self.means


@dataclass(frozen=True, eq=False)
class Scores(Block, kind="scores"):
    """z / sqrt(1 + (z / 3)^2) less ``means``, where z is the value less ``centre`` over ``spread``.

    A category of two levels counts as the numbers 0 and 1.
    """

    centre: np.ndarray
    spread: np.ndarray
    two_levels: np.ndarray  # Whether the field is such a category.
    means: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape(self.fields.shape, "centre", "spread", "two_levels", "means")
        self.require((self.spread > 0).all(), "positive spreads")

    @classmethod
    def fit(cls, matrix: np.ndarray, weights: np.ndarray, n_levels: np.ndarray) -> Scores:
        """Standardize each number, and each category of two levels, that varies."""
        matrix = _unseen_as_gaps(matrix, n_levels == 2)
        ends = np.array([np.fmin.reduce(matrix), np.fmax.reduce(matrix)])
        fields = np.flatnonzero((ends[0] < ends[1]) & np.isin(n_levels, (NUMBER, 2)))
        rows, weights = statistics.sample(matrix, weights)
        values, ends = (a[:, fields].clip(-_LARGEST, _LARGEST) for a in (rows, ends))
        centre, spread = _location_and_scale(values, weights, ends)
        block = cls(fields, centre, spread, n_levels[fields] == 2, np.zeros(len(fields)))
        return replace(block, means=statistics.mean(block.transform(rows, rows), weights))

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        values = _unseen_as_gaps(matrix.take(self.fields, 1), self.two_levels)
        with np.errstate(over="ignore"):
            z = ((values - self.centre) / self.spread).clip(-_LARGEST_SCORE, _LARGEST_SCORE)
        return soft_clip(z) - self.means


@dataclass(frozen=True, eq=False)
class Levels(Block, kind="levels"):
    """Whether a field holds the level number in ``levels``, less ``means``.

    The levels from ``n_known`` on came after the input was made, and stay unseen to it.
    """

    levels: np.ndarray
    n_known: np.ndarray
    means: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape(self.fields.shape, "levels", "n_known", "means")

    @classmethod
    def fit(cls, matrix: np.ndarray, weights: np.ndarray, n_levels: np.ndarray) -> Levels:
        """Give an input to each level of the categories that `Scores` leaves."""
        categories = np.flatnonzero(n_levels > 2)
        counts = n_levels[categories]
        levels, means = [np.empty(0, np.int64)], [np.empty(0)]
        for field, count in zip(categories, counts, strict=True):
            known = matrix[:, field] >= 0
            totals = np.bincount(matrix[known, field].astype(np.intp), weights[known], count)
            levels.append(np.arange(count))
            means.append(totals / totals.sum())
        fields, n_known = categories.repeat(counts), counts.repeat(counts)
        return cls(fields, np.concatenate(levels), n_known, np.concatenate(means))

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        levels = matrix.take(self.fields, 1)
        known = (levels >= 0) & (levels < self.n_known)
        return np.where(known, (levels == self.levels) - self.means, np.nan)


@dataclass(frozen=True, eq=False)
class Gaps(Block, kind="gaps"):
    """Whether a field has a gap, less ``means``. Among two levels, an unseen one is a gap."""

    two_levels: np.ndarray
    means: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape(self.fields.shape, "two_levels", "means")

    @classmethod
    def fit(cls, matrix: np.ndarray, weights: np.ndarray, n_levels: np.ndarray) -> Gaps:
        """Give an input to each field that has both gaps and values."""
        gaps = np.isnan(_unseen_as_gaps(matrix, n_levels == 2))
        fields = np.flatnonzero(gaps.any(0) & ~gaps.all(0) & (n_levels != DIRECT))
        means = statistics.mean(*statistics.sample(gaps[:, fields].astype(float), weights))
        return cls(fields, n_levels[fields] == 2, means)

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        return np.isnan(_unseen_as_gaps(matrix.take(self.fields, 1), self.two_levels)) - self.means


def soft_clip(z: np.ndarray) -> np.ndarray:
    """Bound standard scores smoothly."""
    return z / np.sqrt(1 + z * z / _CLIP**2)


def _unseen_as_gaps(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    if not where.any():
        return values
    return np.where(where & ((values < 0) | (values > 1)), np.nan, values)


def _location_and_scale(
    values: np.ndarray, weights: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give means and standard deviations, after pulling outliers in.

    Outliers are judged against the values that differ from the median, so a column that is mostly
    zero keeps its other values apart. A column that is constant here, and varies only in rows that
    were left out, is scaled by its ``ends``.
    """
    median = np.fmax(statistics.quantiles(values, weights, np.array([0.5]))[0], ends[0])
    deviations = values - median
    sizes = np.where(deviations == 0, np.nan, abs(deviations))
    usual_size = np.fmin(
        statistics.quantiles(sizes, weights, np.array([0.5]))[0], ends[1] - ends[0]
    )
    usual_size = usual_size.clip(min=1 / _LARGEST)
    pulled_in = deviations.clip(-_PULL_IN * usual_size, _PULL_IN * usual_size) / usual_size
    mean = statistics.mean(pulled_in, weights)
    deviation = np.sqrt(statistics.mean((pulled_in - mean) ** 2, weights))
    deviation = np.where(deviation > _LEAST_DEVIATION, deviation, 1)
    return median + mean * usual_size, deviation * usual_size
