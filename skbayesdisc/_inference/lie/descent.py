"""Momentum and step control in the Lie algebra, the same for every group.

Every direction Y lies in the tangent space at the identity, so directions can be averaged::

    M <- momentum M + (1 - momentum) Y
    V <- 0.99 V + 0.01 (1 + Y^2)
    X = -rate pace M / sqrt(V)

While Y is small, X is the plain momentum step. Where Y is large, as it is far from the optimum or
with many rows, a coordinate moves by about ``rate`` at most. The fixed points are the same.
"""

import torch
from torch import Tensor

from skbayesdisc._inference.lie.group import Group

_MEMORY = 0.99


class Descent:
    """The running averages for one group's tangents."""

    def __init__(self, group: Group, momentum: float) -> None:
        element = group.element
        self._pace = -element.new_tensor(group.pace)[:, None]
        self._momentum = momentum
        self._mean = torch.zeros_like(element)
        self._power = torch.ones_like(element)
        self._one = element.new_ones(())

    def step(self, direction: Tensor, rate: Tensor) -> Tensor:
        """Take in Y and overwrite it with X."""
        self._mean.lerp_(direction, 1 - self._momentum)
        self._power.lerp_(
            torch.addcmul(self._one, direction, direction, out=direction), 1 - _MEMORY
        )
        return torch.rsqrt(self._power, out=direction).mul_(self._mean).mul_(rate * self._pace)
