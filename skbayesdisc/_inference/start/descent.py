"""Limited-memory BFGS for a batch of problems, at one evaluation a step.

These cheap steps bring a network to where a quadratic model of its loss is worth having.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from skbayesdisc._inference.linalg import combine, project

_MEMORY = 6  # Pairs of moves and changes, within the usual 3 to 20; a round has only 20 steps.
# Lengths, in units of the prior's width: far along a flat direction, the loss is no quadratic.
_FIRST_STEP, _LONGEST_STEP = 0.1, 2.0


def descend(
    objective: Callable[[Tensor], tuple[Tensor, Tensor]], theta: Tensor, n_steps: int
) -> Tensor:
    """Lower ``objective``, which maps (members, P) to values (members,) and gradients.

    There is no line search, so members keep in step. A member whose trial point is no better stays
    where it is and shortens its next step; the trial still informs its estimate of the curvature.
    """
    value, gradient = objective(theta)
    moves = theta.new_zeros(len(theta), _MEMORY, theta.shape[-1])
    changes = torch.zeros_like(moves)
    inverse_curvature = _FIRST_STEP / (1 + gradient.norm(dim=-1, keepdim=True))
    trust_radius = torch.full_like(inverse_curvature, _LONGEST_STEP)
    for _ in range(n_steps):
        move = _inverse_hessian_times(gradient, moves, changes, inverse_curvature)
        length = move.norm(dim=-1, keepdim=True)
        move *= -(trust_radius / length).nan_to_num_().clamp_(max=1)
        trial = theta + move
        trial_value, trial_gradient = objective(trial)

        change = trial_gradient - gradient
        curvature = (move * change).sum(-1, keepdim=True)
        convex = curvature > 1e-10
        inverse_curvature = torch.where(
            convex, curvature / change.square().sum(-1, keepdim=True), 2 * inverse_curvature
        )
        moves = torch.cat([moves[:, 1:], (move * convex).unsqueeze(1)], dim=1)
        changes = torch.cat([changes[:, 1:], (change * convex).unsqueeze(1)], dim=1)

        better = (trial_value <= value).unsqueeze(-1)
        trust_radius = torch.where(better, _LONGEST_STEP, torch.minimum(trust_radius, length) / 3)
        theta = torch.where(better, trial, theta)
        gradient = torch.where(better, trial_gradient, gradient)
        value = torch.fmin(value, trial_value)
    return theta


def _inverse_hessian_times(
    gradient: Tensor, moves: Tensor, changes: Tensor, inverse_curvature: Tensor
) -> Tensor:
    """Run the two-loop recursion as two triangular solves; pairs of zeros have no effect."""
    products = moves @ changes.mT
    curvatures = products.diagonal(dim1=-2, dim2=-1)
    curvatures.masked_fill_(curvatures <= 0, 1)
    alpha = torch.linalg.solve_triangular(products, project(moves, gradient)[..., None], upper=True)
    result = inverse_curvature * (gradient - combine(changes, alpha[..., 0]))
    rest = curvatures * alpha[..., 0] - project(changes, result)
    beta = torch.linalg.solve_triangular(products.mT, rest[..., None], upper=False)
    return result + combine(moves, beta[..., 0])
