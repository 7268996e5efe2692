"""The prior's scales: each weight is a code value times a scale that its groups share."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._activations import n_sines
from skbayesdisc._dataset import InputKind
from skbayesdisc._network import Network

_FIRST_GAIN, _MIDDLE_GAIN, _LAST_GAIN = 1.5, 2.0, 8.0
_RAMP_GAIN, _WIDE_GAIN = 0.35, 0.4
_FIRST_SPREAD, _LATER_SPREAD, _PART_SPREAD = 1.0, 1.5, 1.0


class Scales(NamedTuple):
    """A map from a few log scales to one scale a parameter; biases have scale 1.

    A weight's scale is a factor for the unit that it leaves, times, in the first layer, a factor
    for the unit that it enters. The factors form one vector: the first hidden layer's units, then
    each layer's inputs. Their logarithms are linear in the log scales, which are of two sorts:

    - shared ones, for each layer, the ramps, the components, and the weights into and out of the
      first layer's sines;
    - one for each of the user's columns and each component.

    At zero the log scales give `base`. Their prior is normal, with standard deviations ``spread``.
    """

    network: Network
    log_base: Tensor  # (factors,)
    shared: Tensor  # (shared scales, factors): 1 where a scale applies.
    columns: Tensor  # (inputs that have a scale of their own,): its position after the shared ones.
    spread: Tensor  # (n_scales,)

    @classmethod
    def build(
        cls,
        network: Network,
        columns: Tensor,
        gain: float,
        like: Tensor,
        kinds: Tensor | None = None,
    ) -> Scales:
        """Group the weights, given the user's column behind each input and its `InputKind`."""
        kinds = torch.zeros_like(columns) if kinds is None else kinds
        ramps, components = kinds == InputKind.RAMP, kinds == InputKind.COMPONENT
        columns = torch.where(components, columns.max() + components.cumsum(0), columns)
        distinct, columns = columns[kinds != InputKind.NOVELTY].unique(return_inverse=True)
        n_components = int(components.sum())

        lengths = _lengths(network)
        n_layers = len(network.shapes)
        gains = [_FIRST_GAIN, *[_MIDDLE_GAIN] * n_layers][: n_layers - 1] + [_LAST_GAIN]
        fan_ins = [len(distinct) - n_components, *network.sizes[1:-1]]
        base = like.new_ones(sum(lengths))
        _, *layers = base.split(lengths)
        for factors, layer_gain, fan_in in zip(layers, gains, fan_ins, strict=True):
            factors.fill_(gain * layer_gain / math.sqrt(fan_in))
        layers[0][ramps] *= _RAMP_GAIN
        if n_components:
            layers[0].mul_(_WIDE_GAIN)[components] = gain * gains[0] / math.sqrt(n_components)

        groups = [
            (1 + i, slice(None), _LATER_SPREAD if i else _FIRST_SPREAD) for i in range(n_layers)
        ]
        groups += [(1, part, _PART_SPREAD) for part in (ramps, components) if part.any()]
        if n_layers > 1 and (sines := n_sines(network.activation, lengths[0])):
            groups += [(segment, slice(sines), _PART_SPREAD) for segment in (0, 2)]
        shared = like.new_zeros(len(groups), len(base))
        for row, (segment, members, _) in zip(shared, groups, strict=True):
            row.split(lengths)[segment][members] = 1
        spread = like.new_tensor([group[-1] for group in groups] + [1.0] * len(distinct))
        return cls(network, base.log(), shared, columns, spread)

    @property
    def base(self) -> Tensor:
        """Each parameter's scale when all log scales are zero."""
        return self.expand(torch.zeros_like(self.spread))

    def expand(self, log_scales: Tensor) -> Tensor:
        """Map log scales (..., n_scales) to scales (..., n_parameters)."""
        entering, *leaving = self._factors(log_scales)
        scale = log_scales.new_ones(*log_scales.shape[:-1], self.network.n_parameters)
        first, *later = self.network.weights(scale)
        torch.mul(entering.unsqueeze(-1), leaving[0].unsqueeze(-2), out=first)
        for weight, factors in zip(later, leaving[1:], strict=True):
            weight.copy_(factors.unsqueeze(-2))
        return scale

    def collect(self, values: Tensor) -> Tensor:
        """Sum values (..., n_parameters) over each log scale's weights, to (..., n_scales)."""
        weights = self.network.weights(values)
        sums = [weights[0].sum(-1), *(weight.sum(-2) for weight in weights)]
        own = values.new_zeros(*values.shape[:-1], len(self.spread) - len(self.shared))
        own.index_add_(-1, self.columns, sums[1][..., : len(self.columns)])
        return torch.cat([torch.cat(sums, -1) @ self.shared.T, own], -1)

    def importances(self, log_scales: Tensor) -> Tensor:
        """Give each input's squared scale, at the mean of log scales (..., draws, n_scales)."""
        return self._factors(log_scales.mean(-2))[1].square()

    def _factors(self, log_scales: Tensor) -> tuple[Tensor, ...]:
        shared, own = log_scales.tensor_split([len(self.shared)], -1)
        logs = shared @ self.shared + self.log_base
        logs.narrow(-1, self.network.sizes[1], len(self.columns)).add_(
            own.index_select(-1, self.columns)
        )
        return logs.exp_().split_with_sizes(_lengths(self.network), -1)


def _lengths(network: Network) -> list[int]:
    return [network.sizes[1], *network.sizes[:-1]]
