"""Batched Hamiltonian Monte Carlo that tunes its own step and masses.

The chains are not Metropolis-adjusted. Exactness needs an energy error near 1 for the whole
network, so a step that shrinks as the network grows; the bias in any one weight or prediction
depends instead on the error per dimension. Each chain holds that error small, and rejects only the
trajectories that diverge.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

N_LEAPFROG_STEPS = 32
_ERROR = 0.11  # The unit of energy error, over the square root of the dimension.
_DIVERGENCE = 10  # In that unit.
_TARGET = 0.7  # For the mean of exp(-|error|), in that unit.
_JITTER = 0.2  # Varies the trajectories' length, so that none resonates.
_FIRST_STEP = 0.06


class Energy(Protocol):
    """A negative log density of positions (..., dimension)."""

    def energy(self, position: Tensor) -> Tensor:
        """Give its value, of shape (...)."""

    def gradient(self, position: Tensor) -> Tensor:
        """Give its gradient."""


class State(NamedTuple):
    """Chains of shape (members, chains); `step` updates each tensor in place."""

    position: Tensor  # (members, chains, dimension)
    energy: Tensor
    gradient: Tensor
    step_size: Tensor
    mass: Tensor  # (members, 1, dimension): the mean squared gradient, which is the curvature's.
    error: Tensor  # Of the last trajectory, in units of _ERROR * sqrt(dimension).

    @property
    def accepted(self) -> Tensor:
        """Whether the last trajectory stood."""
        return self.error < _DIVERGENCE


def init(target: Energy, position: Tensor, mass: Tensor) -> State:
    """Start chains at ``position`` with a first guess at the masses, of shape (dimension,)."""
    energy = target.energy(position)
    return State(
        position.clone(),
        energy,
        target.gradient(position),
        torch.full_like(energy, _FIRST_STEP),
        mass.repeat(len(position), 1, 1),
        torch.zeros_like(energy),
    )


def step(target: Energy, state: State, generator: torch.Generator) -> None:
    """Follow one trajectory from fresh momenta, and keep its end unless it diverged."""
    jitter = torch.empty_like(state.energy).uniform_(1 - _JITTER, 1 + _JITTER, generator=generator)
    stride = (state.step_size * jitter).unsqueeze(-1) * state.mass.rsqrt()
    momentum = torch.empty_like(state.position).normal_(generator=generator)
    before = state.energy + momentum.square().sum(-1) / 2
    position, gradient = leapfrog(target, state.position, momentum, state.gradient, stride)
    energy = target.energy(position)
    error = (energy + momentum.square().sum(-1) / 2 - before).abs().nan_to_num(math.inf)
    state.error.copy_(error / (_ERROR * math.sqrt(position.shape[-1])))

    accepted = state.accepted
    state.position.copy_(position.where(accepted.unsqueeze(-1), state.position))
    state.gradient.copy_(gradient.where(accepted.unsqueeze(-1), state.gradient))
    state.energy.copy_(energy.where(accepted, state.energy))


def leapfrog(
    target: Energy, position: Tensor, momentum: Tensor, gradient: Tensor, stride: Tensor
) -> tuple[Tensor, Tensor]:
    """Give the trajectory's last position and gradient; ``momentum`` is updated in place."""
    position = position.clone()
    for i in range(N_LEAPFROG_STEPS):
        momentum.addcmul_(stride, gradient, value=-1 if i else -0.5)
        gradient = target.gradient(position.addcmul_(stride, momentum))
    momentum.addcmul_(stride, gradient, value=-0.5)
    return position, gradient


def adapt(state: State, n_done: int, lightness: Tensor | float = 1.0) -> None:
    """Tune each chain's step, and move the masses toward ``lightness`` times the squared gradient.

    This is for warm-up alone: a chain that goes on shortening its step in stiff regions lingers
    there, which biases the scales upward.
    """
    state.step_size.mul_((((-state.error).exp() - _TARGET) / math.sqrt(1 + n_done / 5)).exp())
    curvature = state.gradient.square().mean(1, keepdim=True) + 1
    state.mass.lerp_(lightness * curvature, max(1 / (n_done + 2), 0.1))
