"""Algorithms 1 and 2: one coordinate's posterior over the codebook, and its weak gradient.

All is in the units of theta and holds element by element. A coordinate meets the likelihood only
through its gradient g and its curvature h = diag(U C U^T). Its weak gradient is therefore
c = g + eta(theta, h), and `ForceTable` solves for the prior's force eta once and for all.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from skbayesdisc._model.codebook import Codebook

_MEAN_LIMIT = 0.97  # No tilt has its mean at the largest value, so means stop at this share of it.
_LARGEST_CURVATURE = 1000.0  # A likelihood so sharp is narrower than the default code's spacing.
_N_CURVATURES, _N_MEANS = 49, 192  # The grid; the means are those on one side of zero.
_FLOATS_PER_CHUNK = 2**18  # It stays in cache.


def posterior_rb(codebook: Codebook, theta: Tensor, gradient: Tensor, curvature: Tensor) -> Tensor:
    """Algorithm 1: give each value's probability, along a new first axis.

    K_j = l_j + R_j (g + h R_j / 2), with R_j = r_j - theta, less the terms that all j share.
    """
    theta, gradient, curvature = torch.broadcast_tensors(theta, gradient, curvature)
    features = torch.stack([codebook.values, -(codebook.values**2) / 2], dim=1)
    natural = torch.stack([curvature * theta - gradient, curvature]).view(2, -1)
    logits = torch.addmm(-codebook.lengths.unsqueeze(1), features, natural)
    return logits.softmax(0).view(-1, *theta.shape)


def conditional_mean(
    codebook: Codebook, theta: Tensor, gradient: Tensor, curvature: Tensor
) -> Tensor:
    """Give the mean of `posterior_rb`, in bounded memory."""
    size = _FLOATS_PER_CHUNK // len(codebook.values) + 1
    arguments = torch.broadcast_tensors(theta, gradient, curvature)
    chunks = zip(*(argument.flatten().split(size) for argument in arguments), strict=True)
    means = [codebook.values @ posterior_rb(codebook, *chunk) for chunk in chunks]
    return torch.cat(means).view_as(arguments[0])


def solve_force(
    codebook: Codebook, theta: Tensor, curvature: Tensor, n_steps: int = 60
) -> tuple[Tensor, Tensor]:
    """Algorithm 2 at g = 0: give the tilt eta whose mean is theta, and the precision lambda.

    The mean rises with the tilt, so bisection always converges. It runs on asinh(eta), because
    eta spans orders of magnitude.
    """
    position, width = torch.zeros_like(theta + curvature), 8.0
    for _ in range(n_steps):
        mean = conditional_mean(codebook, theta, -position.sinh(), curvature)
        position += width * (theta - mean).sign()
        width /= 2
    force = position.sinh()
    proba = posterior_rb(codebook, theta, -force, curvature)
    variance = torch.tensordot(codebook.variances + codebook.values**2, proba, 1) - theta**2
    return force, 1 / variance


class ForceTable(NamedTuple):
    """`solve_force` on a grid of log(1 + h) and theta, for interpolation."""

    codebook: Codebook
    limit: Tensor  # The largest mean.
    forces: Tensor  # (2, curvatures, means): eta and lambda.
    tilts: Tensor  # (2, 1, means): see `tilted_prior`.

    @classmethod
    def build(cls, codebook: Codebook) -> ForceTable:
        """Tabulate a codebook, which should be in float64."""
        limit = _MEAN_LIMIT * codebook.values[-1]
        side = torch.arange(-_N_MEANS, _N_MEANS + 1, device=limit.device).to(limit) / _N_MEANS
        heights = torch.arange(_N_CURVATURES, device=limit.device).to(limit) / (_N_CURVATURES - 1)
        means, curvatures = limit * side, (1 + _LARGEST_CURVATURE) ** heights.unsqueeze(1) - 1
        half = torch.stack(solve_force(codebook, means[_N_MEANS:], curvatures, n_steps=24))
        parity = half.new_tensor([-1, 1]).view(2, 1, 1)  # eta is odd in theta, and lambda even.
        forces = torch.cat([parity * half[..., 1:].flip(-1), half], dim=-1)
        logits = forces[0, 0] * codebook.values.unsqueeze(1) - codebook.lengths.unsqueeze(1)
        information = forces[0, 0] * means - logits.logsumexp(0)
        variance = codebook.values**2 @ logits.softmax(0) - means**2
        return cls(codebook, limit, forces, torch.stack([information, variance]).unsqueeze(1))

    @classmethod
    def bisected(cls, n_bisections: int, like: Tensor) -> ForceTable:
        """Fetch the bisected Gaussian codes' table, with the dtype and device of ``like``."""
        codebook, *tensors = _bisected_table(n_bisections)
        return cls(codebook.to(like), *(tensor.to(like) for tensor in tensors))

    def __call__(self, theta: Tensor, curvature: Tensor) -> tuple[Tensor, Tensor]:
        """Interpolate eta and lambda; beyond the grid they keep the values at its edge."""
        height = curvature.log1p() * (2 / math.log1p(_LARGEST_CURVATURE)) - 1
        force, precision = _interpolate(self.forces, theta / self.limit, height)
        return force, precision

    def tilted_prior(self, theta: Tensor) -> tuple[Tensor, Tensor]:
        """Tilt the prior to have mean theta; give the information added, in nats, and the variance.

        The information is the continuous counterpart of a code length. Its slope is eta at h = 0.
        """
        information, variance = _interpolate(self.tilts, theta / self.limit, theta.new_zeros(()))
        return information, variance


@cache
def _bisected_table(n_bisections: int) -> ForceTable:
    like = torch.empty(0, dtype=torch.float64, device="cpu")
    return ForceTable.build(Codebook.bisected(n_bisections, like))


def _interpolate(grid: Tensor, across: Tensor, down: Tensor) -> Tensor:
    """Read each channel of a grid bilinearly, at coordinates from -1 to 1."""
    where = torch.complex(across, down)  # Interleaves the pair faster than a stack does.
    pairs = torch.view_as_real(where).view(1, 1, -1, 2)
    values = functional.grid_sample(grid[None], pairs, padding_mode="border", align_corners=True)
    return values.view(-1, *where.shape)
