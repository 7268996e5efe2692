"""Rotations of orthonormal hidden weights.

A hidden layer's weights, transposed if need be to n x m with n >= m, are orthonormal columns times
positive gains. With s the noise scale, G the gradient by the columns and <.> the mean over draws::

    columns = rotate(Q, s noise / sqrt(n))
    Y = <G columns' - columns G'> Q / (2 sqrt(n))
    Q <- rotate(Q, X / sqrt(n))

Y is the skew direction of the Lie algebra, held as its n x m product with Q. Rotations change
neither the entropy nor the prior. The gains have no noise and move multiplicatively; the biases and
the last layer follow the additive rule.
"""

import math
from functools import cached_property

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.group import Family, Group, average


def rotate(frame: Tensor, velocity: Tensor) -> Tensor:
    """Apply the Cayley transform of the rotation that gives a frame (..., n, m) a velocity.

    What part of the velocity no rotation gives is ignored. Only an m x m system is solved, and its
    symmetric part is at least the identity.
    """
    within = frame.mT @ velocity
    across = velocity - frame @ within
    system = (across.mT @ across).add_(within.mT).sub_(within).div_(4)
    system.diagonal(dim1=-2, dim2=-1).add_(1)
    return torch.linalg.solve_ex(system, across.add_(frame, alpha=2), left=False)[0] - frame


class Stiefel(Group):
    """The element is a parameter vector with each Q in its weights' place, and then the gains."""

    bases = ("gaussian",)
    tempered = False
    elementwise = False
    capturable = False  # Some of the solvers that torch picks on CUDA synchronise.

    @staticmethod
    def start(weights: Tensor, family: Family, generator: Generator) -> Tensor:
        gains = []
        for frame in _frames(family, weights):
            gains.append(frame.norm(dim=-2))
            U, _, Vh = torch.linalg.svd(frame, full_matrices=False)
            frame.copy_(U @ Vh)  # The polar factor: the nearest orthonormal frame.
        return torch.cat([weights, *gains], dim=1)

    def act(self, noise: Tensor) -> Tensor:
        family, scale = self.family, self.family.noise_scale
        centre, gains = self._split(self.element[:, None])
        weights = torch.addcmul(centre, noise, self.family.unit, value=scale)
        frames = (_frames(family, vector) for vector in (centre, noise, weights))
        for gain, frame, kick, out in zip(gains, *frames, strict=True):
            torch.mul(rotate(frame, kick * (scale * _entry(frame))), gain, out=out)
        return weights

    def direction(self, noise: Tensor, weights: Tensor, gradient: Tensor) -> Tensor:
        family = self.family
        centre, gains = self._split(self.element[:, None])
        tangent = torch.empty_like(self.element)
        turns, stretches = self._split(tangent[:, None])
        if self.prior.mean.ndim:  # Its pull, unlike that towards 0, also turns the frames.
            gradient.sub_((self.prior.mean * self.prior.precision).unsqueeze(-2))
        torch.addcmul(average(gradient), centre[:, 0], self.prior.precision, out=turns[:, 0])
        turns.mul_(self.family.unit)
        vectors = (centre, weights, gradient, self.prior.precision.unsqueeze(-2), turns)
        for gain, stretch, frame, drawn, slope, precision, turn in zip(
            gains, stretches, *(_frames(family, vector) for vector in vectors), strict=True
        ):
            # The gains cancel: (slope gain) (drawn / gain)' = slope drawn'.
            skew = slope @ (drawn.mT @ frame) - drawn @ (slope.mT @ frame)
            torch.mul(average(skew), _entry(frame) / 2, out=turn[:, 0])
            stretch[:, 0] = average(slope * drawn).sum(-2, keepdim=True)
            stretch.addcmul_(gain.square(), precision[..., :1, :])
        return tangent

    def move(self, tangent: Tensor) -> None:
        family = self.family
        (centre, gains), (turns, stretches) = self._split(self.element), self._split(tangent)
        for frame, turn in zip(_frames(family, centre), _frames(family, turns), strict=True):
            moved = rotate(frame, turn * _entry(frame))
            # One Newton-Schulz step towards the polar factor keeps rounding from building up.
            frame.copy_(torch.baddbmm(moved, moved, moved.mT @ moved, beta=1.5, alpha=-0.5))
            turn.zero_()
        centre.addcmul_(turns, self.family.unit)
        for gain, stretch in zip(gains, stretches, strict=True):
            gain.mul_(stretch.exp_())

    def by_coordinate(self, values: Tensor) -> Tensor:
        return torch.cat([values, *(frame[0] for frame in _frames(self.family, values))])

    def _split(self, vector: Tensor) -> tuple[Tensor, list[Tensor]]:
        """View the parameters, and each hidden layer's gains as (..., 1, m)."""
        parameters, *gains = vector.split_with_sizes(self._lengths, dim=-1)
        return parameters, [gain.unsqueeze(-2) for gain in gains]

    @cached_property
    def _lengths(self) -> list[int]:
        family = self.family
        return [family.n_parameters, *(frame.shape[-1] for frame in _frames(family, family.unit))]


def _frames(family: Family, parameters: Tensor) -> list[Tensor]:
    """View each hidden layer's weights as (..., n, m) with n >= m."""
    hidden = family.matrices(parameters)[: -1 if family.has_output else None]
    return [weight if weight.shape[-2] > weight.shape[-1] else weight.mT for weight in hidden]


def _entry(frame: Tensor) -> float:
    """Give the root mean square of an orthonormal frame's entries."""
    return 1 / math.sqrt(frame.shape[-2])
