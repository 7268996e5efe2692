"""Algorithms 4 and 5: explore the likelihood block by block, then measure it where that ends."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from skbayesdisc._inference.linalg import project
from skbayesdisc._inference.report import quadrature
from skbayesdisc._inference.report.conditionals import ForceTable
from skbayesdisc._inference.report.probe import ProbedLoss
from skbayesdisc._inference.report.view import View, diagonalize

_OVERSHOOT = 1.5  # The report's factor on the Newton step of Algorithm 4.


class Quadratic(NamedTuple):
    """J(z) = J0 + (z - z0)^T gradient + (z - z0)^T U core U^T (z - z0) / 2, about a view."""

    gradient: Tensor  # (members, P)
    core: Tensor  # (members, k, k)


def anneal(view: View, core: Tensor, alpha: float, rank: int) -> View:
    """Section 3.1: leave in the view only the share ``alpha`` of the likelihood's core."""
    return view.concentrate(torch.diag_embed(view.delta) - (1 - alpha) * core, rank)


def explore(
    block: ProbedLoss, share: float, table: ForceTable, view: View, alpha: float, damping: Tensor
) -> View:
    """Algorithm 4: add the share 1 - alpha of a block's curvature to the view, and take a step.

    The block is one case or several. It holds the fraction ``share`` of all rows, and takes that
    fraction of the prior's force.
    """
    rank = view.rank
    distances = quadrature.distances(view, rank + 1)
    total, products = block.probe(view.mean, quadrature.offsets(view, distances))
    core = functional.pad(quadrature.core(products, distances), (0, 1, 0, 1))

    view = view.extend((view.tau * total).unsqueeze(1))
    offset = view.tau * view.basis[:, -1] * distances[:, -1:]
    _, gradients = block.value_and_gradient(
        torch.stack([view.mean + offset, view.mean - offset], 1)
    )
    plus, minus = gradients.unbind(1)
    total += plus + minus
    column = project(view.basis, view.tau * (plus - minus)) / (2 * distances[:, -1:])
    core[:, -1], core[:, :, -1] = column, column

    view = view.concentrate(torch.diag_embed(view.delta) + (1 - alpha) * core, rank)
    force, _ = table(view.mean, view.mean.new_zeros(()))
    step = view.newton_step(view.tau * (total / (2 * rank + 3) + share * force), rank, damping)
    return view.move(_OVERSHOOT * (1 - alpha) * step, table.limit)


def track(view: View, states: Tensor) -> View:
    """Section 2.3: extend the view's hyperplane to hold recent states (members, n, P)."""
    return view.extend((states - view.mean.unsqueeze(1)) / view.tau.unsqueeze(1))


def correct(loss: ProbedLoss, view: View) -> Quadratic:
    """Algorithm 5, summed over the cases: fit a quadratic to the gradients at the sigma points."""
    distances = quadrature.distances(view)
    total, products = loss.probe(view.mean, quadrature.offsets(view, distances))
    return Quadratic(view.tau * total / (2 * view.rank + 1), quadrature.core(products, distances))


def damping(core: Tensor) -> Tensor:
    """Give twice the size of a core's most negative eigenvalue (members, 1), or zero.

    Near a mode the true curvature is hardly negative, so this measures the quadratic's error.
    Steps add it to every precision, as in Levenberg's method.
    """
    return 2 * diagonalize(-core)[0][:, :1]
