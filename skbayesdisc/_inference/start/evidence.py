"""MacKay's update of the prior's scales, under a normal prior on their logarithms."""

import torch
from torch import Tensor

from skbayesdisc._inference.start import curvature
from skbayesdisc._inference.start.loss import Loss
from skbayesdisc._model.network import Network
from skbayesdisc._model.prior import Scales

_PROBES = 96  # They can count no more parameters than this; a small table determines fewer.
# The next four were fitted to real tables, shuffled labels and images; see `update`,
# `occam_factor`.
_SHRINKAGE = 0.3
_STRONG, _WEAK = 0.28, 0.5  # The posterior's mean loss, over the loss of guessing.
_SKEW_EXPONENT = 0.6
# In log scale: one update can move a scale 50-fold, but no single step overshoots far.
_NEWTON_STEPS, _LONGEST_STEP = 8, 0.5


def update(
    loss: Loss, scales: Scales, z: Tensor, log_scales: Tensor, generator: torch.Generator
) -> Tensor:
    """Give new log scales, from a mode ``z`` of the posterior under a standard normal prior.

    A mode fits noise that the posterior would average out, and the many scales within a layer
    would follow it. So their prior is narrowed.
    """
    energy = z.square()
    gamma = curvature.determination(curvature.sketch(loss, z, _PROBES, generator))
    gamma = occam_factor(loss, z, gamma) * share_among_layers(loss.model.network, energy, gamma)
    spread = torch.where(_spans(scales).any(0), scales.spread, _SHRINKAGE * scales.spread)
    return maximize(scales, log_scales, energy, gamma, spread**-2)


def maximize(
    scales: Scales, log_scales: Tensor, energy: Tensor, gamma: Tensor, precision: Tensor
) -> Tensor:
    """Move the log scales s toward the highest evidence, for fixed weights.

    ``energy`` is each weight's square over its prior variance, and ``gamma`` is how far the data
    determine it, from 0 to 1. If s changes each weight's log scale by x, the update minimizes

        sum_i (gamma_i x_i + energy_i exp(-2 x_i) / 2) + sum_g precision_g s_g^2 / 2.

    For separate groups and no prior that is MacKay's rule, exp(2 x) = sum(energy) / sum(gamma).
    Groups overlap, so each step divides by the row sums of a Hessian, which bound it.
    """
    before = scales.expand(log_scales)
    overlap = (scales.expand(torch.ones_like(scales.spread)) / scales.base).log()
    for _ in range(_NEWTON_STEPS):
        current = energy * (before / scales.expand(log_scales)).square()
        slope, bound = scales.collect(torch.stack([gamma - current, overlap * (current + gamma)]))
        step = (slope + precision * log_scales) / (bound + precision)
        log_scales = log_scales - step.clamp(-_LONGEST_STEP, _LONGEST_STEP)
    return log_scales


def share_among_layers(network: Network, energy: Tensor, gamma: Tensor) -> Tensor:
    """Divide the weights' total gamma among the layers in proportion to their energy.

    At a mode the layers' energies are nearly equal, since one layer can shrink as the next grows,
    but the curvature credits most of gamma to the larger layer. MacKay's rule would then shrink
    that layer's scale and grow the other's without end.
    """

    def by_layer(values: Tensor) -> Tensor:
        return torch.stack([weight.sum((-2, -1)) for weight in network.weights(values)]) + 1e-6

    energies, counts = by_layer(energy), by_layer(gamma)
    factors = (energies / energies.sum(0)) / (counts / counts.sum(0))
    shared = gamma.clone()
    for weight, factor in zip(network.weights(shared), factors, strict=True):
        weight.mul_(factor[..., None, None])
    return shared


def occam_factor(loss: Loss, z: Tensor, gamma: Tensor) -> Tensor:
    """Give a factor (members, 1) on gamma, for two opposite errors of Laplace's method.

    With weak signal it charges too little: any layer's scale stretches the whole function, so
    each owes all of gamma, not its share. With nearly separable classes it charges too much: the
    posterior is skewed, the more so with many classes, and its mass lies well beyond the mode. The
    posterior's mean loss, as a fraction of the loss of guessing, tells the two cases apart. Past
    weak signal the factor goes on rising, so that chance patterns in pure noise fade.
    """
    likelihood = loss.model.likelihood
    guessing = likelihood.guessing_loss(loss.data.targets, loss.data.weights)
    if guessing is None:  # Numeric labels are never separable, so each layer owes in full.
        return torch.full_like(z[:, :1], len(loss.model.network.shapes))
    mean_loss = loss(z.unsqueeze(1)) + gamma.sum(-1, keepdim=True) / 2
    weakness = ((mean_loss / (guessing + 1e-6) - _STRONG) / (_WEAK - _STRONG)).clamp(0, 2)
    least, in_full = likelihood.n_outputs**-_SKEW_EXPONENT, len(loss.model.network.shapes)
    return least + (in_full - least) * weakness


def balanced(scales: Scales) -> Tensor:
    """Give log scales that keep the product of the first and last layers' gains, and equate them.

    No update changes their ratio much; see `share_among_layers`. With a small first layer, hidden
    units stay nearly linear at a mode, and independent runs find much the same network.
    """
    weights = scales.model.network.weights(scales.base)
    first, last = (weights[i].square().sum(-1).mean().sqrt() for i in (0, -1))
    spans = _spans(scales).to(first)
    direction = spans[0] / spans[0].sum() - spans[-1] / spans[-1].sum()
    return (last / first).log() / 2 * direction


def _spans(scales: Scales) -> Tensor:
    """Tell, as (layers, n_scales), which log scales govern all of which layer's weights."""
    network = scales.model.network
    members = scales.spread.new_zeros(len(network.shapes), scales.model.n_parameters)
    for i, weight in enumerate(network.weights(members)):
        weight[i] = 1 / weight[i].numel()
    return scales.collect(members) > 0.99
