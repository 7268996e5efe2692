"""Momentum, step control and the schedule in the Lie algebra, the same for every group.

Every direction Y lies in the tangent space at the identity, so directions can be averaged::

    M <- momentum M + (1 - momentum) Y
    V <- 0.99 V + 0.01 (1 + Y^2)
    X = -rate M / sqrt(V)

While Y is small, X is the plain momentum step. Where Y is large, as it is far from the optimum or
with many rows, a coordinate moves by about ``rate`` at most. The fixed points are the same.
"""

import math

import torch
from torch import Tensor

from skbayesdisc._inference.lie.group import Group

# V must follow Y's fall within the shortest runs, of a few hundred steps. A draw enters its own V
# by one minus this, which biases the fixed points by as much.
_SECOND_MOMENT_DECAY = 0.99
_WARM_UP = 0.05  # The share of a run in which the rate rises: V starts far too small.


def schedule(progress: float) -> float:
    """Give the share of the peak rate, a brief rise and then a cosine, at a progress in [0, 1]."""
    return min(progress / _WARM_UP, 1) * (1 + math.cos(math.pi * progress)) / 2


class Descent:
    """The running averages M, ``first_moment``, and V, ``second_moment``, of one group."""

    def __init__(self, group: Group, momentum: float) -> None:
        element = group.element
        self.first_moment = torch.zeros_like(element)
        self.second_moment = torch.ones_like(element)
        self._downhill = -element.new_tensor(group.relative_rates)[:, None]
        self._momentum = momentum
        self._one = element.new_ones(())

    def step(self, direction: Tensor, rate: Tensor | float) -> Tensor:
        """Take in Y and overwrite it with X."""
        M, V, Y = self.first_moment, self.second_moment, direction
        M.lerp_(Y, 1 - self._momentum)
        V.lerp_(torch.addcmul(self._one, Y, Y, out=Y), 1 - _SECOND_MOMENT_DECAY)
        return torch.rsqrt(V, out=Y).mul_(M).mul_(rate * self._downhill)
