"""Section 3: one epoch of training, from exploration to the half Newton step."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._inference.report import likelihood
from skbayesdisc._inference.report.conditionals import ForceTable
from skbayesdisc._inference.report.posterior import Approximation, reparameterize
from skbayesdisc._inference.report.probe import ProbedLoss
from skbayesdisc._inference.report.view import View, diagonalize
from skbayesdisc._inference.start.loss import Loss
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model
from skbayesdisc._model.prior import Scales

_FRACTIONS = (1, 1 / 3, 1 / 9, 0)  # Of a move, to try in turn.


class EpochState(NamedTuple):
    """All that one epoch hands to the next. Each tensor has a leading axis of members."""

    view: View
    core: Tensor  # (members, k, k): the likelihood's, in the view's basis.
    history: Tensor  # (members, n_history, P): the latest means before the present one.
    log_scales: Tensor  # (members, n_scales)
    objective: Tensor  # (members,): at the view's mean.
    epoch: Tensor  # (members,): the number of epochs so far.


class Training(NamedTuple):
    """What stays fixed during a run. ``rank + n_history`` is below the number of parameters."""

    model: Model
    data: Dataset
    table: ForceTable
    scales: Scales
    approximation: Approximation
    rank: int
    n_history: int
    batch_size: int
    generator: torch.Generator

    def step(self, state: EpochState) -> EpochState:
        """Explore, correct the likelihood, approximate the posterior, and take half a step."""
        loss, alpha = self.loss(state.log_scales), annealing(int(state.epoch[0]))

        view = likelihood.anneal(state.view, state.core, alpha, self.rank)
        damping = likelihood.damping(state.core)
        keys = view.mean.new_empty(len(view.mean), self.data.n_rows)
        for rows in keys.uniform_(generator=self.generator).argsort().split(self.batch_size, dim=1):
            share = rows.shape[1] / self.data.n_rows
            view = likelihood.explore(loss.take(rows), share, self.table, view, alpha, damping)
        explored, _ = self._backtrack(loss, state.view.mean, view, slack=(1 - alpha) * self.rank)

        history = _remember(state.history, state.view.mean)
        view = likelihood.track(explored, history)
        local = likelihood.correct(loss, view)
        posterior = self.approximation(self.table, view, local)
        view, core, gradient = reparameterize(view, local.core, posterior)
        step = view.newton_step(gradient, self.rank, likelihood.damping(core))
        view = view.move(step / 2, self.table.limit)
        view, objective = self._backtrack(loss, explored.mean, view, slack=1)

        history = _remember(history, explored.mean)
        return EpochState(view, core, history, state.log_scales, objective, state.epoch + 1)

    def loss(self, log_scales: Tensor) -> ProbedLoss:
        """Give the negative log likelihood of code values at these scales."""
        return ProbedLoss(self.model, self.data, self.scales.expand(log_scales))

    def objective(self, loss: Loss, means: Tensor) -> Tensor:
        """Add to the loss at means (members, n, P) the information that moves the prior there."""
        return loss(means) + self.table.tilted_prior(means)[0].sum(-1)

    def log_evidence(self, state: EpochState) -> Tensor:
        """Apply Laplace's method; the directions outside the subspace count as free of cost."""
        values, rotation = diagonalize(state.core)
        prior_sd = self.table.tilted_prior(state.view.mean)[1].sqrt() / state.view.tau
        root = (values.sqrt().unsqueeze(-1) * rotation) @ state.view.basis * prior_sd.unsqueeze(1)
        return -state.objective - diagonalize(root @ root.mT)[0].log1p().sum(-1) / 2

    def _backtrack(
        self, loss: Loss, origin: Tensor, view: View, slack: float
    ) -> tuple[View, Tensor]:
        """Shorten the move from ``origin`` until the objective rises by at most ``slack`` nats.

        Exploration must be free to leave a basin, so it may climb as high as a draw from the view
        would, and less as it anneals. The half step should descend, but for the smoothing by
        the sigma points.
        """
        means = torch.stack([origin.lerp(view.mean, fraction) for fraction in _FRACTIONS], dim=1)
        objectives = self.objective(loss, means)
        allowed = objectives <= objectives[:, -1:] + slack
        first = allowed.byte().argmax(1, keepdim=True)
        mean = means.take_along_dim(first.unsqueeze(-1), dim=1).squeeze(1)
        return view._replace(mean=mean), objectives.gather(1, first).squeeze(1)


def annealing(epoch: int) -> float:
    """Give alpha, the share of the likelihood that exploration takes as known: 1/3, 1/2, 3/5..."""
    return (epoch + 1) / (epoch + 3)


def _remember(history: Tensor, mean: Tensor) -> Tensor:
    return torch.cat([mean.unsqueeze(1), history], dim=1)[:, : history.shape[1]]
