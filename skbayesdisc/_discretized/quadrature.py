"""Sections 2.3 and 2.4: sigma points, and the quadratic model that their gradients give."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._discretized.view import View, combine, project


class Quadratic(NamedTuple):
    """J(z) = value + (z - z0)^T gradient + (z - z0)^T U core U^T (z - z0) / 2, about a view."""

    value: Tensor  # (members,)
    gradient: Tensor  # (members, P)
    core: Tensor  # (members, k, k)

    def shift(self, basis: Tensor, step: Tensor) -> Quadratic:
        """Expand the same function about z0 + step."""
        bend = combine(basis, project(self.core, project(basis, step)))
        value = self.value + (step * (self.gradient + bend / 2)).sum(-1)
        return Quadratic(value, self.gradient + bend, self.core)


def radius(rank: int) -> float:
    """Give rho, at which 2 rank + 1 equal weights integrate cubics exactly."""
    return math.sqrt(rank + 0.5)


def sigma_points(view: View, rho: float) -> Tensor:
    """Give theta at z0, each z0 + rho sigma_j u_j, then each z0 - rho sigma_j u_j."""
    offsets = (view.basis * view.tau.unsqueeze(1)).mul_(rho * view.sigma.unsqueeze(-1))
    return around(view.mean, offsets)


def around(centre: Tensor, offsets: Tensor) -> Tensor:
    """Stack a centre (members, P), then it plus and it minus each offset (members, k, P)."""
    k = offsets.shape[1]
    points = offsets.new_empty(len(centre), 2 * k + 1, centre.shape[-1])
    points[:, 0] = centre
    torch.add(centre.unsqueeze(1), offsets, out=points[:, 1 : k + 1])
    torch.sub(centre.unsqueeze(1), offsets, out=points[:, k + 1 :])
    return points


def slopes(view: View, rho: float, gradients: Tensor) -> Tensor:
    """Turn gradients in theta at `sigma_points` into the precision's products with each u_j."""
    plus, minus = gradients[:, 1:].chunk(2, dim=1)
    return (plus - minus).mul_(view.tau.unsqueeze(1)).div_(2 * rho * view.sigma.unsqueeze(-1))


def symmetric_core(basis: Tensor, products: Tensor) -> Tensor:
    """Project the precision's products with the basis onto it, and keep the symmetric part."""
    core = products @ basis.mT
    return (core + core.mT) / 2
