"""A network's gradients at sigma points, reduced to what Algorithms 4 and 5 keep of them.

The first layer holds most parameters, and its values are linear in them: at W +/- V they are
W X +/- V X, which halves the products. The gradient's sum over the points, and its products with
each V, both follow from the derivatives at those values. So no point needs a gradient vector of
its own, and the first layer costs a third of the arithmetic.
"""

import torch
from torch import Tensor

from skbayesdisc._inference.report.quadrature import around, differences
from skbayesdisc._inference.start.loss import Loss, total
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network, first_gradient, first_values


class ProbedLoss(Loss):
    """A loss that can also be probed."""

    def probe(self, centre: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Compute `probe` in the units of theta."""
        centre, offsets = centre * self.scale, offsets * self.scale.unsqueeze(1)
        sections = self.sections(2 * offsets.shape[1] + 1)
        sums, products = total(probe(self.model, centre, offsets, rows) for rows in sections)
        return sums.mul_(self.scale), products


def probe(model: Model, centre: Tensor, offsets: Tensor, data: Dataset) -> tuple[Tensor, Tensor]:
    """Take the loss's gradient g at ``centre`` (members, P) and +/- ``offsets`` (members, k, P).

    Returns the sum of all 2 k + 1 gradients, and the products (g_i+ - g_i-)^T offset_j.
    """
    network = model.network
    n_members, n_units = len(centre), network.sizes[1]
    n_first = n_units * (network.sizes[0] + 1)
    directions = torch.cat([centre.unsqueeze(1), offsets], dim=1)
    values = first_values(network.layers(directions)[0], data.inputs).flatten(2)

    first = around(values[:, 0], values[:, 1:]).view(-1, n_units, data.n_rows)
    later = around(centre[:, n_first:], offsets[..., n_first:])
    layers = Network(network.sizes[1:], network.activation).layers(later.flatten(0, 1))
    rest = later.flatten(0, 1)[:, network.n_parameters - n_first :]
    _, delta, parts = model.propagate(first, layers, rest, data, model.likelihood.gradient)
    gradients = torch.cat(parts, dim=1).view_as(later)

    delta = delta.view(n_members, -1, n_units * data.n_rows)
    products = differences(delta) @ values[:, 1:].mT
    products.baddbmm_(differences(gradients), offsets[..., n_first:].mT)
    by_first = first_gradient(delta.sum(1).view(n_members, n_units, -1), data.inputs)
    return torch.cat([*by_first, gradients.sum(1)], dim=1), products
