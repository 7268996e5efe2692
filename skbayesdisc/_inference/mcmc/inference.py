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
from skbayesdisc._inference.mcmc.monitor import Agreement, Monitor
from skbayesdisc._inference.mcmc.run import Run
from skbayesdisc._inference.protocol import (
    Checkpoint,
    DivergedError,
    Inference,
    Problem,
    Result,
    members_in_cache,
    stacked,
)
from skbayesdisc._inference.start.loss import Loss
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.coded import CodedDraws
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.hierarchy import Hierarchy, Parametrization
from skbayesdisc._model.prior import Scales

_FIRST_SPREAD = 0.3  # Of the first theta: below the prior's 1, so that no unit begins saturated.
_WARM_UP_SHARE = 1 / 4  # Of a run, however long it becomes.
_LEAST_WARM_UP = 8  # Times the steps between two draws, however few draws are asked for.

# The steps between two draws. More rows make the posterior stiffer and each step shorter, so the
# steps grow as a power of the rows; but a low one, since each draw is then nearer to the mean.
_USUAL_ROWS, _USUAL_STEPS, _GROWTH = 500, 28, 1 / 4
_LEAST_STEPS, _MOST_STEPS = 16, 160  # At 50 rows and at 500,000.
_BATCH_SIZE = 512  # Smaller batches heat the chains, and save little: the other costs remain.

# Limits on the Monte Carlo error of a probability. Chains run on while they pass the aim.
_AIM = 0.08  # One chain in four that is off by a half gives just over this.
_CHEAP_AIM = 0.04  # On a table of up to two batches, stages are cheap enough to ask for more.
_TOLERANCE = 0.12  # Half a chain that is sure of the wrong class gives just over this.
_R_HAT_OF_MODES = 2  # Beyond, the chains lie further apart than each one's draws spread.

# The codebook's depths to try: a byte a weight, or two where labels with little noise need them.
_DEPTHS = 7, 12
_ROUNDING_COST = 0.003  # In nats a row: about what the seed changes.
_CHECKED_DRAWS = 32  # With fewer, chance would move that cost by as much.

_VECTORS_IN_A_CHAIN = 12  # Its state, and what a gradient holds at once.


class _Draw(NamedTuple):
    """What is kept of all chains' positions at one time."""

    parameters: Tensor  # (chains, n_parameters)
    log_variances: Tensor  # (chains, inputs): of the weights out of each input, under the prior.

    @classmethod
    def at(cls, position: Tensor, prior: Parametrization) -> _Draw:
        scales = prior.scales(position)
        variances = prior.model.network.weights(scales)[0].square().mean(1)
        return cls(prior.theta(position) * scales, variances.log())


