"""Algorithms 4 and 5: explore the likelihood block by block, then measure it where that ends."""

import torch
from torch import Tensor

from skbayesdisc._discretized import quadrature
from skbayesdisc._discretized.conditionals import ForceTable
from skbayesdisc._discretized.loss import Loss
from skbayesdisc._discretized.quadrature import Quadratic
from skbayesdisc._discretized.view import View

_OVERSHOOT = 1.5


def anneal(view: View, likelihood: Quadratic, alpha: float, rank: int) -> View:
    """Section 3.1: leave in the view only the share ``alpha`` of the likelihood's precision."""
    return view.concentrate(torch.diag_embed(view.delta) - (1 - alpha) * likelihood.core, rank)


def explore(loss: Loss, table: ForceTable, view: View, alpha: float, share: float) -> View:
    """Algorithm 4: add the share 1 - alpha of a block's curvature to the view, and take a step.

    ``loss`` holds the block: one case, or several. It is the fraction ``share`` of all rows, and
    takes that fraction of the prior's force.
    """
    rank, rho = view.rank, quadrature.radius(view.rank + 1)
    gradients = loss.gradient(quadrature.sigma_points(view, rho))
    total, products = gradients.sum(1), quadrature.slopes(view, rho, gradients)

    view = view.extend((view.tau * total).unsqueeze(1))
    newest = view._replace(basis=view.basis[:, rank:], delta=view.delta[:, rank:])
    gradients = loss.gradient(quadrature.sigma_points(newest, rho))
    total += gradients[:, 1:].sum(1)
    products = torch.cat([products, quadrature.slopes(newest, rho, gradients)], dim=1)

    core = quadrature.symmetric_core(view.basis, products)
    view = view.concentrate(torch.diag_embed(view.delta) + (1 - alpha) * core, rank)
    force, _ = table(view.mean, view.mean.new_zeros(()))
    gradient = view.tau * (total / (2 * rank + 3) + share * force)
    step = view.newton_step(gradient, view.delta[:, -1:])
    return view.move(_OVERSHOOT * (1 - alpha) * step, table.limit)


def track(view: View, states: Tensor) -> View:
    """Section 2.3: extend the view's hyperplane to hold recent states (members, n, P)."""
    return view.extend((states - view.mean.unsqueeze(1)) / view.tau.unsqueeze(1))


def correct(loss: Loss, view: View) -> Quadratic:
    """Algorithm 5, summed over the cases: fit a quadratic to the loss at the sigma points."""
    rho = quadrature.radius(view.rank)
    values, gradients = loss(quadrature.sigma_points(view, rho))
    core = quadrature.symmetric_core(view.basis, quadrature.slopes(view, rho, gradients))
    spread = (core.diagonal(dim1=-2, dim2=-1) * view.sigma**2).sum(-1)
    return Quadratic(values.mean(1) - spread / 2, view.tau * gradients.mean(1), core)
