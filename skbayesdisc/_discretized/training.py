"""Section 3: a training run, as a start and then one `step` an epoch."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from skbayesdisc._dataset import Dataset
from skbayesdisc._discretized import curvature, evidence, likelihood
from skbayesdisc._discretized.conditionals import ForceTable
from skbayesdisc._discretized.descent import descend
from skbayesdisc._discretized.loss import Loss
from skbayesdisc._discretized.posterior import Approximation, reparameterize
from skbayesdisc._discretized.scales import Scales
from skbayesdisc._discretized.view import View, orthonormalize
from skbayesdisc._network import Network

_START_SPREAD = 0.3
_WALL = 20.0
_STEPS_PER_ROUND = 20
_PROBES = 96
_LAG = 1
_SLACK = 0.25


class State(NamedTuple):
    """All that one epoch hands to the next. Each tensor has a leading axis of members."""

    view: View
    core: Tensor  # (members, k, k): the likelihood's, in the view's basis.
    history: Tensor  # (members, n_history, P): the latest means before the present one.
    log_scales: Tensor  # (members, n_scales)


class Training(NamedTuple):
    """What stays fixed during a run. ``rank + n_history`` is below the number of parameters."""

    network: Network
    data: Dataset
    table: ForceTable
    scales: Scales
    approximation: Approximation
    rank: int
    n_history: int
    batch_size: int
    generator: torch.Generator

    def loss(self, log_scales: Tensor) -> Loss:
        """Give the negative log likelihood of code values at these scales."""
        return Loss(self.network, self.data, self.scales.expand(log_scales))

    def start(self, n_members: int, n_rounds: int, *, learn_scales: bool) -> State:
        """Descend from random values, in rounds with an update of the scales between them."""
        variance, limit = self.table.codebook.variance, self.table.limit
        log_scales = variance.new_zeros(n_members, len(self.scales.spread))
        noise = variance.new_empty(n_members, 1 + self.n_history, self.network.n_parameters)
        noise.normal_(generator=self.generator)
        mean, loss = (_START_SPREAD * noise[:, 0]).clamp(-limit, limit), self.loss(log_scales)
        for remaining in reversed(range(n_rounds)):
            mean = self._descend(loss, mean)
            if learn_scales and remaining:
                probes = curvature.sketch(loss, mean, _PROBES, self.generator)
                gamma = curvature.determination(probes.mul_(variance.sqrt()))
                energy = mean**2 / variance
                gamma = evidence.share_among_layers(self.network, energy, gamma)
                log_scales = evidence.update_scales(self.scales, log_scales, energy, gamma)
                weights, loss = mean * loss.scale, self.loss(log_scales)
                mean = (weights / loss.scale).clamp(-limit, limit)
        view = self._first_view(loss, mean)
        history = mean.unsqueeze(1) + 0.01 * noise[:, 1:]
        return State(view, torch.diag_embed(view.delta), history, log_scales)

    def step(self, state: State, epoch: int) -> tuple[State, Tensor]:
        """Run an epoch, counted from zero; give the new state and the objective at its mean."""
        loss, alpha = self.loss(state.log_scales), (epoch + _LAG) / (epoch + _LAG + 1)

        view = likelihood.anneal(state.view, state.core, alpha, self.rank)
        keys = view.mean.new_empty(len(view.mean), self.data.n_rows)
        for rows in keys.uniform_(generator=self.generator).argsort().split(self.batch_size, dim=1):
            share = rows.shape[1] / self.data.n_rows
            view = likelihood.explore(loss.take(rows).gradient, share, self.table, view, alpha)
        explored, _ = self._backtrack(loss, state.view.mean, view)

        history = _remember(state.history, state.view.mean)
        view = likelihood.track(explored, history)
        local = likelihood.correct(loss.gradient, view)
        posterior = self.approximation(self.table, view, local)
        view, core, gradient = reparameterize(view, local.core, posterior)
        view = view.move(view.newton_step(gradient, self.rank) / 2, self.table.limit)
        view, objective = self._backtrack(loss, explored.mean, view)
        return State(view, core, _remember(history, explored.mean), state.log_scales), objective

    def _backtrack(self, loss: Loss, origin: Tensor, view: View) -> tuple[View, Tensor]:
        """Shorten the move from ``origin`` until the objective has risen by no more than chance."""
        means = torch.stack([origin.lerp(view.mean, share) for share in (1, 1 / 3, 1 / 9, 0)], 1)
        objectives = loss(means) + self.table.potential(means).sum(-1)
        allowed = objectives <= objectives[:, -1:] + _SLACK * self.rank
        best = allowed.byte().argmax(1, keepdim=True)
        mean = means.take_along_dim(best.unsqueeze(-1), dim=1).squeeze(1)
        return view._replace(mean=mean), objectives.gather(1, best).squeeze(1)

    def _descend(self, loss: Loss, mean: Tensor) -> Tensor:
        """Move toward the mode under a normal prior of the codebook's variance."""
        precision = 1 / self.table.codebook.variance

        def objective(theta: Tensor) -> tuple[Tensor, Tensor]:
            value, gradient = loss.value_and_gradient(theta)
            beyond = functional.softshrink(theta, wall)
            force = (precision * theta).add_(beyond, alpha=_WALL)
            penalty = (force * theta).sub_(beyond.abs_(), alpha=_WALL * wall).sum(-1)
            return value.add(penalty, alpha=0.5), force.add_(gradient)

        wall = 0.8 * float(self.table.limit)
        return descend(objective, mean, _STEPS_PER_ROUND).clamp(-self.table.limit, self.table.limit)

    def _first_view(self, loss: Loss, mean: Tensor) -> View:
        """Find the stiffest directions of a sketch of the curvature, by one power iteration."""
        tau = self.table.codebook.variance.sqrt().expand_as(mean)
        probes = curvature.sketch(loss, mean, 2 * self.rank, self.generator).mul_(tau.unsqueeze(1))
        basis = mean.new_empty(len(mean), self.rank, mean.shape[-1])
        basis.normal_(generator=self.generator)
        for _ in range(2):
            basis, _ = orthonormalize(torch.baddbmm(basis, basis @ probes.mT, probes))
        basis, _ = orthonormalize(basis)
        projected = basis @ probes.mT
        view = View(mean, tau, basis, mean.new_zeros(len(mean), self.rank))
        return view.concentrate(projected @ projected.mT, self.rank)


def _remember(history: Tensor, mean: Tensor) -> Tensor:
    return torch.cat([mean.unsqueeze(1), history], dim=1)[:, : history.shape[1]]
