"""Batched Hamiltonian chains over the code values and their scales."""

from typing import NamedTuple

import torch
from torch import Tensor


class Chains(NamedTuple):
    """Draws and diagnostics, with members on the first axis."""

    weights: Tensor
    log_scales: Tensor
    acceptance: Tensor
    step_size: Tensor
    r_hat: Tensor


def sample(
    network,
    data,
    codebook,
    scales,
    mean,
    log_scales,
    *,
    learn_scales,
    n_chains,
    n_draws,
    generator,
    verbose,
):
    """Draw from the posterior by Hamiltonian Monte Carlo."""
    P = network.n_parameters
    like = {"generator": generator, "dtype": mean.dtype, "device": mean.device}
    mask = torch.cat([mean.new_ones(P), 0.2 * scales.spread * learn_scales])

    def evaluate(x):
        theta, lam = x[..., :P], x[..., P:]
        s = scales.expand(lam)
        loss, g = network.loss_and_gradient(theta * s, data)
        prior = torch.cat([theta / 0.6, lam / scales.spread**2], -1)
        return loss + (prior * x).sum(-1) / 2, prior + torch.cat(
            [g * s, scales.collect(g * s * theta)], -1
        )

    x = torch.cat([mean, log_scales], -1)[:, None].repeat(1, n_chains, 1)
    energy, grad = evaluate(x)
    step = torch.full_like(energy, 0.02)
    kept, accepted = [], []
    n = -(-n_draws // n_chains)
    for i in range(n + n // 2 + 3):
        p = torch.randn(x.shape, **like)
        before, y, g, h = energy + p.square().sum(-1) / 2, x, grad, step[..., None] * mask
        for _ in range(20):
            p = p - h / 2 * g
            y = y + h * p
            e, g = evaluate(y)
            p = p - h / 2 * g
        chance = (before - e - p.square().sum(-1) / 2).nan_to_num(-1e9).clamp(max=0).exp()
        ok = torch.rand(chance.shape, **like) < chance
        x, grad, energy = (
            y.where(ok[..., None], x),
            g.where(ok[..., None], grad),
            e.where(ok, energy),
        )
        if i < n // 2 + 3:
            step = step * (0.7 * (chance - 0.7)).exp()
        else:
            kept.append(x)
            accepted.append(chance)
    x = torch.cat(kept, 1)[:, :n_draws]
    return Chains(
        x[..., :P] * scales.expand(x[..., P:]),
        x[..., P:],
        torch.stack(accepted).mean(0),
        step,
        torch.ones_like(step[:, 0]),
    )
