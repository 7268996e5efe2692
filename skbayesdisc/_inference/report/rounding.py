"""From a posterior mean to one network whose every parameter is a code value."""

from dataclasses import replace

import torch
from torch import Tensor

from skbayesdisc._inference.start.descent import descend
from skbayesdisc._inference.start.loss import Loss
from skbayesdisc._model.codebook import Codebook

_BLOCKS = 6  # The last block's errors are made up for by none, so it should be a small part.
_STEPS_PER_BLOCK = 6  # Enough to fill the memory of L-BFGS, on a problem that is nearly quadratic.
_MOST_ROWS = 2048  # These pin down the function that is to be kept, at a bounded cost.


def round_to_code(
    loss: Loss, codebook: Codebook, mean: Tensor, curvature: Tensor, generator: torch.Generator
) -> Tensor:
    """Give each parameter the index of a code value.

    The coordinates are fixed in blocks, the stiffest first. After each block, those still free
    make up for its errors: they move, as little as they can, to restore the probabilities that the
    network at ``mean`` gives to the training rows.
    """
    imitation, precision = _imitation(loss, mean, generator), 1 / codebook.variance
    theta, free = mean, torch.ones_like(mean)
    code = torch.empty_like(mean, dtype=torch.int64)

    def objective(theta: Tensor) -> tuple[Tensor, Tensor]:
        value, gradient = imitation.value_and_gradient(theta.unsqueeze(1))
        shift = theta - mean
        penalty = precision / 2 * shift.square().sum(-1)
        return value[:, 0] + penalty, (gradient[:, 0] + precision * shift) * free

    for i, block in enumerate(curvature.argsort(descending=True).tensor_split(_BLOCKS, dim=1)):
        if i:
            theta = descend(objective, theta, _STEPS_PER_BLOCK)
        chosen = draw_neighbours(codebook, theta.gather(1, block), generator)
        code.scatter_(1, block, chosen)
        theta = theta.scatter(1, block, codebook.values[chosen])
        free.scatter_(1, block, 0)
    return code


def _imitation(loss: Loss, mean: Tensor, generator: torch.Generator) -> Loss:
    """Give the loss on a sample of rows whose labels are the predictions at ``mean``."""
    data = loss.data
    keys = mean.new_empty(len(mean), data.n_rows).uniform_(generator=generator)
    rows = data.take(keys.argsort()[:, :_MOST_ROWS])
    rows = rows.reweighted(data.n_rows / rows.n_rows)
    return replace(loss, data=loss.model.imitation(loss.scale * mean, rows))


def draw_neighbours(codebook: Codebook, theta: Tensor, generator: torch.Generator) -> Tensor:
    """Draw the index of the code value just below or just above theta, with theta as the mean.

    This is Algorithm 1's conditional under Algorithm 2's tilt, in the limit of high curvature.
    Taking the nearest value would erase a wide layer, whose weights are all nearest to zero.
    """
    above = torch.bucketize(theta, codebook.values).clamp_(1, len(codebook.values) - 1)
    low, high = codebook.values[above - 1], codebook.values[above]
    threshold = low.lerp(high, torch.empty_like(theta).uniform_(generator=generator))
    return above - (theta < threshold).long()
