"""The network's negative log likelihood as a function of code values, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

from torch import Tensor

from skbayesdisc._inference.report.probe import probe
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.network import Network


class Loss(NamedTuple):
    """The loss, on some rows, of the networks whose weights are ``scale * theta``."""

    network: Network
    data: Dataset
    scale: Tensor  # (members, P)

    def __call__(self, theta: Tensor) -> Tensor:
        """Map points (members, n, P) to their losses (members, n)."""
        weights = theta * self.scale.unsqueeze(1)
        sections = self._sections(theta.shape[1])
        return reduce(Tensor.add_, (self.network.loss(weights, rows) for rows in sections))

    def value_and_gradient(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """Map points (members, n, P) to their losses and their gradients in theta."""
        scale = self.scale.unsqueeze(1)
        weights, sections = theta * scale, self._sections(theta.shape[1])
        value, gradient = _total(self.network.loss_and_gradient(weights, rows) for rows in sections)
        return value, gradient.mul_(scale)

    def probe(self, centre: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Compute `probe` in the units of theta."""
        centre, offsets = centre * self.scale, offsets * self.scale.unsqueeze(1)
        sections = self._sections(2 * offsets.shape[1] + 1)
        total, products = _total(probe(self.network, centre, offsets, rows) for rows in sections)
        return total.mul_(self.scale), products

    def take(self, rows: Tensor) -> Loss:
        """Restrict each member to its own rows, of shape (members, batch)."""
        return self._replace(data=self.data.take(rows))

    def _sections(self, n_points: int) -> list[Dataset]:
        return self.data.sections(len(self.scale) * n_points * max(self.network.sizes[1:]))


def _total(pairs: Iterable[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    return reduce(lambda total, pair: (total[0].add_(pair[0]), total[1].add_(pair[1])), pairs)
