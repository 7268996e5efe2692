"""The prior that the chains sample: standard normal coordinates, times scales that are sampled too.

A position holds a coordinate theta for each of the model's parameters, and then the latents that
set their scales. All are standard normal under the prior, so it has no funnel for a chain to stick
in. The parameters are theta exp(log scale), with

    log scale = log base + shared latents @ spreads + log(share of the column) / 2.

The last term is for the first layer alone. Each of its units divides its variance among the
columns:

    shares = softmax(contrast * relevance + sparsity * preference).

A column's *relevance* is the same for all units, and a *preference* is one unit's for one column.
The contrast is log-normal: near zero it makes all columns alike, and when large it lets a few take
all the variance. Only the later half of the units, the sparse ones, have preferences.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.activations import n_sines
from skbayesdisc._model.columns import Columns
from skbayesdisc._model.model import Model
from skbayesdisc._tables.layout import InputLayout

# Each gain is a median: the standard deviation of a unit's value when its inputs have variance 1.
# They were chosen on the benchmark's tables, and matter little, since the data move the scales.
_FIRST_GAIN = 2.0  # The units bend within the range of the rows, but do not saturate.
_MIDDLE_GAIN = 2.0  # A hidden unit passes on about half of its value's spread.
_LAST_GAIN = 12.0  # Logits large enough for classes that are all but separable.
_SINE_GAIN = 2.0  # Sines then turn over within the rows' range, and add detail that SiLUs lack.
_SINE_OUTPUT_GAIN = 0.3  # Most truths are smooth: more would fit noise, and widen the intervals.
_BIAS_SCALE = 1.5  # As large as a hidden unit's value, so that it bends anywhere among the rows.
_BLOCK_GAINS = {  # The enriched inputs, each block under a shared scale of its own.
    "normal_scores": 1.0,  # As the scores that they rival.
    "ramps": 0.35,  # A column's eight ramps together then vary about as much as its score.
    "whitened": 0.5,  # Most tables need the directions of low variance less than the others.
    "components": 1.0,
    "discriminants": 2.0,  # Where they explain the labels, they then lead all other inputs.
}
_WIDE_GAIN = 0.5  # Of a wide table's columns, whose components carry the same signal once more.

_SPREAD = 1.4  # Of a log scale: a factor of 15 either way holds 95% of the prior.
# A factor of 50. The outputs range from pure noise to separable classes, and the sines from
# useless, when they would only widen the intervals, to the main part of the function.
_BROAD_SPREAD = 2.0
_CONTRAST = 1.6  # The median: one column in six then has five times the variance of a middling one.
_CONTRAST_SPREAD = 1.0  # Of its logarithm: from all columns alike to one that takes nearly all.
_SPARSITY = 4.0  # The favourite among 20 columns then takes about two thirds of a unit's variance.


def hidden_sizes(n_rows: float) -> tuple[int, ...]:
    """Give the hidden layers that so many rows repay, in log loss for the time spent."""
    if n_rows < 1000:
        return (32,)
    if n_rows < 3000:
        return 32, 16
    return (32 if n_rows < 10_000 else 64), 32


class Hierarchy(NamedTuple):
    """The prior's settings. Unless ``learn_scales``, scales stay at ``gain`` times the median."""

    gain: float = 1.0
    learn_scales: bool = True
    sparsity: float = _SPARSITY
    contrast_spread: float = _CONTRAST_SPREAD

    def build(self, model: Model, layout: InputLayout, like: Tensor) -> Parametrization:
        """Lay the prior over one model, with the dtype and device of ``like``."""
        columns = Columns.build(layout, like.device)
        base = _base_scales(model, layout, self.gain, like)
        model.network.weights(base)[0].mul_(math.sqrt(columns.n_groups))  # The shares sum to 1.
        return Parametrization(
            model,
            columns,
            base.log(),
            _spreads(model, layout, like) * self.learn_scales,
            like.new_tensor(_CONTRAST * self.learn_scales),
            like.new_tensor(self.contrast_spread),
            self.sparsity * self.learn_scales,
        )


class _Parts(NamedTuple):
    """Views of positions (chains, dimension)."""

    theta: Tensor  # (chains, n_parameters)
    preferences: Tensor  # (chains, sparse units * groups)
    relevances: Tensor  # (chains, groups)
    shared: Tensor  # (chains, shared scales)
    contrast: Tensor  # (chains, 1)


