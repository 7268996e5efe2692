"""Draws from the whole posterior, by chains that start from the report's."""

from typing import NamedTuple

import torch
from torch import Tensor
from tqdm.auto import tqdm

from skbayesdisc._inference.graphs import replayed
from skbayesdisc._inference.mcmc import hamiltonian
from skbayesdisc._inference.mcmc.target import SmoothCodebook, Target
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model
from skbayesdisc._model.prior import Scales

_WARM_UP, _WARM_UP_SHARE = 10, 0.2  # Trajectories: so many, and so many more for each one kept.
_CODE_MASS, _LATENT_MASS = 3.0, 100.0  # First guesses; a latent moves many weights at once.
_LATENT_LIGHTNESS = 0.35  # The scales mix slowest, so they are lighter than their curvature asks.
_MONITORED_ROWS = 64


class Chains(NamedTuple):
    """Draws and diagnostics, with members on the first axis."""

    weights: Tensor  # (members, draws, n_parameters)
    log_scales: Tensor  # (members, draws, n_scales)
    acceptance: Tensor  # (members, chains)
    step_size: Tensor  # (members, chains)
    r_hat: Tensor  # (members,)


def sample(
    data: Dataset,
    codebook: Codebook,
    scales: Scales,
    mean: Tensor,
    log_scales: Tensor,
    *,
    learn_scales: bool,
    n_chains: int,
    n_draws: int,
    generator: torch.Generator,
    verbose: int,
) -> Chains:
    """Run ``n_chains`` from each member's ``mean`` and ``log_scales``; a trajectory is a draw."""
    model = scales.model
    target = Target(data, SmoothCodebook.build(codebook), scales, learn_scales)
    start = target.position(mean, log_scales)
    latent = torch.arange(start.shape[1], device=start.device) >= model.n_parameters
    mass = torch.full_like(start[0], _CODE_MASS).masked_fill_(latent, _LATENT_MASS)
    lightness = torch.ones_like(mass).masked_fill_(latent, _LATENT_LIGHTNESS)
    state = hamiltonian.init(target, start.unsqueeze(1).repeat(1, n_chains, 1), mass)
    step = replayed(lambda: hamiltonian.step(target, state, generator), generator)

    n_kept = -(-n_draws // n_chains)
    n_warm_up = _WARM_UP + int(_WARM_UP_SHARE * n_kept)
    weights = mean.new_empty(len(mean), n_kept, n_chains, model.n_parameters)
    log_scales = mean.new_empty(len(mean), n_kept, n_chains, len(scales.spread))
    n_accepted = torch.zeros_like(state.energy)
    for i in tqdm(range(-n_warm_up, n_kept), "Sampling", unit="trajectory", disable=not verbose):
        step()
        if i < 0:
            hamiltonian.adapt(state, n_warm_up + i, lightness)
        else:
            weights[:, i] = target.weights(state.position)
            log_scales[:, i] = target.log_scales(state.position)
            n_accepted += state.accepted

    return Chains(
        weights.flatten(1, 2)[:, -n_draws:],
        log_scales.flatten(1, 2)[:, -n_draws:],
        n_accepted / n_kept,
        state.step_size,
        torch.stack([_agreement(model, data, draws) for draws in weights]),
    )


def split_r_hat(values: Tensor) -> Tensor:
    """Compare the half chains of values (draws, chains, quantities), pooling the quantities.

    This is Gelman and Rubin's ratio of the total spread to that within a half chain. It is near 1
    when they agree, and NaN for chains of under four draws.
    """
    n = len(values) // 2
    if n < 2:
        return values.new_full((), torch.nan)
    halves = torch.cat([values[:n], values[-n:]], dim=1)
    within, between = halves.var(0).mean(), halves.mean(0).var(0).mean()
    return ((n - 1) / n + between / within.clamp(min=1e-12)).sqrt()


def _agreement(model: Model, data: Dataset, draws: Tensor) -> Tensor:
    """Take `split_r_hat` of the probabilities that draws (draws, chains, P) give some labels."""
    stride = -(-data.n_rows // _MONITORED_ROWS)
    rows = data.take(torch.arange(0, data.n_rows, stride, device=draws.device))
    return split_r_hat(model.log_probability(draws, rows).exp())
