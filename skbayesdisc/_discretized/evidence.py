"""MacKay's update of the prior's scales, under a normal prior on their logarithms."""

import torch
from torch import Tensor

from skbayesdisc._discretized import curvature
from skbayesdisc._discretized.loss import Loss
from skbayesdisc._discretized.scales import Scales
from skbayesdisc._network import Network

_PROBES = 96
_SHRINKAGE = 0.45
_STRONG, _WEAK = 0.4, 0.7  # Held-out loss over that of guessing.
_LEAST_FACTOR = 0.5
_NEWTON_STEPS, _LONGEST_STEP = 8, 0.5


def update(
    loss: Loss, scales: Scales, z: Tensor, log_scales: Tensor, generator: torch.Generator
) -> Tensor:
    """Give new log scales, from a mode ``z`` of the posterior under a standard normal prior.

    A mode fits noise that the posterior would average out, and the many scales of single columns
    would follow it. So their prior is narrowed.
    """
    energy = z.square()
    gamma = curvature.determination(curvature.sketch(loss, z, _PROBES, generator))
    gamma = occam_factor(loss, z, gamma) * share_among_layers(loss.network, energy, gamma)
    spread = torch.where(_spans_a_layer(loss.network, scales), 1, _SHRINKAGE) * scales.spread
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
        return torch.stack([weight.sum((-2, -1)) for weight, _ in network.layers(values)]) + 1e-6

    energies, counts = by_layer(energy), by_layer(gamma)
    factors = (energies / energies.sum(0)) / (counts / counts.sum(0))
    shared = gamma.clone()
    for (weight, _), factor in zip(network.layers(shared), factors, strict=True):
        weight.mul_(factor[..., None, None])
    return shared


def occam_factor(loss: Loss, z: Tensor, gamma: Tensor) -> Tensor:
    """Give a factor (members, 1) on gamma, for two opposite errors of Laplace's method.

    With weak signal it charges too little: any layer's scale stretches the whole function, so
    each owes all of gamma, not its share. With nearly separable classes it charges too much: the
    posterior is skewed, and its mass lies well beyond the mode. Akaike's estimate of the held-out
    loss, as a fraction of the loss of guessing, tells the two cases apart.
    """
    counts = loss.data.targets.sum(-1)
    guessing = -torch.xlogy(counts, counts / counts.sum()).sum()
    held_out = loss(z.unsqueeze(1)) + gamma.sum(-1, keepdim=True)
    weakness = ((held_out / (guessing + 1e-6) - _STRONG) / (_WEAK - _STRONG)).clamp(0, 1)
    return _LEAST_FACTOR + (len(loss.network.shapes) - _LEAST_FACTOR) * weakness


def _spans_a_layer(network: Network, scales: Scales) -> Tensor:
    """Tell which log scales govern most of some layer's weights."""
    members = scales.base.new_zeros(len(network.shapes), network.n_parameters)
    for i, (weight, _) in enumerate(network.layers(members)):
        weight[i] = 1 / weight[i].numel()
    return scales.collect(members).amax(0) > 0.9
