"""Encoded, weighted training rows as tensors."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor

_FLOATS_ON_CPU, _FLOATS_ON_GPU = 2**19, 2**27  # One stays in cache; the other fills the device.
_LEAST_ROWS = 128  # With fewer, adding up the sections' gradients costs more than computing them.


class Dataset(NamedTuple):
    """Rows shared by all members, or (with a leading axis) each member's own rows.

    Attributes
    ----------
    inputs : Tensor of shape ([members,] rows, features)
    targets : Tensor of shape ([members,] n_targets, rows)
        The labels, as `Likelihood.targets` writes them.
    weights : Tensor of shape ([members,] 1, rows)
        A row of weight 2 counts as two rows.
    """

    inputs: Tensor
    targets: Tensor
    weights: Tensor

    @property
    def n_rows(self) -> int:
        """The number of distinct rows, whatever their weights."""
        return self.inputs.shape[-2]

    def take(self, rows: Tensor) -> Dataset:
        """Pick, out of shared rows, those that ``rows`` of shape ([members,] batch) lists."""
        inputs = self.inputs.index_select(0, rows.flatten()).unflatten(0, rows.shape)
        targets = self.targets[:, rows].movedim(0, -2)
        return Dataset(inputs, targets, self.weights[0, rows].unsqueeze(-2))

    def reweighted(self, factor: Tensor | float) -> Dataset:
        """Multiply the rows' weights."""
        return self._replace(weights=self.weights * factor)

    def section(self, start: int, stop: int) -> Dataset:
        """View consecutive rows."""
        rows = slice(start, stop)
        return Dataset(self.inputs[..., rows, :], self.targets[..., rows], self.weights[..., rows])

    def sections(self, floats_per_row: int) -> list[Dataset]:
        """Divide the rows so that a layer's values, ``floats_per_row`` a row, fit the device."""
        budget = section_floats(self.inputs.device.type)
        n_sections = self.n_rows // max(budget // floats_per_row, _LEAST_ROWS)
        if n_sections <= 1:
            return [self]
        size = -(-self.n_rows // n_sections)
        return [self.section(start, start + size) for start in range(0, self.n_rows, size)]

    def variances(self) -> Tensor:
        """Give each input's variance over shared rows, summed in float64 a section at a time."""
        total, origin = self.weights.sum(), self.inputs[0].double()
        moments = origin.new_zeros(2, len(origin))
        for rows in self.sections(len(origin)):
            shares, offsets = (rows.weights[0] / total).double(), rows.inputs - origin
            moments[0] += shares @ offsets
            moments[1] += shares @ offsets.square()
        return (moments[1] - moments[0].square()).clamp(min=0)


def section_floats(device_type: str) -> int:
    """Say how many of a layer's values a section of rows aims at; it may hold up to twice that."""
    return _FLOATS_ON_CPU if device_type == "cpu" else _FLOATS_ON_GPU
