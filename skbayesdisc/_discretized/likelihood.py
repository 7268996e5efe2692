"""Algorithms 4 and 5: explore the likelihood block by block, then measure it where that ends."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._discretized import quadrature
from skbayesdisc._discretized.conditionals import ForceTable
from skbayesdisc._discretized.view import View

Gradient = Callable[[Tensor], Tensor]  # From points (members, n, P) to a loss's gradients there.

_OVERSHOOT = 1.5


class Likelihood(NamedTuple):
    """J(z) = J0 + (z - z0)^T gradient + (z - z0)^T U core U^T (z - z0) / 2, about a view."""

    gradient: Tensor  # (members, P)
    core: Tensor  # (members, k, k)


def anneal(view: View, core: Tensor, alpha: float, rank: int) -> View:
    """Section 3.1: leave in the view only the share ``alpha`` of the likelihood's core."""
    return view.concentrate(torch.diag_embed(view.delta) - (1 - alpha) * core, rank)


def explore(block: Gradient, share: float, table: ForceTable, view: View, alpha: float) -> View:
    """Algorithm 4: add the share 1 - alpha of a block's curvature to the view, and take a step.

    The block is one case or several. It holds the fraction ``share`` of all rows, and takes that
    fraction of the prior's force.
    """
    rank = view.rank
    distances = quadrature.distances(view, rank + 1)
    gradients = block(quadrature.sigma_points(view, distances))
    total, products = gradients.sum(1), quadrature.slopes(view, distances, gradients)

    view = view.extend((view.tau * total).unsqueeze(1))
    newest, distances = view._replace(basis=view.basis[:, rank:]), distances[:, -1:]
    gradients = block(quadrature.sigma_points(newest, distances))
    total += gradients[:, 1:].sum(1)
    products = torch.cat([products, quadrature.slopes(newest, distances, gradients)], dim=1)

    core = quadrature.symmetric_core(view.basis, products)
    view = view.concentrate(torch.diag_embed(view.delta) + (1 - alpha) * core, rank)
    force, _ = table(view.mean, view.mean.new_zeros(()))
    step = view.newton_step(view.tau * (total / (2 * rank + 3) + share * force), rank)
    return view.move(_OVERSHOOT * (1 - alpha) * step, table.limit)


def track(view: View, states: Tensor) -> View:
    """Section 2.3: extend the view's hyperplane to hold recent states (members, n, P)."""
    return view.extend((states - view.mean.unsqueeze(1)) / view.tau.unsqueeze(1))


def correct(all_rows: Gradient, view: View) -> Likelihood:
    """Algorithm 5, summed over the cases: fit a quadratic to the gradients at the sigma points."""
    distances = quadrature.distances(view)
    gradients = all_rows(quadrature.sigma_points(view, distances))
    core = quadrature.symmetric_core(view.basis, quadrature.slopes(view, distances, gradients))
    return Likelihood(view.tau * gradients.mean(1), core)
