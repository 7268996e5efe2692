"""Langevin dynamics at a nearly constant speed, with masses that follow the curvature.

With g the gradient of the energy, which may be a minibatch's, step t does

    mass      <- (1 - r) mass + r (1 + g^2),   r = min(1, 2 / t)
    velocity  <- velocity - h g / sqrt(mass)
    position  <- position + h velocity / sqrt(mass).

Every few steps a thermostat mixes fresh noise into the velocity, and rescales it to the speed that
it has at temperature 1. So no chain can diverge, and the heat of a minibatch's noise is taken out.

The chains are not Metropolis-adjusted. Exactness needs an energy error near 1 for the whole
network, so a step that shrinks as the network grows, and all rows in each gradient. The bias of a
prediction depends instead on the error in each direction, which the masses keep small.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

STEPS_PER_REFRESH = 4  # Noise costs as much as the rest of a step, and friction acts slowly.
# The masses average over about the last half of the run. They must forget, since hidden units
# change their roles; and they adapt ever more slowly, so that the bias of adapting dies away.
_FORGETTING = 2
# Over the speed, the most by which it may stray. In many dimensions that is next to nothing. In
# few, the speed's own fluctuations pass, since removing them would cool the stiffest direction by a
# fifth.
_SLACK = 8


class Chains(NamedTuple):
    """The state of all chains, each (chains, dimension); `advance` updates it in place."""

    position: Tensor
    velocity: Tensor
    mass: Tensor  # At equilibrium, the mean squared gradient is the mean curvature.
    n_steps: Tensor  # (): so far.

    @classmethod
    def at(cls, position: Tensor) -> Chains:
        """Put chains at rest."""
        velocity, mass = torch.zeros_like(position), torch.ones_like(position)
        return cls(position.clone(), velocity, mass, position.new_zeros(()))


def advance(
    chains: Chains,
    gradient: Callable[[Tensor], Tensor],
    step_size: Tensor,
    persistence: Tensor,
    generator: torch.Generator,
) -> None:
    """Refresh the velocity, then take `STEPS_PER_REFRESH` steps of ``step_size``.

    ``persistence`` is the number of steps over which the velocity forgets its direction.
    """
    position, velocity, mass, n_steps = chains
    one, forgetting = mass.new_ones(()), mass.new_full((), _FORGETTING)
    for i in range(STEPS_PER_REFRESH):
        g = gradient(position)
        mass.lerp_(torch.addcmul(one, g, g), (forgetting / n_steps.add_(one)).clamp_(max=one))
        stride = mass.rsqrt().mul_(step_size)
        velocity.addcmul_(stride, g, value=-1)
        if i == 0:
            _thermostat(velocity, (-STEPS_PER_REFRESH / persistence).exp(), generator)
        position.addcmul_(stride, velocity)


def _thermostat(velocity: Tensor, kept: Tensor, generator: torch.Generator) -> None:
    """Keep a share of the velocity, add noise for the rest, and hold the speed near sqrt(d)."""
    noise = torch.empty_like(velocity).normal_(generator=generator)
    velocity.mul_(kept).addcmul_(noise, (1 - kept**2).sqrt())
    speed, usual = velocity.norm(dim=-1, keepdim=True), math.sqrt(velocity.shape[-1])
    velocity.mul_(speed.clamp(usual - _SLACK / usual, usual + _SLACK / usual) / speed)
