"""The multiplicative group: positive noise, stretched, under signs that never change.

With G the loss's gradient, <.> the mean over draws, and the sign held in g::

    weights = g noise                   (paired: the sum of a positive and a negative term)
    Y = g <noise G> + precision g^2 E[noise^2] - 1
    g <- g exp(X)

The -1 is the entropy's gradient. The prior, centred on 0, lies on each magnitude: one on a pair's
sum alone would be improper.
"""

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.distributions import POSITIVE
from skbayesdisc._inference.lie.group import Family, Group, average

SIGNS = ("paired", "weight", "node")

_FLOOR = 0.1  # In units. A magnitude that starts near 0 would take long to grow.


class Multiplicative(Group):
    """The element is g, of shape (members, 2 if paired else 1, n_parameters)."""

    bases = tuple(POSITIVE)

    @staticmethod
    def start(weights: Tensor, family: Family, generator: Generator) -> Tensor:
        floor = _FLOOR * family.unit
        if family.signs == "paired":
            terms = [weights.clamp(min=0) + floor, weights.clamp(max=0) - floor]
            return torch.stack(terms, dim=1) / family.base.mean
        by_chance = torch.empty_like(weights).uniform_(-1, 1, generator=generator)
        signs = torch.where(weights == 0, by_chance, weights)
        if family.signs == "node":
            for outgoing in family.matrices(signs):
                outgoing[..., 0::2], outgoing[..., 1::2] = 1, -1
        return (weights.abs() + floor).copysign(signs)[:, None] / family.base.mean

    @property
    def noise_shape(self) -> tuple[int, ...]:
        return self.element.shape[1:]

    def act(self, noise: Tensor) -> Tensor:
        weights = noise[:, :, 0] * self.element[:, :1]
        if self.family.signs == "paired":
            weights.addcmul_(noise[:, :, 1], self.element[:, 1:])
        return weights

    def direction(self, noise: Tensor, weights: Tensor, gradient: Tensor) -> Tensor:
        slope = average(noise.mul_(gradient.unsqueeze(2)))
        precision = self.prior.width_precision  # Once anchored, each magnitude has its own.
        if precision is None:
            precision = self.prior.precision.unsqueeze(-2)
        slope.addcmul_(self.element, precision, value=self.family.base.mean_square)
        return slope.mul_(self.element).sub_(1)

    def move(self, tangent: Tensor) -> None:
        self.element.mul_(tangent.exp_())

    def anchor(self, firmness: Tensor) -> None:
        """Hold each magnitude, which is a width, by the prior of its own mean square."""
        precision = self.element**-2 / self.family.base.mean_square
        self.prior = self.prior._replace(width_precision=precision)
