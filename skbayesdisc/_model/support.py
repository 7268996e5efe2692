"""The values that a numeric label can take: its bounds, its heaps, and whether it is whole."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skbayesdisc._records import Record

_HEAP = 0.04  # A value with this share of the rows is more than a smooth density could give it.
_MOST_GRADES = 20  # So few values, each seen again and again, are an ordinal scale.
_WELL_SEEN = 8  # Rows. A count that has so many at one value nearly always shows the next.
_UNBOUNDED = 1e3  # With no bound in sight, labels stay within this many ranges of those seen.


@dataclass(frozen=True, eq=False)
class Support(Record, kind="support"):
    """An increasing map from a continuous variable to the label.

    The variable is clipped to ``bounds``. In one of the ``cells`` it then becomes that cell's atom,
    and elsewhere it is rounded if the label is ``whole``. A cell holds its upper end.
    """

    bounds: np.ndarray  # (2,)
    whole: bool
    atoms: np.ndarray  # ascending
    cells: np.ndarray  # (2, atoms)

    def __post_init__(self) -> None:
        self.require_shape((2,), "bounds")
        self.require_shape((2, *self.atoms.shape), "cells")

    @classmethod
    def infer(cls, values: np.ndarray, weights: np.ndarray, n_rows: np.ndarray) -> Support:
        """Read the support off ascending ``values``, each with its weight and its distinct rows."""
        whole = bool((values % 1 == 0).all())
        recurs = (n_rows > 1) | (weights >= _WELL_SEEN)
        heaps = recurs & (weights >= 3) & (weights > _HEAP * weights.sum())
        ordinal = len(values) <= _MOST_GRADES and recurs.all()
        is_atom = heaps | ordinal
        # Two atoms meet halfway. Beside any other value, an atom takes all the gap.
        gaps = np.diff(values)
        margins = np.minimum(gaps / 2, 0.5 if whole else gaps / 100)
        edges = np.select(
            [is_atom[:-1] == is_atom[1:], is_atom[:-1]],
            [values[:-1] + gaps / 2, values[1:] - margins],
            values[:-1] + margins,
        )
        edges = np.r_[values[0] - whole / 2, edges, values[-1] + whole / 2]
        cells = np.array([edges[:-1], edges[1:]])[:, is_atom]
        # Consecutive whole numbers may be a count, whose end is chance unless many rows reach it.
        counts = whole and np.median(np.r_[gaps, 1]) == 1
        ends, beside = weights[[0, -1]], weights.take([1, -2], mode="wrap")
        closed = ordinal & ((ends >= _WELL_SEEN) | (not counts))
        # A tail thins out, while a cap piles up: beyond what chance would, beside a lone value.
        closed |= heaps[[0, -1]] & (ends > 2 * beside + 2)
        low, high = np.where(closed | (len(values) == 1), values[[0, -1]], _bounds(values, weights))
        return cls(np.array([low, high]), whole, values[is_atom], cells)

    def admitting(self, labels: np.ndarray) -> Support:
        """Give up whatever further labels contradict."""
        low, high = self.bounds
        least, most = labels.min(), labels.max()
        room = _UNBOUNDED * (np.ptp(np.r_[labels, np.clip(labels, low, high), self.atoms]))
        bounds = [low if least >= low else least - room, high if most <= high else most + room]
        inside = (self.cells[0] <= labels[:, None]) & (labels[:, None] <= self.cells[1])
        kept = ~(inside & (labels[:, None] != self.atoms)).any(axis=0)
        whole = self.whole and bool((labels % 1 == 0).all())
        if kept.all() and (*bounds, whole) == (low, high, self.whole):
            return self
        return Support(np.array(bounds), whole, self.atoms[kept], self.cells[:, kept])

    def snap(self, continuous: np.ndarray) -> np.ndarray:
        """Give the label that each value of the continuous variable stands for."""
        clipped = continuous.clip(*self.bounds)
        cell, inside = self.locate(clipped)
        others = np.round(clipped) + 0.0 if self.whole else clipped
        return np.where(inside, np.r_[self.atoms, 0][cell], others)

    def threshold(self, y: np.ndarray) -> np.ndarray:
        """Give the greatest value of the continuous variable whose label is at most ``y``."""
        continuous = np.floor(y) + 0.5 if self.whole else y
        cell, inside = self.locate(continuous)
        (lower, upper), atoms = np.c_[self.cells, [0, 0]][:, cell], np.r_[self.atoms, 0][cell]
        continuous = np.where(inside, np.where(y >= atoms, upper, lower), continuous)
        return np.select([y < self.bounds[0], y >= self.bounds[1]], [-np.inf, np.inf], continuous)

    def locate(self, continuous: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the first cell that ends at or after each value, and whether the value is in it."""
        cell = np.searchsorted(self.cells[1], continuous)
        return cell, continuous >= np.r_[self.cells[0], np.inf][cell]


def _bounds(values: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Give the bounds that the labels' sign implies, or their being a share or a percentage."""
    least, most = values[0], values[-1]
    room = _UNBOUNDED * (most - least)
    if least < 0:
        return least - room, 0 if most <= 0 else most + room
    if 0.5 < most <= 1:
        return 0, 1
    # Labels that merely happen to end near 100 do not crowd against it.
    crowded = weights[values > 94].sum() > weights.sum() / 10 or (most == 100 and weights[-1] > 1)
    return 0, 100 if most <= 100 and crowded else most + room
