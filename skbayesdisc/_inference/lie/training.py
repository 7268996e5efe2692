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
from skbayesdisc._inference.lie.descent import Descent, schedule
from skbayesdisc._inference.lie.group import Group
from skbayesdisc._inference.lie.noise import N_OFFSETS, STEPS_PER_POOL, NoisePool
from skbayesdisc._inference.lie.rehearsal import Rehearsal
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model

_STALLED_ROUNDS = 3  # Two rounds' losses often agree by chance.


class Plan(NamedTuple):
    """How long and how fast to train."""

    n_epochs: int
    batch_size: int
    n_samples: int
    learning_rate: float
    momentum: float
    tol: float


class Objective(NamedTuple):
    """The loss that each run lowers: that of the rows, and of any ``earlier`` ones, tempered.

    The runs share the inputs and targets of ``data``. Its weights may have a leading axis of runs.
    """

    model: Model
    data: Dataset
    temperatures: Tensor  # (runs,)
    earlier: Rehearsal | None = None


class Batches:
    """The rows of each step in a round.

    All runs meet the same rows, which makes their first layers one matrix product. The weights are
    tempered, and raised so that a batch stands for all the rows.
    """

    def __init__(self, objective: Objective, plan: Plan, generator: Generator) -> None:
        _, data, temperatures, _ = objective
        self.per_epoch = math.ceil(data.n_rows / plan.batch_size)
        self.epochs_per_round = math.ceil(STEPS_PER_POOL / self.per_epoch)
        size = math.ceil(data.n_rows / self.per_epoch)
        weights = data.weights / temperatures[:, None, None]
        self.total_weights = weights.sum((-2, -1))
        weights = weights.repeat_interleave(plan.n_samples, 0) * (data.n_rows / size)
        self._data, self._generator = data._replace(weights=weights), generator
        shape = self.epochs_per_round * self.per_epoch, size
        self._rows = weights.new_empty(shape, dtype=torch.int64)

    def shuffle(self) -> None:
        """Order the rows anew for each epoch of a round; a short last batch wraps round."""
        rows, n_rows = self._rows.view(self.epochs_per_round, -1), self._data.n_rows
        keys = rows.new_empty(len(rows), n_rows).random_(generator=self._generator)
        rows.copy_(keys.argsort(1).repeat(1, 2)[:, : rows.shape[1]])

    def at(self, position: Tensor) -> Dataset:
        """Give a step's rows, with weights (runs times samples, 1, rows)."""
        rows, (inputs, *labels) = self._rows.index_select(0, position)[0], self._data
        return Dataset(inputs.index_select(0, rows), *(a.index_select(-1, rows) for a in labels))


class Stepper:
    """One step of the rule, and the tables from which a round's steps read."""

    def __init__(
        self, group: Group, objective: Objective, plan: Plan, generator: Generator
    ) -> None:
        element = group.element
        self.batches = Batches(objective, plan, generator)
        n_steps = self.batches.epochs_per_round * self.batches.per_epoch
        self._group, self._model, self._generator = group, objective.model, generator
        self._earlier = objective.earlier
        self._descent = Descent(group, plan.momentum)
        shape = (len(element), plan.n_samples, *group.noise_shape)
        self._noise = NoisePool(group.family.base, shape, element)
        self._position = element.new_zeros(1, dtype=torch.int64)
        self._offsets = self._position.new_empty(n_steps)
        self._rates = element.new_empty(n_steps)
        self._losses = element.new_empty(n_steps, len(element), plan.n_samples)

    def prepare(self, rates: list[float]) -> None:
        """Fill the tables for a round of whole epochs, with one rate a step."""
        self._position.zero_()
        self._rates[: len(rates)] = self._rates.new_tensor(rates)
        self._noise.refill(self._generator)
        self._offsets.random_(N_OFFSETS, generator=self._generator)
        self.batches.shuffle()
        if self._earlier:
            self._earlier.refill()

    def step(self) -> None:
        """Move the element once, in place, reading nothing back from the device."""
        group, position = self._group, self._position
        noise = self._noise.window(self._offsets.index_select(0, position))
        weights = group.act(noise)
        batch = self.batches.at(position)
        loss, gradient = self._model.loss_and_gradient(weights.flatten(0, 1), batch)
        if self._earlier:
            rehearsed = self._earlier.batch(position, weights)
            gradient += self._model.gradient(weights.flatten(0, 1), rehearsed)
        direction = group.direction(noise, weights, gradient.view_as(weights))
        group.move(self._descent.step(direction, self._rates.index_select(0, position)))
        self._losses.index_copy_(0, position, loss.view(1, *weights.shape[:2]))
        position.add_(1)

    def losses(self, n_epochs: int) -> Tensor:
        """Give the mean loss of a row, (epochs, runs), in the round's first epochs."""
        by_epoch = self._losses.unflatten(0, (-1, self.batches.per_epoch))[:n_epochs]
        return by_epoch.mean((1, 3)) / self.batches.total_weights


def train(group: Group, objective: Objective, plan: Plan, generator: Generator) -> Iterator[Tensor]:
    """Train the group's element in place, yielding each round's losses (epochs, runs).

    The rate follows the `schedule`. Once every run's loss has stayed within ``tol`` for three
    rounds, the rest of its fall is squeezed into as many.
    """
    stepper = Stepper(group, objective, plan, generator)
    step = replayed(stepper.step, generator) if group.capturable else stepper.step
    per_epoch, epochs_per_round = stepper.batches.per_epoch, stepper.batches.epochs_per_round
    remaining, progress = plan.n_epochs, 0.0
    history: list[Tensor] = []
    while remaining:
        n_epochs = min(epochs_per_round, remaining)
        n_steps, stride = n_epochs * per_epoch, (1 - progress) / (remaining * per_epoch)
        times = (progress + stride * (i + 0.5) for i in range(n_steps))
        stepper.prepare([plan.learning_rate * schedule(time) for time in times])
        for _ in range(n_steps):
            step()
        losses = stepper.losses(n_epochs).cpu()
        yield losses
        remaining, progress = remaining - n_epochs, progress + stride * n_steps
        history.append(losses.mean(0))
        recent = torch.stack(history[-_STALLED_ROUNDS:])
        if len(recent) == _STALLED_ROUNDS and (recent.amax(0) - recent.amin(0)).max() < plan.tol:
            remaining = min(remaining, _STALLED_ROUNDS * epochs_per_round)
