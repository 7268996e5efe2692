"""The prior of the report's method: a weight is a code value times a scale that groups share."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.activations import n_sines
from skbayesdisc._model.coded import CodedDraws
from skbayesdisc._model.columns import Columns
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network
from skbayesdisc._tables.layout import InputLayout

# The first layer's units bend within the rows' range; the logits can all but separate the classes.
_FIRST_GAIN, _MIDDLE_GAIN, _LAST_GAIN = 1.5, 2.0, 8.0
_RAMP_GAIN, _WIDE_GAIN = 0.35, 0.5  # Of ramps; and of columns, when components join them.
_SPREAD, _LATER_SPREAD = 1.0, 1.5  # Of log scales; outputs range from pure noise to separable.


class Prior(NamedTuple):
    """The prior's settings: the codebook's depth, and a ``gain`` on scales that may be learned."""

    n_bisections: int = 4
    gain: float = 1.0
    learn_scales: bool = True

    def scales(self, model: Model, layout: InputLayout, like: Tensor) -> Scales:
        """Build the scales of one model, with the dtype and device of ``like``."""
        return Scales.build(model, layout, self.gain, like)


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

    model: Model
    log_base: Tensor  # (factors,)
    shared: Tensor  # (shared scales, factors): 1 where a scale applies.
    columns: Columns  # Their scales follow the shared ones.
    spread: Tensor  # (n_scales,)

    @classmethod
    def build(cls, model: Model, layout: InputLayout, gain: float, like: Tensor) -> Scales:
        """Group the weights by the user's columns and the encoder's blocks."""
        ramps, components = (
            torch.tensor(inputs, device=like.device)
            for inputs in (layout.blocks == "ramps", layout.columns < 0)
        )
        columns = Columns.build(layout, like.device)
        n_columns = columns.n_groups - int(components.sum())
        log_base = _base_factors(model.network, ramps, components, n_columns, gain, like).log()
        shared, spreads = _shared_groups(model.network, ramps, components, like)
        spread = like.new_tensor(spreads + [_SPREAD] * columns.n_groups)
        return cls(model, log_base, shared, columns, spread)

    @property
    def base(self) -> Tensor:
        """Each parameter's scale when all log scales are zero."""
        return self.expand(torch.zeros_like(self.spread))

    def expand(self, log_scales: Tensor) -> Tensor:
        """Map log scales (..., n_scales) to scales (..., n_parameters)."""
        entering, *leaving = self._factors(log_scales)
        scale = log_scales.new_ones(*log_scales.shape[:-1], self.model.n_parameters)
        first, *later = self.model.network.weights(scale)
        torch.mul(entering.unsqueeze(-1), leaving[0].unsqueeze(-2), out=first)
        for weight, factors in zip(later, leaving[1:], strict=True):
            weight.copy_(factors.unsqueeze(-2))
        return scale

    def collect(self, values: Tensor) -> Tensor:
        """Sum values (..., n_parameters) over each log scale's weights, to (..., n_scales)."""
        weights = self.model.network.weights(values)
        sums = [weights[0].sum(-1), *(weight.sum(-2) for weight in weights)]
        return torch.cat([torch.cat(sums, -1) @ self.shared.T, self.columns.sum(sums[1])], -1)

    def importances(self, log_scales: Tensor) -> Tensor:
        """Give each input's squared scale, at the mean of log scales (..., draws, n_scales)."""
        return self._factors(log_scales.mean(-2))[1].square()

    def coded(self, values: Tensor, code: Tensor, log_scales: Tensor) -> CodedDraws:
        """Describe the one network of this ``code`` (n_parameters,) and these log scales."""
        network = self.model.network
        entering, *leaving = (factors.cpu().numpy() for factors in self._factors(log_scales))
        ones = np.ones((1, sum(network.sizes[1:])), entering.dtype)
        codes, table = code.cpu().numpy()[None], values.cpu().numpy()
        return CodedDraws(
            network,
            table,
            codes[:, : network.n_parameters].astype(np.min_scalar_type(len(table) - 1)),
            unit_scales=np.c_[entering[None], ones[:, len(entering) :]],
            bias_scales=ones,
            source_scales=np.concatenate(leaving),
            likelihood_parameters=table[codes[:, network.n_parameters :]],
        )

    def _factors(self, log_scales: Tensor) -> tuple[Tensor, ...]:
        shared, by_column = log_scales.tensor_split([len(self.shared)], -1)
        logs = shared @ self.shared + self.log_base
        n_inputs, n_units = self.model.network.sizes[:2]
        logs.narrow(-1, n_units, n_inputs).add_(self.columns.spread(by_column))
        return logs.exp_().split_with_sizes(_lengths(self.model.network), -1)


def _lengths(network: Network) -> list[int]:
    """Give the lengths of the factors' segments."""
    return [network.sizes[1], *network.sizes[:-1]]


def _base_factors(
    network: Network, ramps: Tensor, components: Tensor, n_columns: int, gain: float, like: Tensor
) -> Tensor:
    """Give gain / sqrt(fan-in), where a column counts once, however many inputs it has."""
    n_hidden = len(network.shapes) - 1
    gains = [_MIDDLE_GAIN if i else _FIRST_GAIN for i in range(n_hidden)] + [_LAST_GAIN]
    factors = like.new_ones(sum(_lengths(network)))
    _, *layers = factors.split(_lengths(network))
    fan_ins = [n_columns, *network.sizes[1:-1]]
    for layer, layer_gain, fan_in in zip(layers, gains, fan_ins, strict=True):
        layer.fill_(gain * layer_gain / math.sqrt(fan_in))
    inputs = layers[0]
    inputs[ramps] *= _RAMP_GAIN
    if components.any():
        inputs *= _WIDE_GAIN
        inputs[components] = gain * gains[0] / math.sqrt(components.sum())
    return factors


def _shared_groups(
    network: Network, ramps: Tensor, components: Tensor, like: Tensor
) -> tuple[Tensor, list[float]]:
    """Mark the factors that each shared scale governs, and give its spread."""
    lengths = _lengths(network)
    groups: list[tuple[int, slice | Tensor, float]] = [(1, slice(None), _SPREAD)]
    groups += [(segment, slice(None), _LATER_SPREAD) for segment in range(2, len(lengths))]
    groups += [(1, part, _SPREAD) for part in (ramps, components) if part.any()]
    if len(network.shapes) > 1 and (sines := n_sines(network.activation, lengths[0])):
        groups += [(0, slice(sines), _SPREAD), (2, slice(sines), _SPREAD)]
    marks = like.new_zeros(len(groups), sum(lengths))
    for row, (segment, members, _) in zip(marks, groups, strict=True):
        row.split(lengths)[segment][members] = 1
    return marks, [spread for *_, spread in groups]
