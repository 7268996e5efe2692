"""Where training begins: near a mode, with the prior's scales set and a first view.

The report starts from random parameters and an empty basis. Its epochs get from there to a mode
too, but gradient steps do so for less, and the scales must be set before the epochs begin.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from skbayesdisc._inference.report.training import EpochState, Training
from skbayesdisc._inference.report.view import View, orthonormalize
from skbayesdisc._inference.start import curvature, evidence
from skbayesdisc._inference.start.descent import descend
from skbayesdisc._inference.start.loss import Loss

_SPREAD = 0.3  # Of the random first values.
_STEPS_PER_ROUND = 20  # No mode need be found exactly, since the scales move after each round.
_WALL, _WALL_STIFFNESS = 0.8, 20.0  # From this share of the largest mean on, the prior steepens.


def random_point(run: Training, n_members: int) -> tuple[Tensor, Tensor]:
    """Draw means (members, P), and give log scales (members, n_scales) of zero."""
    mean = run.data.inputs.new_empty(n_members, run.model.n_parameters)
    mean.normal_(std=_SPREAD, generator=run.generator)
    return mean, mean.new_zeros(n_members, len(run.scales.spread))


def start(
    run: Training, mean: Tensor, log_scales: Tensor, n_rounds: int, *, learn_scales: bool
) -> EpochState:
    """Descend in rounds, with an update of the scales between one round and the next."""
    loss = run.loss(log_scales)
    for remaining in reversed(range(n_rounds)):
        mean = _toward_mode(run, loss, mean)
        if learn_scales and remaining:
            sd = run.table.codebook.variance.sqrt()
            standard = replace(loss, scale=loss.scale * sd)
            log_scales = evidence.update(standard, run.scales, mean / sd, log_scales, run.generator)
            weights, loss = mean * loss.scale, run.loss(log_scales)
            mean = weights / loss.scale

    view = _first_view(run, loss, mean)
    jitter = mean.new_empty(len(mean), run.n_history, mean.shape[-1])
    history = jitter.normal_(std=0.01, generator=run.generator).add_(mean.unsqueeze(1))
    objective = run.objective(loss, mean.unsqueeze(1)).squeeze(1)
    epoch = torch.zeros(len(mean), dtype=torch.int64, device="cpu")
    return EpochState(view, torch.diag_embed(view.delta), history, log_scales, objective, epoch)


def _toward_mode(run: Training, loss: Loss, mean: Tensor) -> Tensor:
    """Descend under a normal prior of the codebook's variance, steepened near its largest value."""
    precision, limit = 1 / float(run.table.codebook.variance), float(run.table.limit)

    def objective(theta: Tensor) -> tuple[Tensor, Tensor]:
        value, gradient = loss.value_and_gradient(theta.unsqueeze(1))
        beyond = functional.softshrink(theta, _WALL * limit)
        penalty = theta.square().add_(beyond.square(), alpha=_WALL_STIFFNESS).sum(-1)
        force = theta.add(beyond, alpha=_WALL_STIFFNESS)
        return (
            value[:, 0].add(penalty, alpha=precision / 2),
            gradient[:, 0].add(force, alpha=precision),
        )

    return descend(objective, mean, _STEPS_PER_ROUND).clamp(-limit, limit)


def _first_view(run: Training, loss: Loss, mean: Tensor) -> View:
    """Find the stiffest directions of a sketch of the curvature, by subspace iteration."""
    tau = run.table.codebook.variance.sqrt().expand_as(mean)
    probes = curvature.sketch(loss, mean, 2 * run.rank, run.generator).mul_(tau.unsqueeze(1))
    basis = mean.new_empty(len(mean), run.rank, mean.shape[-1]).normal_(generator=run.generator)
    for _ in range(2):
        basis, _ = orthonormalize(torch.baddbmm(basis, basis @ probes.mT, probes))
        basis, _ = orthonormalize(basis)  # The product is too ill-conditioned for one pass.
    projected = basis @ probes.mT
    view = View(mean, tau, basis, mean.new_zeros(len(mean), run.rank))
    return view.concentrate(projected @ projected.mT, run.rank)
