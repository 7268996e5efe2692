"""A network's gradients at sigma points, reduced to what Algorithms 4 and 5 keep of them.

The first layer holds most parameters, and its values are linear in them: at W +/- V they are
W X +/- V X, which halves the products. The gradient's sum over the points, and its products with
each V, both follow from the derivatives at those values. So no point needs a gradient vector of
its own, and the first layer costs a third of the arithmetic.
"""

import torch
from torch import Tensor

from skbayesdisc._activations import ACTIVATIONS
from skbayesdisc._dataset import Dataset
from skbayesdisc._discretized.quadrature import around, differences
from skbayesdisc._network import Network


def probe(
    network: Network, centre: Tensor, offsets: Tensor, data: Dataset
) -> tuple[Tensor, Tensor]:
    """Take the loss's gradient g at ``centre`` (members, P) and +/- ``offsets`` (members, k, P).

    Returns the sum of all 2 k + 1 gradients, and the products (g_i+ - g_i-)^T offset_j.
    """
    n_members, n_units = len(centre), network.sizes[1]
    n_first = n_units * (network.sizes[0] + 1)
    directions = torch.cat([centre.unsqueeze(1), offsets], dim=1)
    weight, bias = network.layers(directions)[0]
    values = (weight.flatten(1, 2) @ data.inputs.mT).add_(bias.reshape(n_members, -1, 1))
    values = values.view(n_members, -1, n_units * data.n_rows)

    first = around(values[:, 0], values[:, 1:]).view(-1, n_units, data.n_rows)
    later = around(centre[:, n_first:], offsets[..., n_first:])
    delta, gradients = _backpropagate(network, first, later, data)

    delta = delta.view(n_members, -1, n_units * data.n_rows)
    products = differences(delta) @ values[:, 1:].mT
    products.baddbmm_(differences(gradients), offsets[..., n_first:].mT)
    delta = delta.sum(1).view(n_members, n_units, data.n_rows)
    return torch.cat(
        [(delta @ data.inputs).flatten(1), delta.sum(-1), gradients.sum(1)], 1
    ), products


def _backpropagate(
    network: Network, first: Tensor, later: Tensor, data: Dataset
) -> tuple[Tensor, Tensor]:
    """Differentiate the loss by the first layer's values and by the later layers' parameters."""
    activation = ACTIVATIONS[network.activation]
    layers = Network(network.sizes[1:], network.activation).layers(later.flatten(0, 1))
    pre, post = [first], []
    for weight, bias in layers:
        post.append(activation.forward(pre[-1]))
        pre.append(torch.baddbmm(bias.unsqueeze(-1), weight, post[-1]))
    delta = pre[-1].softmax(-2).unflatten(0, later.shape[:2])
    delta = delta.mul_(data.weights.unsqueeze(-3)).sub_(data.targets.unsqueeze(-3)).flatten(0, 1)
    parts = [delta.new_empty(len(delta), 0)]
    for i in reversed(range(len(layers))):
        parts += [delta.sum(-1), torch.bmm(delta, post[i].mT).flatten(1)]
        delta = activation.backward(torch.bmm(layers[i][0].mT, delta), pre[i], post[i])
    return delta, torch.cat(parts[::-1], dim=1).view_as(later)
