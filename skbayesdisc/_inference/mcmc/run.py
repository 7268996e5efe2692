"""The chains of some members, on their way through one posterior."""

from __future__ import annotations

import math
from functools import partial, reduce

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._inference.graphs import replayed
from skbayesdisc._inference.mcmc import langevin
from skbayesdisc._inference.mcmc.batches import Batches
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.hierarchy import Parametrization

# In units of the masses. Hidden units move the outputs in much the same way, so the stiffest
# direction is far stiffer than one coordinate. Steps over 0.2 heat it, and raise the log loss; with
# the noise of minibatches, steps over 0.1 do.
_STEP_SIZE, _BATCH_STEP_SIZE = 0.15, 0.1
# In steps. At first much friction takes out the energy of the fall into the posterior. Later the
# velocity lasts about as long as a free coordinate needs to cross its prior.
_FIRST_PERSISTENCE, _PERSISTENCE = 10, 40
# Annealing begins where the norm of the rows' gradient is this much for each dimension. Many
# parameters each have a short way to go, so a network on a few thousand rows needs none. That is as
# well: under a weak likelihood the scales of what only many rows reveal fade for a long time.
_FIRST_PULL = 0.5
_STEPS_PER_DOUBLING = 70  # Of the likelihood's power, at least: any faster, and chains fall behind.
_STEPS_PER_LOOK = 96  # At the residuals of all rows, or more if that would cost over a tenth.
_LOOK_COST = 0.1
_FIRST_LOOK = 32  # Steps: by then the chains know the easy rows. The looks then space out.


class Run:
    """Chains (chains, dimension) that share their batches."""

    def __init__(
        self,
        prior: Parametrization,
        data: Dataset,
        position: Tensor,
        batch_size: int,
        generator: torch.Generator,
    ) -> None:
        self._prior, self._chains = prior, langevin.Chains.at(position)
        self._batches = Batches(prior.model, data, batch_size, generator)
        self._floats_per_row = len(position) * max(prior.model.network.sizes[1:])
        self._persistence = position.new_full((), _PERSISTENCE)
        self._power = position.new_ones(())  # Of the likelihood.
        step_size = position.new_tensor(_STEP_SIZE if self._batches.is_whole else _BATCH_STEP_SIZE)
        arguments = self._chains, self.gradient, step_size, self._persistence, generator
        self._advance = replayed(partial(langevin.advance, *arguments), generator)

        steps_per_pass = data.n_rows / batch_size / 2  # A forward pass costs half a gradient.
        self._look_interval = max(_STEPS_PER_LOOK, steps_per_pass / _LOOK_COST)
        self._next_look = max(_FIRST_LOOK, 2 * steps_per_pass)
        self.n_steps = 0

    def warm_up(self, n_steps: int) -> None:
        """Bring the likelihood in by degrees over half of the steps or more, and then settle.

        The chains must never be far from equilibrium. There the gradient is huge, and so are the
        masses, so that a chain can only creep.
        """
        pull = float((self.gradient(self.position) - self.position).double().norm(dim=1).mean())
        allowed = _FIRST_PULL * self._prior.dimension
        first_power = allowed / pull if allowed < pull < math.inf else 1
        self._persistence.fill_(_FIRST_PERSISTENCE)
        n_annealing = max(n_steps // 2, int(-_STEPS_PER_DOUBLING * math.log2(first_power)))
        for power in np.geomspace(first_power, 1, n_annealing // langevin.STEPS_PER_REFRESH):
            self._power.fill_(power)
            self.advance(langevin.STEPS_PER_REFRESH)
        self._persistence.fill_(_PERSISTENCE)
        self.advance(n_steps // 2)

    @property
    def position(self) -> Tensor:
        """View where the chains are now."""
        return self._chains.position

    def advance(self, n_steps: int) -> None:
        """Take ``n_steps`` steps."""
        for _ in range(0, n_steps, langevin.STEPS_PER_REFRESH):
            self._advance()
            self.n_steps += langevin.STEPS_PER_REFRESH
            if self.n_steps >= self._next_look:
                self._batches.adapt(self._prior.parameters(self.position))
                self._next_look += min(self._look_interval, self.n_steps)

    def follow(self, leaders: list[int]) -> None:
        """Move each chain to where its leader is. Its velocity stays, so they part at once."""
        for state in self._chains.position, self._chains.mass:
            state.copy_(state[leaders])

    def gradient(self, position: Tensor) -> Tensor:
        """Estimate the gradient of the negative log posterior from the next batch."""
        return self._prior.gradient(self._loss_gradient, position)

    def _loss_gradient(self, parameters: Tensor) -> Tensor:
        sections = self._batches.draw().sections(self._floats_per_row)
        parts = (self._prior.model.gradient(parameters, rows) for rows in sections)
        return reduce(Tensor.add_, parts).mul_(self._power)
