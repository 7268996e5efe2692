"""The network's negative log likelihood as a function of code values, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Self

from torch import Tensor

from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model


@dataclass(frozen=True)
class Loss:
    """The loss, on some rows, of the networks whose weights are ``scale * theta``."""

    model: Model
    data: Dataset
    scale: Tensor  # (members, P)

    def __call__(self, theta: Tensor) -> Tensor:
        """Map points (members, n, P) to their losses (members, n)."""
        weights = theta * self.scale.unsqueeze(1)
        sections = self.sections(theta.shape[1])
        return reduce(Tensor.add_, (self.model.loss(weights, rows) for rows in sections))

    def value_and_gradient(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """Map points (members, n, P) to their losses and their gradients in theta."""
        scale = self.scale.unsqueeze(1)
        weights, sections = theta * scale, self.sections(theta.shape[1])
        value, gradient = total(self.model.loss_and_gradient(weights, rows) for rows in sections)
        return value, gradient.mul_(scale)

    def take(self, rows: Tensor) -> Self:
        """Restrict each member to its own rows, of shape (members, batch)."""
        return replace(self, data=self.data.take(rows))

    def sections(self, n_points: int) -> list[Dataset]:
        """Divide the rows for work at this many points a member."""
        return self.data.sections(len(self.scale) * n_points * max(self.model.network.sizes[1:]))


def total(pairs: Iterable[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    """Add up the sections' pairs of results, in place."""
    return reduce(lambda sums, pair: (sums[0].add_(pair[0]), sums[1].add_(pair[1])), pairs)
