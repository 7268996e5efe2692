"""The learning rule over minibatches: draw weights, find the direction, move the element.

Epochs run in rounds. Between rounds the host shuffles, sets the rates and reads the losses. Within
one, a step finds all that it needs in tensors, so a GPU replays it without waiting for the host.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.graphs import replayed
from skbayesdisc._inference.lie.descent import Descent
from skbayesdisc._inference.lie.group import Group
from skbayesdisc._inference.lie.noise import N_OFFSETS, NoisePool
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model

_STEPS_PER_ROUND = 50  # Or one epoch, if that is longer.
_WARM_UP = 0.05  # The share of the schedule in which the rate rises.
_STALLED_ROUNDS = 3


class Plan(NamedTuple):
    """How to train. ``loss_factor`` multiplies the rows' summed loss: 1 over the temperature."""

    n_epochs: int
    batch_size: int
    n_samples: int
    learning_rate: float
    momentum: float
    loss_factor: float
    tol: float


class Stepper:
    """One step of the rule, and the tables from which a round's steps read."""

    def __init__(
        self, group: Group, model: Model, data: Dataset, plan: Plan, generator: Generator
    ) -> None:
        element = group.element
        self.n_batches = math.ceil(data.n_rows / plan.batch_size)
        self.epochs_per_round = math.ceil(_STEPS_PER_ROUND / self.n_batches)
        n_steps = self.epochs_per_round * self.n_batches
        batch_size = math.ceil(data.n_rows / self.n_batches)
        factor = plan.loss_factor * data.n_rows / batch_size  # A batch stands for all the rows.

        self._group, self._model, self._generator = group, model, generator
        self._data = data.reweighted(factor)
        self._total_weight = plan.loss_factor * data.weights.sum()
        self._descent = Descent(group, plan.momentum)
        shape = (len(element), plan.n_samples, *group.noise_shape)
        self._noise = NoisePool(group.family.base, shape, element)
        self._position = element.new_zeros(1, dtype=torch.int64)
        self._rows = self._position.new_empty(n_steps, len(element), batch_size)
        self._offsets = self._position.new_empty(n_steps)
        self._rates = element.new_empty(n_steps)
        self._losses = element.new_empty(n_steps, len(element), plan.n_samples)
        # One shuffle an epoch serves all members, as each numbers the rows in its own way.
        numberings = [torch.arange(data.n_rows, device=element.device)]
        self._numberings = torch.stack(numberings + [self._permutation() for _ in element[1:]])

    def prepare(self, rates: Tensor) -> None:
        """Fill the tables for a round of whole epochs, with one rate a step."""
        self._position.zero_()
        self._rates[: len(rates)] = rates
        self._noise.refill(self._generator)
        self._offsets.random_(N_OFFSETS, generator=self._generator)
        if self.n_batches > 1:
            self._shuffle()

    def step(self) -> None:
        """Move the element once, in place, reading nothing back from the device."""
        group, position, batch = self._group, self._position, self._data
        if self.n_batches > 1:
            batch = batch.take(self._rows.index_select(0, position)[0])
        noise = self._noise.window(self._offsets.index_select(0, position))
        weights = group.act(noise)
        loss, gradient = self._model.loss_and_gradient(weights, batch)
        direction = group.direction(noise, weights, gradient)
        group.move(self._descent.step(direction, self._rates.index_select(0, position)))
        self._losses.index_copy_(0, position, loss[None])
        position.add_(1)

    def losses(self, n_epochs: int) -> Tensor:
        """Give the mean loss of a row, (epochs, members), in the round's first epochs."""
        by_epoch = self._losses.unflatten(0, (-1, self.n_batches))[:n_epochs]
        return by_epoch.mean((1, 3)) / self._total_weight

    def _permutation(self) -> Tensor:
        generator = self._generator
        return torch.randperm(self._data.n_rows, generator=generator, device=generator.device)

    def _shuffle(self) -> None:
        """Order the rows anew for each epoch; a short last batch wraps round."""
        for epoch in self._rows.split(self.n_batches):
            order = self._permutation()
            order = torch.cat([order, order[: epoch[:, 0].numel() - len(order)]])
            epoch.copy_(self._numberings[:, order.view(self.n_batches, -1)].transpose(0, 1))


def train(
    group: Group, model: Model, data: Dataset, plan: Plan, generator: Generator
) -> Iterator[Tensor]:
    """Train the group's element in place, yielding each round's losses (epochs, members).

    The rate rises briefly and falls along a cosine. Once every member's loss has stayed within
    ``tol`` for three rounds, the rest of the fall is squeezed into as many.
    """
    stepper = Stepper(group, model, data, plan, generator)
    step = replayed(stepper.step, generator) if group.capturable else stepper.step
    remaining, progress = plan.n_epochs, 0.0
    history: list[Tensor] = []
    while remaining:
        n_epochs = min(stepper.epochs_per_round, remaining)
        n_steps = n_epochs * stepper.n_batches
        stride = (1 - progress) / (remaining * stepper.n_batches)
        times = progress + stride * (torch.arange(n_steps, dtype=torch.float64, device="cpu") + 0.5)
        rates = (times / _WARM_UP).clamp(max=1) * (times * (math.pi / 2)).cos() ** 2
        stepper.prepare(plan.learning_rate * rates)
        for _ in range(n_steps):
            step()
        losses = stepper.losses(n_epochs).cpu()
        yield losses
        remaining, progress = remaining - n_epochs, progress + stride * n_steps
        history.append(losses.mean(0))
        recent = torch.stack(history[-_STALLED_ROUNDS:])
        if len(recent) == _STALLED_ROUNDS and (recent.amax(0) - recent.amin(0)).max() < plan.tol:
            remaining = min(remaining, _STALLED_ROUNDS * stepper.epochs_per_round)


def draw(group: Group, n_draws: int, generator: Generator) -> Tensor:
    """Draw weights (members, n_draws, n_parameters) from fresh noise, into the host's memory."""
    element = group.element
    noise = element.new_empty(len(element), 1, *group.noise_shape)
    draws = element.new_empty(len(element), n_draws, group.family.n_parameters, device="cpu")
    for out in draws.split(1, dim=1):
        out.copy_(group.act(group.family.base.fill(noise, generator)))
    return draws
