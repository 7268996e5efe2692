"""Sections 2.3 and 2.4: sigma points, and the curvature that their gradients reveal."""

from __future__ import annotations

import math

import torch
from torch import Tensor

from skbayesdisc._inference.report.view import View

_FARTHEST = 1.5  # In z. Farther out, a network's loss says little about its shape near the mean.


def distances(view: View, rank: int | None = None) -> Tensor:
    """Give rho sigma_j, at which 2 k + 1 equal weights integrate cubics exactly.

    k is the view's rank, unless given. Points along the flattest directions are drawn in.
    """
    rho = math.sqrt((rank or view.rank) + 0.5)
    return (rho * view.sigma).clamp(max=_FARTHEST)


def offsets(view: View, distances: Tensor) -> Tensor:
    """Give each distance_j u_j in the units of theta."""
    return (view.basis * view.tau.unsqueeze(1)).mul_(distances.unsqueeze(-1))


def sigma_points(view: View) -> Tensor:
    """Give theta at z0, at each z0 + rho sigma_j u_j, then at each z0 - rho sigma_j u_j."""
    return around(view.mean, offsets(view, distances(view)))


def around(centre: Tensor, offsets: Tensor) -> Tensor:
    """Stack a centre (members, P), then it plus and it minus each offset (members, k, P)."""
    k = offsets.shape[1]
    points = offsets.new_empty(len(centre), 2 * k + 1, centre.shape[-1])
    points[:, 0] = centre
    torch.add(centre.unsqueeze(1), offsets, out=points[:, 1 : k + 1])
    torch.sub(centre.unsqueeze(1), offsets, out=points[:, k + 1 :])
    return points


def differences(values: Tensor) -> Tensor:
    """Subtract, among values in the order of `around`, each minus point's from its plus point's."""
    k = values.shape[1] // 2
    return values[:, 1 : k + 1] - values[:, k + 1 :]


def core(products: Tensor, distances: Tensor) -> Tensor:
    """Turn the products (g_i+ - g_i-)^T offset_j into the symmetric core U^T H U."""
    return (products + products.mT) / (4 * distances.unsqueeze(-1) * distances.unsqueeze(-2))
