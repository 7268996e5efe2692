"""Encoded, weighted training rows as tensors."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor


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
