"""From a posterior mean to one network whose every parameter is a code value."""

import torch
from torch import Tensor

from skbayesdisc._discretized.conditionals import ForceTable
from skbayesdisc._discretized.descent import descend
from skbayesdisc._discretized.loss import Loss

_SWEEPS = 6
_STEPS = 6
_BLINDER = 1000.0


def round_to_code(loss: Loss, table: ForceTable, mean: Tensor, curvature: Tensor) -> Tensor:
    """Give each parameter the index of a code value.

    The coordinates are fixed in blocks, the stiffest first, each at the mode of its conditional
    in Algorithm 1. After each block, those still free move to make up for its errors. They descend
    on the posterior tilted to be stationary at ``mean``, so they stay near that network.
    """
    precision = 1 / table.codebook.variance
    tilt = loss.gradient(mean.unsqueeze(1)).squeeze(1) + precision * mean
    theta, free = mean, torch.ones_like(mean)
    code = torch.empty_like(mean, dtype=torch.int64)

    def objective(theta: Tensor) -> tuple[Tensor, Tensor]:
        value, gradient = loss.value_and_gradient(theta)
        penalty = (theta * (precision / 2 * theta - tilt)).sum(-1)
        return value + penalty, (gradient + precision * theta - tilt) * free

    for sweep, block in enumerate(curvature.argsort(descending=True).tensor_split(_SWEEPS, dim=1)):
        if sweep:
            theta = descend(objective, theta, _STEPS)
        chosen = _mode(table, theta.gather(1, block), curvature.gather(1, block) + _BLINDER)
        code.scatter_(1, block, chosen)
        theta = theta.scatter(1, block, table.codebook.values[chosen])
        free.scatter_(1, block, 0)
    return code


def _mode(table: ForceTable, theta: Tensor, curvature: Tensor) -> Tensor:
    values, lengths, _ = table.codebook
    return (lengths + curvature[..., None] / 2 * (values - theta[..., None]) ** 2).argmin(-1)
