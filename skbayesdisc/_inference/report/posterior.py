"""Section 2.7 and Algorithm 3: from a quadratic likelihood to a Gaussian view of the posterior."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._inference.report import quadrature
from skbayesdisc._inference.report.conditionals import ForceTable
from skbayesdisc._inference.report.likelihood import Quadratic
from skbayesdisc._inference.report.view import View, diagonal, diagonalize, orthonormalize

_NEWTON_STEPS = 3  # For the diagonal; the report's five can drive it negative on a small network.
_LEAST_GAMMA = 0.05  # Gamma reaches zero in a coordinate that the basis spans.


class Laplace(NamedTuple):
    """The posterior's gradient c0 at z0, and its precision diag(d) + W core W^T, in z."""

    gradient: Tensor  # (members, P)
    diagonal: Tensor  # (members, P)
    basis: Tensor  # (members, k, P)
    core: Tensor  # (members, k, k), positive semidefinite


Approximation = Callable[[ForceTable, View, Quadratic], Laplace]


def coordinate_curvature(view: View, core: Tensor) -> Tensor:
    """Give h = diag(U C U^T), in the units of theta."""
    return diagonal(view.basis, core).clamp_(min=0) / view.tau**2


def approximate_nlpo(table: ForceTable, view: View, likelihood: Quadratic) -> Laplace:
    """Algorithm 3: probe the weak gradient c = g + eta at the sigma points.

    The quadrature is exact for g, which is linear, so only eta is evaluated.
    """
    distances = quadrature.distances(view)
    offsets = quadrature.offsets(view, distances)
    points = quadrature.around(view.mean, offsets)
    forces, precisions = table(points, coordinate_curvature(view, likelihood.core).unsqueeze(1))
    gradient = likelihood.gradient + view.tau * forces.mean(1)
    products = quadrature.differences(forces) @ offsets.mT
    projection = likelihood.core + quadrature.core(products, distances)
    least = table(view.mean, view.mean.new_zeros(()))[1] * view.tau**2
    d, core = split_precision(view.basis, projection, precisions.mean(1) * view.tau**2, least)
    return Laplace(gradient, d, view.basis, core)


def split_precision(
    basis: Tensor, projection: Tensor, precisions: Tensor, least: Tensor
) -> tuple[Tensor, Tensor]:
    """Algorithm 3, lines 10 to 17: find d >= least and a positive semidefinite core Delta.

    They solve lambda = d + diag(U Delta U^T) and X = U^T diag(d) U + Delta, where lambda is
    ``precisions`` and X is ``projection``.
    """

    def core_given(d: Tensor) -> Tensor:
        delta, rotation = diagonalize(projection - (basis * d.unsqueeze(1)) @ basis.mT)
        return rotation.mT @ (delta.unsqueeze(-1) * rotation)

    gamma = (1 - basis.square().sum(1).square()).clamp(min=_LEAST_GAMMA)
    d = least
    for _ in range(_NEWTON_STEPS):
        core = core_given(d)
        residual = d + diagonal(basis, core) - precisions
        d = torch.maximum(d - residual / gamma, least)
    return d, core


def reparameterize(view: View, core: Tensor, posterior: Laplace) -> tuple[View, Tensor, Tensor]:
    """Absorb the diagonal d into tau; give the view, the likelihood's core and c0 in the new z."""
    shrink = posterior.diagonal.rsqrt()
    orthonormal, lower = orthonormalize(posterior.basis * shrink.unsqueeze(1))
    delta, rotation = diagonalize(lower.mT @ posterior.core @ lower)
    basis = rotation @ orthonormal
    change = basis @ (view.basis * shrink.unsqueeze(1)).mT
    view = View(view.mean, view.tau * shrink, basis, delta)
    return view, change @ core @ change.mT, posterior.gradient * shrink