@dataclass(frozen=True)
class Sampler(Inference):
    """Draws from the whole posterior over the weights and their scales, rounded to code values.

    After a warm-up, the chains run in stages of ``n_draws`` in all, until they agree or have run
    ``max_stages``. The draws are then spread evenly over all but the first quarter of the run.
    Chains in far-apart modes meet in the one of most evidence, and drop their draws so far.

    The chains start at a checkpoint's ``position``; failing that at the report's ``mean`` and
    ``log_scales``; or else at random. The diagnostics are the rounded draws' `Agreement`,
    ``n_chains``, ``n_steps``, each stage's ``losses`` a row, the ``coded`` draws, the last one's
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
        prior = self.prior.build(model, layout, data.inputs)
        start = self._start(problem, prior, checkpoints, generator)
        run = Run(prior, data, start, _BATCH_SIZE, generator)
        monitor = Monitor.of(model, data)
        draws, stages = self._sample(run, prior, data, monitor, generator)

        results = []
        for i, position in enumerate(run.position.split(self.n_chains)):
            coded, depth = self._coded(monitor, draws.parameters[i].flatten(0, 1))
            rounded = start.double().new_tensor(coded.decode()).view_as(draws.parameters[i])
            coded = coded.take(self._kept)
            nats = Codebook.exact(depth).lengths.numpy()[coded.codes[-1]].sum()
            evidences = _evidences(prior, data, position, generator)
            diagnostics = monitor.double().judge(rounded)._asdict() | {
                "converged": _converged(stages[-1][i], data),
                "n_chains": self.n_chains,
                "n_steps": run.n_steps,
                "losses": np.array([stage[i].loss for stage in stages]),
                "coded": coded,
                "n_bisections": depth,
                "description_length": nats / math.log(2),
                "log_evidence": float(evidences.logsumexp(0)) - math.log(self.n_chains),
                # A geometric mean: at times a sparse unit lends a useless column a large share.
                "squared_scales": draws.log_variances[i].mean((0, 1)).exp().cpu().numpy(),
            }
            results.append(Result(coded, {"position": position.cpu().numpy().copy()}, diagnostics))
        return results

    def floats_needed(self, problem: Problem, n_members: int) -> int:
        n_stages = min(self.max_stages, Sampler.max_stages)  # A higher cap is seldom reached.
        n_held = (n_stages + 1) * self.n_draws + _VECTORS_IN_A_CHAIN * self.n_chains
        vectors = n_members * n_held + 3 * self.n_draws + 3 * RANK
        activations = problem.activation_floats(n_members * self.n_chains)
        return vectors * problem.model.n_parameters + activations

    def block_size(self, problem: Problem) -> int:
        n_vectors = 2 * self.n_draws + _VECTORS_IN_A_CHAIN * self.n_chains
        floats = n_vectors * problem.model.n_parameters + problem.activation_floats(self.n_chains)
        return members_in_cache(floats)

    @property
    def _stage(self) -> int:
        """The draws that each chain gives in a stage."""
        return -(-self.n_draws // self.n_chains)

    @property
    def _kept(self) -> np.ndarray:
        """Where ``n_draws`` lie among all chains' draws: the last chains may lose their first."""
        n_extra = self.n_chains * self._stage - self.n_draws
        firsts = self._stage * np.arange(self.n_chains - n_extra, self.n_chains)
        return np.delete(np.arange(self.n_chains * self._stage), firsts)

    @property
    def _warm_up(self) -> int:
        """The length of the warm-up, in the time between two draws."""
        return max(math.ceil(self._stage * _WARM_UP_SHARE / (1 - _WARM_UP_SHARE)), _LEAST_WARM_UP)

    def _sample(
        self,
        run: Run,
        prior: Parametrization,
        data: Dataset,
        monitor: Monitor,
        generator: torch.Generator,
    ) -> tuple[_Draw, list[list[Agreement]]]:
        """Warm up and run the stages; give the draws, and each stage's verdict on each member."""
        n_steps, aim = _steps_per_draw(data), _aim(data)
        history: list[_Draw] = []
        stages: list[list[Agreement]] = []
        run.warm_up(self._warm_up * n_steps)
        while True:
            for _ in tqdm(range(self._stage), f"Stage {len(stages) + 1}", disable=not self.verbose):
                run.advance(n_steps)
                history.append(_Draw.at(run.position, prior))
            draws = self._thinned(history, n_stages=len(stages) + 1)
            agreements = [monitor.judge(member) for member in draws.parameters]
            stages.append(agreements)
            if len(stages) == self.max_stages or all(a.disagreement <= aim for a in agreements):
                return draws, stages
            lagging = np.array([a.lagging for a in agreements])
            if lagging.any():
                evidences = _evidences(prior, data, run.position, generator).view(lagging.shape)
                run.follow(_leaders(lagging, evidences.cpu().numpy()))
                history.clear()

    def _thinned(self, history: list[_Draw], n_stages: int) -> _Draw:
        """Pick a stage's worth of evenly spaced draws, as tensors (members, chains, draws, ...)."""
        n_usable = int((self._warm_up + n_stages * self._stage) * (1 - _WARM_UP_SHARE))
        usable = history[-max(n_usable, self._stage) :]
        places = np.linspace(len(usable) - 1, 0, self._stage)[::-1].round().astype(int)
        fields = zip(*(usable[place] for place in places), strict=True)
        return _Draw(*(torch.stack(each, 1).unflatten(0, (-1, self.n_chains)) for each in fields))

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

    def _coded(self, monitor: Monitor, draws: Tensor) -> tuple[CodedDraws, int]:
        """Round draws (draws, P), at the least depth that leaves their predictions as good."""
        if not draws.isfinite().all():
            raise DivergedError("Training diverged.")
        checked = slice(None, None, -(-len(draws) // _CHECKED_DRAWS))
        allowed = monitor.predictive_loss(draws[checked]) + _ROUNDING_COST
        for depth in _DEPTHS if self.n_bisections is None else [self.n_bisections]:
            values = Codebook.exact(depth).values.to(draws)
            coded = CodedDraws.nearest(monitor.model.network, draws, values)
            if monitor.predictive_loss(draws.new_tensor(coded.take(checked).decode())) < allowed:
                break
        return coded, depth


def _evidences(
    prior: Parametrization, data: Dataset, position: Tensor, generator: torch.Generator
) -> Tensor:
    """Estimate the log evidence of the mode that each chain is in."""
    estimates = [
        log_evidence(Loss(prior.model, data, prior.scales(chain)), prior.theta(chain), generator)
        for chain in position.split(1)
    ]
    return torch.cat(estimates)


def _leaders(lagging: np.ndarray, evidences: np.ndarray) -> list[int]:
    """Send chains (members, chains) to their member's best in evidence, if its mode is another.

    The lower loss alone would not do: it may be that of a chain that has memorised noise.
    """
    chains = np.arange(lagging.size).reshape(lagging.shape)
    best = chains[:, :1] + evidences.argmax(axis=1, keepdims=True)
    return np.where(lagging == lagging.flat[best], chains, best).ravel().tolist()


def _aim(data: Dataset) -> float:
    return _CHEAP_AIM if data.n_rows <= 2 * _BATCH_SIZE else _AIM


def _converged(last: Agreement, data: Dataset) -> bool:
    """Forgive a miss of the aim only to chains that mix slowly, not to those in different modes."""
    if last.lagging.any():
        return last.disagreement <= _CHEAP_AIM
    return last.disagreement <= (_aim(data) if last.r_hat > _R_HAT_OF_MODES else _TOLERANCE)


def _steps_per_draw(data: Dataset) -> int:
    n_steps = _USUAL_STEPS * (float(data.weights.sum()) / _USUAL_ROWS) ** _GROWTH
    return int(min(max(n_steps, _LEAST_STEPS), _MOST_STEPS))
