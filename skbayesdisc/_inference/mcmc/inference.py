"""Markov chains as an inference method."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from skbayesdisc._inference.mcmc import sampler
from skbayesdisc._inference.protocol import (
    Checkpoint,
    Inference,
    Problem,
    Result,
    by_member,
    stacked,
)
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.prior import Prior

_VECTORS_IN_A_CHAIN = 12
_FIRST_SPREAD = 0.3  # Of random code values: below the prior's, so that no unit begins saturated.
_MOST_MEMBERS, _FLOATS_PER_BLOCK = 16, 2**23  # Larger blocks outgrow the cache and run slower.


@dataclass(frozen=True)
class Sampler(Inference):
    """Draws from the whole posterior over the code values and their scales.

    The chains start at a checkpoint's ``mean`` and ``log_scales``, or else at random.
    """

    prior: Prior
    n_chains: int = 4
    n_draws: int = 128
    verbose: bool = False

    def run(
        self, problem: Problem, checkpoints: Sequence[Checkpoint], generator: torch.Generator
    ) -> list[Result]:
        model, data, layout = problem
        like = data.inputs
        scales = self.prior.scales(model, layout, like)
        if checkpoints[0]:
            mean, log_scales = (stacked(checkpoints, name, like) for name in ("mean", "log_scales"))
        else:
            mean = like.new_empty(len(checkpoints), model.n_parameters)
            mean.normal_(std=_FIRST_SPREAD, generator=generator)
            log_scales = like.new_zeros(len(checkpoints), len(scales.spread))
        chains = sampler.sample(
            data,
            Codebook.bisected(self.prior.n_bisections, like),
            scales,
            mean,
            log_scales,
            learn_scales=self.prior.learn_scales,
            n_chains=self.n_chains,
            n_draws=self.n_draws,
            generator=generator,
            verbose=self.verbose,
        )
        diagnostics = chains._asdict()
        draws = diagnostics.pop("weights").cpu().numpy()
        diagnostics["squared_scales"] = scales.importances(diagnostics.pop("log_scales"))
        return list(map(Result, draws, checkpoints, by_member(diagnostics)))

    def floats_needed(self, problem: Problem, n_members: int) -> int:
        vectors = n_members * (2 * self.n_draws + _VECTORS_IN_A_CHAIN * self.n_chains)
        activations = problem.activation_floats(n_members * self.n_chains)
        return vectors * problem.model.n_parameters + activations

    def block_size(self, problem: Problem) -> int:
        return max(1, min(_MOST_MEMBERS, _FLOATS_PER_BLOCK // self.floats_needed(problem, 1)))
