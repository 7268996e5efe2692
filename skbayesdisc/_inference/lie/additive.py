"""The additive group: noise of a fixed width, shifted.

With u the unit, s the noise scale, G the loss's gradient and <.> the mean over draws::

    weights = g + s u noise
    Y = u (<G> + precision (g - mean))
    g <- g + u X

A shift leaves the entropy as it is.
"""

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.distributions import SYMMETRIC
from skbayesdisc._inference.lie.group import Family, Group, average


class Additive(Group):
    """The element is g, of shape (members, n_parameters)."""

    bases = tuple(SYMMETRIC)
    tempered = False

    @staticmethod
    def start(weights: Tensor, family: Family, generator: Generator) -> Tensor:
        return weights

    def act(self, noise: Tensor) -> Tensor:
        family = self.family
        return torch.addcmul(self.element[:, None], noise, family.unit, value=family.noise_scale)

    def direction(self, noise: Tensor, weights: Tensor, gradient: Tensor) -> Tensor:
        return self.prior.gradient(self.element).add_(average(gradient)).mul_(self.family.unit)

    def move(self, tangent: Tensor) -> None:
        self.element.addcmul_(tangent, self.family.unit)
