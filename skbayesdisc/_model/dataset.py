"""Encoded, weighted training rows as tensors."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

from torch import Tensor

_FLOATS_ON_CPU, _FLOATS_ON_GPU = 2**19, 2**27  # One stays in cache; the other fills the device.
_LEAST_ROWS = 128  # With fewer, adding up the sections' gradients costs more than computing them.


class InputKind(IntEnum):
    """What one of a network's inputs measures, which its prior may depend on."""

    PLAIN = 0  # A number, a level or a gap.
    RAMP = 1  # Progress from one quantile of a column to the next.
    COMPONENT = 2  # A principal component of the plain inputs.
    NOVELTY = 3  # How far the row lies outside the training rows; zero on all of those.


class Dataset(NamedTuple):
    """Rows shared by all members, or (with a leading axis) each member's own rows.

    Attributes
    ----------
    inputs : Tensor of shape ([members,] rows, features)
    targets : Tensor of shape ([members,] classes, rows)
        One-hot labels times the rows' weights.
    weights : Tensor of shape ([members,] 1, rows)
        A row of weight 2 counts as two rows.
    """

    inputs: Tensor
    targets: Tensor
    weights: Tensor

    @classmethod
    def from_labels(
        cls, inputs: Tensor, labels: Tensor, weights: Tensor, n_classes: int
    ) -> Dataset:
        """Build shared rows from integer labels and weights, both of shape (rows,)."""
        targets = inputs.new_zeros(n_classes, len(labels)).scatter_(0, labels[None], weights[None])
        return cls(inputs, targets, weights[None])

    @property
    def n_rows(self) -> int:
        """The number of distinct rows, whatever their weights."""
        return self.inputs.shape[-2]

    def take(self, rows: Tensor) -> Dataset:
        """Pick, out of shared rows, those that ``rows`` of shape ([members,] batch) lists."""
        inputs = self.inputs.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        targets = self.targets[:, rows].movedim(0, -2)
        return Dataset(inputs, targets, self.weights[0, rows].unsqueeze(-2))

    def section(self, start: int, stop: int) -> Dataset:
        """View consecutive rows."""
        rows = slice(start, stop)
        return Dataset(self.inputs[..., rows, :], self.targets[..., rows], self.weights[..., rows])

    def sections(self, floats_per_row: int) -> list[Dataset]:
        """Divide the rows so that a layer's values, ``floats_per_row`` a row, fit the device."""
        budget = _FLOATS_ON_CPU if self.inputs.is_cpu else _FLOATS_ON_GPU
        n_sections = self.n_rows // max(budget // floats_per_row, _LEAST_ROWS)
        if n_sections <= 1:
            return [self]
        size = -(-self.n_rows // n_sections)
        return [self.section(start, start + size) for start in range(0, self.n_rows, size)]