@dataclass(frozen=True, eq=False)
class Parametrization:
    """The map from positions (chains, dimension) to a model's parameters, and its derivative."""

    model: Model
    columns: Columns
    log_base: Tensor  # (n_parameters,)
    spreads: Tensor  # (shared scales, n_parameters)
    median_contrast: Tensor  # (): as tensors, these cost a product no conversion.
    contrast_spread: Tensor
    sparsity: float

    @cached_property
    def dimension(self) -> int:
        """The length of a position."""
        return sum(self._lengths)

    @property
    def n_global(self) -> int:
        """The number of latents, last in a position, that each scale the weights of many units."""
        return sum(self._lengths[2:])

    def theta(self, position: Tensor) -> Tensor:
        """View the parameters (chains, n_parameters) in units of their scales."""
        return self._parts(position).theta

    def scales(self, position: Tensor) -> Tensor:
        """Give the scales (chains, n_parameters)."""
        return self._scales(self._parts(position))[0]

    def parameters(self, position: Tensor) -> Tensor:
        """Give the model's parameters (chains, n_parameters)."""
        return self.theta(position) * self.scales(position)

    def position(self, parameters: Tensor) -> Tensor:
        """Find the position that gives these parameters, with every scale at its median."""
        position = parameters.new_zeros(len(parameters), self.dimension)
        self.theta(position).copy_(parameters / self.scales(position))
        return position

    def gradient(self, loss_gradient: Callable[[Tensor], Tensor], position: Tensor) -> Tensor:
        """Differentiate loss(parameters(position)) + |position|^2 / 2, the posterior's energy."""
        parts = self._parts(position)
        scales, log_shares, contrast = self._scales(parts)
        parameters = parts.theta * scales
        by_parameter = loss_gradient(parameters)

        by_log_scale = by_parameter * parameters
        by_log_share = self.columns.sum(self._first_layer(by_log_scale)).mul_(1 / 2)
        by_logit = torch.ops.aten._log_softmax_backward_data.default(
            by_log_share, log_shares, -1, log_shares.dtype
        )
        by_relevance = by_logit.sum(1) * contrast
        by_part = _Parts(
            theta=by_parameter * scales,
            preferences=self._sparse(by_logit).flatten(1) * self.sparsity,
            relevances=by_relevance,
            shared=by_log_scale @ self.spreads.T,
            contrast=(by_relevance * parts.relevances).sum(1, keepdim=True) * self.contrast_spread,
        )
        return torch.cat(by_part, 1).add_(position)

    def _scales(self, parts: _Parts) -> tuple[Tensor, Tensor, Tensor]:
        """Give the scales, the log shares (chains, units, groups) and the contrast."""
        n_chains, n_units = parts.theta.shape[0], self.model.network.sizes[1]
        contrast = (parts.contrast * self.contrast_spread).exp_().mul_(self.median_contrast)
        logits = (contrast * parts.relevances).unsqueeze(1).expand(-1, n_units, -1).clone()
        preferences = parts.preferences.view(n_chains, self._n_sparse, self.columns.n_groups)
        self._sparse(logits).add_(preferences, alpha=self.sparsity)
        log_shares = logits.log_softmax(-1)
        log_scales = torch.addmm(self.log_base, parts.shared, self.spreads)
        self._first_layer(log_scales).add_(self.columns.spread(log_shares), alpha=1 / 2)
        return log_scales.exp_(), log_shares, contrast

    @cached_property
    def _n_sparse(self) -> int:
        """Half of the first hidden layer; with no hidden layer, none."""
        sizes = self.model.network.sizes
        return sizes[1] // 2 if len(sizes) > 2 else 0

    @cached_property
    def _lengths(self) -> tuple[int, ...]:
        n_groups = self.columns.n_groups
        return self.model.n_parameters, self._n_sparse * n_groups, n_groups, len(self.spreads), 1

    def _sparse(self, by_unit: Tensor) -> Tensor:
        return by_unit.narrow(1, by_unit.shape[1] - self._n_sparse, self._n_sparse)

    def _first_layer(self, parameters: Tensor) -> Tensor:
        n_units, n_inputs = self.model.network.shapes[0]
        return parameters.narrow(1, 0, n_units * n_inputs).view(-1, n_units, n_inputs)

    def _parts(self, position: Tensor) -> _Parts:
        return _Parts(*position.split_with_sizes(self._lengths, 1))


def _base_scales(model: Model, layout: InputLayout, gain: float, like: Tensor) -> Tensor:
    """Give gain / sqrt(fan-in), where a column counts once, however many inputs it has.

    The outputs' biases and the likelihood's parameters have scale 1.
    """
    base = like.new_ones(model.n_parameters)
    first, *later = model.network.weights(base)
    alone = layout.columns < 0  # These draw on many columns, and their block is their fan-in.
    blocks, of_input, sizes = np.unique(layout.blocks, return_inverse=True, return_counts=True)
    by_input = np.array([_BLOCK_GAINS.get(block, 1.0) for block in blocks])[of_input]
    by_input /= np.sqrt(np.where(alone, sizes[of_input], len(np.unique(layout.columns[~alone]))))
    if alone.any():
        by_input[~alone] *= _WIDE_GAIN
    first.mul_(like.new_tensor(by_input))
    for weight in later:
        weight.div_(math.sqrt(weight.shape[1]))

    gains = [_MIDDLE_GAIN if i else _FIRST_GAIN for i in range(len(later))] + [_LAST_GAIN]
    for weight, layer_gain in zip([first, *later], gains, strict=True):
        weight.mul_(gain * layer_gain)
    for _, bias in model.network.layers(base)[:-1]:
        bias.mul_(_BIAS_SCALE)
    if n := _n_first_sines(model):
        first[:n] *= _SINE_GAIN
        later[0][:, :n] *= _SINE_OUTPUT_GAIN
    return base


def _spreads(model: Model, layout: InputLayout, like: Tensor) -> Tensor:
    """Give each shared log scale's standard deviation on the parameters that it governs.

    There is one for each layer, for each enriched block, and for the weights into and out of the
    first layer's sines.
    """
    every, n_layers = slice(None), len(model.network.shapes)
    groups: list[tuple[int, slice, slice | Tensor, float]] = [
        (layer, every, every, _SPREAD if layer < n_layers - 1 else _BROAD_SPREAD)
        for layer in range(n_layers)
    ]
    for block in _BLOCK_GAINS:
        if (inputs := layout.blocks == block).any():
            groups.append((0, every, torch.tensor(inputs, device=like.device), _SPREAD))
    if n := _n_first_sines(model):
        groups += [(0, slice(n), every, _BROAD_SPREAD), (1, every, slice(n), _BROAD_SPREAD)]
    spreads = like.new_zeros(len(groups), model.n_parameters)
    for row, (layer, units, sources, spread) in zip(spreads, groups, strict=True):
        model.network.weights(row)[layer][units, sources] = spread
    return spreads


def _n_first_sines(model: Model) -> int:
    sizes = model.network.sizes
    return n_sines(model.network.activation, sizes[1]) if len(sizes) > 2 else 0
