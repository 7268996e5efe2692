"""Appendices A.1 and A.2: two alternatives to Algorithm 3.

Both hold the diagonal of the posterior's precision at the prior's, 1 / v.
"""

import torch

from skbayesdisc._inference.linalg import combine, project
from skbayesdisc._inference.report import quadrature
from skbayesdisc._inference.report.conditionals import ForceTable, conditional_mean
from skbayesdisc._inference.report.likelihood import Quadratic
from skbayesdisc._inference.report.posterior import Laplace, coordinate_curvature
from skbayesdisc._inference.report.view import View, diagonalize


def mean_map(table: ForceTable, view: View, likelihood: Quadratic) -> Laplace:
    """A.1: probe c = lambda (theta - theta') at the sigma points, with lambda = h + 1 / v.

    theta' is the mean of Algorithm 1's conditionals, with no tilt.
    """
    distances, tau = quadrature.distances(view), view.tau.unsqueeze(1)
    offsets = quadrature.offsets(view, distances)
    points = quadrature.around(view.mean, offsets)
    changes = distances.unsqueeze(-1) * (likelihood.core @ view.basis)
    gradients = quadrature.around(likelihood.gradient, changes) / tau
    curvature = coordinate_curvature(view, likelihood.core).unsqueeze(1)
    mapped = conditional_mean(table.codebook, points, gradients, curvature)
    weak = (curvature + 1 / table.codebook.variance) * (points - mapped)

    d = view.tau**2 / table.codebook.variance
    projection = quadrature.core(quadrature.differences(weak) @ offsets.mT, distances)
    delta, rotation = diagonalize(projection - (view.basis * d.unsqueeze(1)) @ view.basis.mT)
    return Laplace(view.tau * weak.mean(1), d, rotation @ view.basis, torch.diag_embed(delta))


def power_iteration(table: ForceTable, view: View, likelihood: Quadratic) -> Laplace:
    """A.2: solve with a normal prior, then multiply each eigenvector by the true covariance.

    The product is a difference of two means. Each comes from a Gaussian factor that moves the
    normal solution by sigma_j / 2 along u_j, and raises its precision there by 1/11.
    The normal prior is standard in z, so ``view.tau`` must be the prior's standard deviation.
    """
    normal = view.concentrate(likelihood.core, view.rank)
    basis, delta, sigma = normal.basis, normal.delta, normal.sigma.unsqueeze(-1)
    gradient = likelihood.gradient + view.mean / view.tau
    centre = view.mean + view.tau * normal.newton_step(gradient, 1)

    tau = view.tau.unsqueeze(1)
    points = quadrature.around(centre, tau * basis * sigma / 2)
    sharpening = (basis / sigma / tau).square() / 11
    curvature = torch.cat([torch.zeros_like(tau), sharpening, sharpening], dim=1)
    curvature += (delta.unsqueeze(-1) * basis.square()).sum(1, keepdim=True) / tau**2
    # At each normal solution, the likelihood's gradient balances the normal prior's.
    means = conditional_mean(table.codebook, points, -points / tau**2, curvature) / tau

    plus, minus = means[:, 1:].chunk(2, dim=1)
    components = plus - minus
    # A component is u_j sigma_j. Where the codes cannot follow it, keep the normal estimate.
    spread = components.norm(dim=-1, keepdim=True)
    components = torch.where(spread > sigma / 4, components, basis * sigma)
    spread = components.norm(dim=-1)
    core = torch.diag_embed((spread**-2 - 1).clamp(min=0))

    excess = centre / view.tau - means[:, 0]
    gradient = gradient + excess + combine(basis, delta * project(basis, excess))
    return Laplace(gradient, torch.ones_like(view.tau), components / spread.unsqueeze(-1), core)
