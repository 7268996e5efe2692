"""The network's negative log likelihood as a function of code values, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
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

    def __call__(self, theta: Tensor) -> Tensor:
        """Map points (members, n, P) to their losses (members, n)."""
        weights = theta * self.scale.unsqueeze(1)
        return _total(self.network.loss(weights, rows) for rows in self._sections(weights))

    def gradient(self, theta: Tensor) -> Tensor:
        """Map points (members, n, P) to the gradients in theta."""
        scale = self.scale.unsqueeze(1)
        weights = theta * scale
        sections = self._sections(weights)
        return _total(self.network.gradient(weights, rows) for rows in sections).mul_(scale)

    def value_and_gradient(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """Compute both in one pass, at one point (members, P) a member."""
        weights = (theta * self.scale).unsqueeze(1)
        parts = (self.network.loss_and_gradient(weights, rows) for rows in self._sections(weights))
        value, gradient = reduce(lambda a, b: (a[0].add_(b[0]), a[1].add_(b[1])), parts)
        return value[:, 0], gradient[:, 0].mul_(self.scale)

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


def _total(parts: Iterable[Tensor]) -> Tensor:
    return reduce(Tensor.add_, parts)
