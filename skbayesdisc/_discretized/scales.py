"""The prior's scales: each weight is a code value times a scale that its group shares."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._network import Network


class Scales(NamedTuple):
    """A map from a few log scales to one scale a parameter.

    The log scales are one for each layer's weights, then one for each of the user's columns. At
    zero they give ``base``; their prior is normal, with standard deviations ``spread``.
    """

    base: Tensor  # (n_parameters,)
    groups: Tensor  # (2, n_parameters): the log scales that add up in each; n_scales means none.
    spread: Tensor  # (n_scales,)
    n_inputs: int

    @classmethod
    def build(cls, network: Network, columns: Tensor, gain: float, like: Tensor) -> Scales:
        """Group the weights, given the user's column behind each input."""
        n_layers, n_columns = len(network.shapes), int(columns.max()) + 1
        base = like.new_ones(network.n_parameters)
        groups = columns.new_full((2, network.n_parameters), n_layers + n_columns)
        for i, ((weight, bias), (group, _)) in enumerate(
            zip(network.layers(base), network.layers(groups), strict=True)
        ):
            weight.fill_(gain * (5 if i == n_layers - 1 else 2) / weight.shape[-1] ** 0.5)
            group[0] = i
        network.layers(groups)[0][0][1] = n_layers + columns
        return cls(base, groups, like.new_ones(n_layers + n_columns), len(columns))

    def expand(self, log_scales: Tensor) -> Tensor:
        """Map log scales (..., n_scales) to scales (..., n_parameters)."""
        padded = torch.nn.functional.pad(log_scales, (0, 1))
        return padded[..., self.groups].sum(-2).exp() * self.base

    def collect(self, values: Tensor) -> Tensor:
        """Sum values (..., n_parameters) over each log scale's group, to (..., n_scales)."""
        sums = values.new_zeros(*values.shape[:-1], len(self.spread) + 1)
        for group in self.groups:
            sums.index_add_(-1, group, values)
        return sums[..., :-1]

    def importances(self, log_scales: Tensor) -> Tensor:
        """Average log scales (..., draws, n_scales) into each input's prior variance."""
        columns = self.groups[1][self.groups[1] < len(self.spread)]
        return (2 * log_scales[..., columns[: self.n_inputs]]).exp().mean(-2)
