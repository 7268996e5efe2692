"""Markov chains as an inference method: how long they run, and what they hand back."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from skbayesdisc._inference.mcmc.evidence import RANK, log_evidence
from skbayesdisc._inference.mcmc.monitor import Monitor
from skbayesdisc._inference.mcmc.run import Run
from skbayesdisc._inference.protocol import (
    Checkpoint,
    DivergedError,
    Inference,
    Problem,
    Result,
    stacked,
)
from skbayesdisc._inference.start.loss import Loss
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.coded import CodedDraws
from skbayesdisc._model.hierarchy import Hierarchy, Parametrization
from skbayesdisc._model.prior import Scales

_FIRST_SPREAD = 0.3  # Of the first theta: below the prior's 1, so that no unit begins saturated.
_WARM_UP_SHARE = 1 / 4  # Of a run, however long it becomes.
_LEAST_WARM_UP = 8  # In the steps between two draws; the fall into the posterior takes about half.

# Over these steps a typical prediction on a small table loses half of its autocorrelation.
_SMALL_TABLE, _STEPS_PER_DRAW = 500, 20
# More rows make the posterior stiffer, and the steps shorter, by about their square root. The steps
# grow a little more slowly than that, and only up to a limit, where one draw is as good as many.
_GROWTH, _MOST_GROWTH = 0.5, 8
_BATCH_SIZE = 512  # Smaller batches heat the chains, and save little: the other costs remain.

# Limits on the Monte Carlo error of a probability. Chains run on while they pass the aim.
_AIM = 0.08  # One chain in four that is off by a half gives just over this.
_CHEAP_AIM = 0.04  # On a table that fits in a batch, stages are cheap enough to ask for more.
_TOLERANCE = 0.12  # Half a chain that is sure of the wrong class gives just over this.

# The codebook's depths to try: a byte a weight, or two where labels with little noise need them.
_DEPTHS = 7, 12
_ROUNDING_COST = 0.003  # In nats a row: about what the seed changes.
_CHECKED_DRAWS = 32  # With fewer, chance would move that cost by as much.

_VECTORS_IN_A_CHAIN = 12  # Its state, and what a gradient holds at once.
_MOST_MEMBERS, _FLOATS_PER_BLOCK = 16, 2**23  # Larger blocks outgrow the cache and run slower.


class _Schedule(NamedTuple):
    """Lengths in rounds. In a round each chain takes some steps, and leaves a draw."""

    steps_per_round: int
    warm_up: int
    stage: int


@dataclass(frozen=True)
class Sampler(Inference):
    """Draws from the whole posterior over the weights and their scales, rounded to code values.

    After a warm-up, the chains run in stages of ``n_draws`` in all, until they agree or have run
    ``max_stages``. The draws are then spread evenly over all but the first quarter of the run.

    The chains start at a checkpoint's ``position``; failing that at the report's ``mean`` and
    ``log_scales``; or else at random. The diagnostics are the fields of `Agreement`, ``n_chains``,
    ``n_steps``, each stage's ``losses`` a row, the ``coded`` draws, the last one's
    ``description_length`` in bits, ``log_evidence``, and each input's ``squared_scales``.
    """

    prior: Hierarchy
    n_bisections: int | None = None
    n_chains: int = 4
    n_draws: int = 128
    max_stages: int = 4
    verbose: bool = False

    def run(
        self, problem: Problem, checkpoints: Sequence[Checkpoint], generator: torch.Generator
    ) -> list[Result]:
        model, data, layout = problem
        prior, schedule = self.prior.build(model, layout, data.inputs), self._schedule(problem)
        start = self._start(problem, prior, checkpoints, generator)
        run, monitor = Run(prior, data, start, _BATCH_SIZE, generator), Monitor.of(model, data)
        aim = _CHEAP_AIM if data.n_rows <= _BATCH_SIZE else _AIM
        progress = tqdm(desc="Sampling", unit="round", disable=not self.verbose)

        def rounds(n: int) -> list[Tensor]:
            progress.total = progress.n + n
            steps = schedule.steps_per_round
            return [(run.advance(steps), progress.update())[0] for _ in range(n)]

        with progress:
            run.anneal(schedule.warm_up // 2 * schedule.steps_per_round)
            rounds(schedule.warm_up - schedule.warm_up // 2)
            history: list[Tensor] = []
            losses = []
            for n_stages in range(1, self.max_stages + 1):
                history += rounds(schedule.stage)
                n_usable = (schedule.warm_up + n_stages * schedule.stage) * (1 - _WARM_UP_SHARE)
                history = history[-max(int(n_usable), schedule.stage) :]
                kept = np.linspace(len(history) - 1, 0, schedule.stage).round().astype(int)[::-1]
                members = torch.stack([history[i] for i in kept], 1).split(self.n_chains)
                results = [self._result(prior, monitor, positions) for positions in members]
                losses.append([result.diagnostics["loss"] for result in results])
                if all(result.diagnostics["disagreement"] <= aim for result in results):
                    break
                leaders = [
                    member * self.n_chains + leader
                    for member, result in enumerate(results)
                    for leader in result.diagnostics["leaders"]
                ]
                if leaders != list(range(len(start))):
                    run.follow(leaders)
                    history = []

        return [
            result._replace(
                diagnostics={
                    **result.diagnostics,
                    **self._summary(problem, prior, positions, generator),
                    "losses": curve,
                    "n_steps": run.n_steps,
                }
            )
            for result, positions, curve in zip(results, members, np.array(losses).T, strict=True)
        ]

    def floats_needed(self, problem: Problem, n_members: int) -> int:
        n_positions = (self.max_stages + 1) * self.n_draws + _VECTORS_IN_A_CHAIN * self.n_chains
        vectors = n_members * n_positions + 3 * self.n_draws + 3 * RANK
        activations = problem.activation_floats(n_members * self.n_chains)
        return vectors * problem.model.n_parameters + activations

    def block_size(self, problem: Problem) -> int:
        n_vectors = 2 * self.n_draws + _VECTORS_IN_A_CHAIN * self.n_chains
        floats = n_vectors * problem.model.n_parameters + problem.activation_floats(self.n_chains)
        return max(1, min(_MOST_MEMBERS, _FLOATS_PER_BLOCK // floats))

    def _schedule(self, problem: Problem) -> _Schedule:
        n_rows = max(float(problem.data.weights.sum()), _SMALL_TABLE)
        growth = min((n_rows / _SMALL_TABLE) ** _GROWTH, _MOST_GROWTH)
        stage = -(-self.n_draws // self.n_chains)
        warm_up = max(math.ceil(stage * _WARM_UP_SHARE / (1 - _WARM_UP_SHARE)), _LEAST_WARM_UP)
        return _Schedule(int(_STEPS_PER_DRAW * growth), warm_up, stage)

    def _start(
        self,
        problem: Problem,
        prior: Parametrization,
        checkpoints: Sequence[Checkpoint],
        generator: torch.Generator,
    ) -> Tensor:
        """Give the first positions (members * chains, dimension)."""
        model, data, layout = problem
        like = data.inputs
        if "position" in checkpoints[0]:
            earlier = [each["position"] for each in checkpoints]
            cycled = [each[np.arange(self.n_chains) % len(each)] for each in earlier]
            return like.new_tensor(np.concatenate(cycled))
        if "mean" in checkpoints[0]:
            mean, log_scales = (stacked(checkpoints, name, like) for name in ("mean", "log_scales"))
            scales = Scales.build(model, layout, self.prior.gain, like).expand(log_scales)
            return prior.position(mean * scales).repeat_interleave(self.n_chains, 0)
        position = like.new_zeros(len(checkpoints) * self.n_chains, prior.dimension)
        position[:, : -prior.n_global].normal_(std=_FIRST_SPREAD, generator=generator)
        return position

    def _result(self, prior: Parametrization, monitor: Monitor, positions: Tensor) -> Result:
        """Round one member's positions (chains, draws, dimension), and judge them."""
        parameters = torch.cat([prior.parameters(chain) for chain in positions])
        if not parameters.isfinite().all():
            raise DivergedError("Training diverged.")
        agreement = monitor.judge(parameters.unflatten(0, positions.shape[:2]))
        # In order of chain; if the chains cannot have equal shares, the last ones give one less.
        order = (
            torch.arange(len(parameters), device=parameters.device)
            .view(-1, self.n_chains)
            .T.flatten()
        )
        parameters = parameters[order < self.n_draws]
        checked = slice(None, None, -(-len(parameters) // _CHECKED_DRAWS))
        allowed = monitor.predictive_loss(parameters[checked]) + _ROUNDING_COST
        for depth in _DEPTHS if self.n_bisections is None else [self.n_bisections]:
            exact = Codebook.bisected(depth, parameters.new_empty(0, dtype=torch.float64))
            coded = CodedDraws.nearest(prior.model.network, parameters, exact.values.to(parameters))
            rounded = parameters.new_tensor(coded.decode()[checked])
            if monitor.predictive_loss(rounded) < allowed:
                break
        nats = exact.lengths.cpu().numpy()[coded.codes[-1]].sum()
        diagnostics = agreement._asdict() | {
            "converged": agreement.disagreement <= _TOLERANCE,
            "n_chains": self.n_chains,
            "n_bisections": depth,
            "coded": coded,
            "description_length": nats / math.log(2),
        }
        checkpoint = {"position": positions[:, -1].cpu().numpy().copy()}
        return Result(coded, checkpoint, diagnostics)

    def _summary(
        self,
        problem: Problem,
        prior: Parametrization,
        positions: Tensor,
        generator: torch.Generator,
    ) -> dict[str, np.ndarray | float]:
        model, data, _ = problem
        # A geometric mean, since a sparse unit lends a useless column a large share at times.
        log_squares = torch.cat(
            [model.network.weights(prior.scales(c))[0].square().mean(1).log() for c in positions]
        )
        evidences = [
            log_evidence(Loss(model, data, prior.scales(last)), prior.theta(last), generator)
            for last in positions[:, -1:]
        ]
        return {
            "squared_scales": log_squares.mean(0).exp().cpu().numpy(),
            "log_evidence": float(torch.cat(evidences).mean()),
        }
