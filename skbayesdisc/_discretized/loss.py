"""The network's negative log likelihood as a function of code values, in bounded memory."""

from __future__ import annotations

from typing import NamedTuple

from torch import Tensor

from skbayesdisc._dataset import Dataset
from skbayesdisc._network import Network

_FLOATS_PER_CHUNK = {"cpu": 2**19, "other": 2**27}  # One stays in cache; the other fills a GPU.
_LEAST_ROWS = 128  # With fewer, summing the chunks' gradients costs more than computing them.


class Loss(NamedTuple):
    """The loss on some rows of the networks whose weights are ``scale * theta``."""

    network: Network
    data: Dataset
    scale: Tensor  # (members, P)

    def __call__(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """Map points (members, n, P) to their losses (members, n) and gradients in theta."""
        scale = self.scale.unsqueeze(1)
        weights = theta * scale
        first, *rest = self._sections(weights)
        value, gradient = self.network.loss_and_gradient(weights, first)
        for section in rest:
            more_value, more_gradient = self.network.loss_and_gradient(weights, section)
            value += more_value
            gradient += more_gradient
        return value, gradient.mul_(scale)

    def gradient(self, theta: Tensor) -> Tensor:
        """Give the gradients alone."""
        scale = self.scale.unsqueeze(1)
        weights = theta * scale
        first, *rest = self._sections(weights)
        gradient = self.network.gradient(weights, first)
        for section in rest:
            gradient += self.network.gradient(weights, section)
        return gradient.mul_(scale)

    def take(self, rows: Tensor) -> Loss:
        """Restrict each member to its own rows, of shape (members, batch)."""
        return self._replace(data=self.data.take(rows))

    def _sections(self, weights: Tensor) -> list[Dataset]:
        floats_per_row = weights.shape[0] * weights.shape[1] * max(self.network.sizes[1:])
        budget = _FLOATS_PER_CHUNK["cpu" if weights.is_cpu else "other"]
        n_rows = self.data.n_rows
        n_sections = n_rows // max(budget // floats_per_row, _LEAST_ROWS)
        if n_sections <= 1:
            return [self.data]
        size = -(-n_rows // n_sections)
        return [self.data.section(start, start + size) for start in range(0, n_rows, size)]
