"""The Lie-group rule as an inference method: score the ladder, train runs on it, and mix them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Generator, Tensor
from tqdm.auto import tqdm

from skbayesdisc._inference.lie import automatic, ladder, scoring
from skbayesdisc._inference.lie.history import History
from skbayesdisc._inference.lie.runs import Recipe, Runs, Start
from skbayesdisc._inference.lie.scoring import Scores
from skbayesdisc._inference.lie.summary import Summary
from skbayesdisc._inference.lie.training import Plan
from skbayesdisc._inference.protocol import (
    Checkpoint,
    DivergedError,
    Inference,
    Problem,
    Result,
    cannot_go_on,
    stacked,
)
from skbayesdisc._model.model import Model

_DIVERGED = 100  # A run has diverged if it ends at this many times the loss that it began with.
_DWARFING = 2  # A chunk this many times the earlier rows needs other rungs than they did.


@dataclass(frozen=True)
class LieRule(Inference):
    """Kiral, Möllenhoff and Khan's rule.

    If ``incremental``, the rows come on top of those that the checkpoint has seen. The model's
    layers may be wider than the checkpoint's. The diagnostics are the epochs' ``losses`` a row.
    """

    recipe: Recipe
    momentum: float
    n_samples: int
    n_epochs: int | None  # None is automatic.
    batch_size: int
    tol: float
    n_draws: int
    verbose: bool
    incremental: bool = False

    def run(
        self, problem: Problem, checkpoints: Sequence[Checkpoint], generator: Generator
    ) -> list[Result]:
        model, data, _ = problem
        before = self._recall(checkpoints[0], data.inputs)
        n_fits = before.n_fits if before else 0
        # With one seed for all calls, the same errors would recur and add up.
        generator.manual_seed(generator.initial_seed() + n_fits)
        earlier = before.summary if before and self.incremental else None
        summary = Summary.of(data, generator, earlier)
        plan = self._plan(problem, earlier)
        start = partial(Runs, self.recipe, problem, summary, generator)

        scores = self._score(start, problem, plan, before, checkpoints[0], generator)
        positions, shares = self._place(scores, model)
        runs = _resumed(start, positions, before, checkpoints)
        if earlier:
            chunk = scoring.sample(data, scoring.MOST_ROWS, generator)
            best = runs.draw(scoring.N_DRAWS, [int(shares.argmax())])[0]
            runs.remember(earlier, chunk, scoring.likeness(model, best, chunk, earlier.weight))
        curves = self._train(runs, problem, plan).unflatten(1, (len(checkpoints), -1))

        widenings = scores.widening(model, positions)
        family, sizes = self.recipe.family, model.network.sizes
        history = History(family, n_fits + 1, sizes, positions, scores, summary)
        elements = runs.group.element.cpu().unflatten(0, (len(checkpoints), -1))
        return [
            Result(
                self._mix(runs, member, shares, widenings),
                history.arrays() | {"elements": elements[member].numpy().copy()},
                {"losses": curves[:, member].numpy() @ shares},
            )
            for member in range(len(checkpoints))
        ]

    def floats_needed(self, problem: Problem, n_members: int) -> int:
        model, data, _ = problem
        activations = 3 * min(data.n_rows, self.batch_size) * sum(model.network.sizes)
        one_draw = 8 * model.n_parameters + activations
        one_run = (12 + scoring.N_DRAWS) * model.n_parameters + self.n_samples * one_draw
        n_pilots = ladder.N_RUNGS * scoring.N_FOLDS if self.recipe.adaptive else 0
        n_runs = max(n_members * self._n_runs(model), n_pilots)
        return n_runs * one_run + (n_members + 1) * self.n_draws * model.n_parameters

    def block_size(self, problem: Problem) -> int:
        per_member = problem.model.n_parameters * self.n_samples * self._n_runs(problem.model)
        return max(1, automatic.CHEAP_PARAMETERS // per_member)

    def _recall(self, checkpoint: Checkpoint, inputs: Tensor) -> History | None:
        """Read a checkpoint, refusing one that belongs to another family of distributions."""
        if not checkpoint:
            return None
        history = History.read(checkpoint, inputs)
        if history.family != self.recipe.family:
            raise cannot_go_on(history.family)
        return history._replace(summary=history.summary.widened(inputs.shape[1]))

    def _plan(self, problem: Problem, earlier: Summary | None) -> Plan:
        model, data, _ = problem
        n_steps, share = automatic.n_steps(data.n_rows, self.batch_size), 1.0
        if earlier:
            n_steps = automatic.n_chunk_steps(data.n_rows, earlier.n_rows, self.batch_size)
            share = 1 / (1 + earlier.weight / float(data.weights.sum()))
        n_batches = math.ceil(data.n_rows / self.batch_size)
        n_epochs = self.n_epochs or automatic.n_epochs(n_steps, n_batches, model.n_parameters)
        rate = self.recipe.learning_rate(n_epochs * n_batches) * automatic.chunk_rate_factor(share)
        return Plan(n_epochs, self.batch_size, self.n_samples, rate, self.momentum, self.tol)

    def _score(
        self,
        start: Start,
        problem: Problem,
        plan: Plan,
        before: History | None,
        checkpoint: Checkpoint,
        generator: Generator,
    ) -> Scores:
        """Score the rungs on a stream's new chunk, or else on folds."""
        model, data, _ = problem
        if not self.recipe.adaptive:
            return Scores(np.zeros((1, 1)), 0)
        if before and self.incremental and data.weights.sum() < _DWARFING * before.summary.weight:
            rungs = np.arange(ladder.N_RUNGS)
            draws = _resumed(start, rungs, before, [checkpoint]).draw(scoring.N_DRAWS)
            return scoring.prequential(
                model, draws, data, before.scores, before.summary.weight, generator
            )
        return scoring.pilot(start, self.recipe, model, data, plan, generator)

    def _n_runs(self, model: Model) -> int:
        n_runs = automatic.n_runs(model.n_parameters, stream=self.incremental)
        return min(n_runs, self.recipe.n_rungs)

    def _place(self, scores: Scores, model: Model) -> tuple[np.ndarray, np.ndarray]:
        """Give the runs' positions and their shares of the draws.

        One fit puts its runs where the scores are good. A stream keeps them on separate rungs,
        which its further chunks can then tell apart.
        """
        shares, n_runs = ladder.shares(scores.sums.max(1), scores.weight), self._n_runs(model)
        if not self.incremental:
            return ladder.positions(shares, n_runs), np.full(n_runs, 1 / n_runs)
        best = np.sort(np.argsort(-shares, kind="stable")[:n_runs])
        return best.astype(float), shares[best] / shares[best].sum()

    def _train(self, runs: Runs, problem: Problem, plan: Plan) -> Tensor:
        """Train, with a progress bar, and give the losses (epochs, runs) unless it diverges."""
        model, data, _ = problem
        batch = data.section(0, plan.batch_size)
        at_start = (model.loss(runs.draw(1)[:, 0], batch) / batch.weights.sum()).cpu()
        rounds = []
        with tqdm(total=plan.n_epochs, unit="epoch", disable=not self.verbose) as bar:
            for losses in runs.train(data, plan):
                rounds.append(losses)
                bar.set_postfix(loss=float(losses[-1].mean()), refresh=False)
                bar.update(len(losses))
                if not losses.isfinite().all():
                    break
        settled = rounds[-1].median(0).values < _DIVERGED * at_start.clamp(min=1)
        if not (settled.all() and runs.group.element.isfinite().all()):
            raise DivergedError(f"Training diverged at learning_rate={plan.learning_rate:.3g}.")
        return torch.cat(rounds)

    def _mix(
        self, runs: Runs, member: int, shares: np.ndarray, widenings: np.ndarray
    ) -> np.ndarray:
        """Draw from a member's runs in proportion to their shares."""
        counts = ladder.allot(shares, self.n_draws)
        pairs = enumerate(counts.tolist(), member * len(shares))
        draws = np.concatenate([runs.draw(n, [i])[0].cpu().numpy() for i, n in pairs])
        draws[:, draws.shape[1] - widenings.shape[1] :] += widenings.repeat(counts, axis=0)
        return draws


def _resumed(
    start: Start, positions: np.ndarray, before: History | None, members: Sequence[Checkpoint]
) -> Runs:
    """Give each member a run at each position, from the nearest element that it has, if any."""
    runs = start(np.tile(positions, len(members)))
    if before:
        nearest = abs(positions[:, None] - before.positions).argmin(1)
        elements = stacked(members, "elements", runs.group.element)[:, nearest]
        runs.resume(elements.flatten(0, 1), before.sizes)
    return runs
