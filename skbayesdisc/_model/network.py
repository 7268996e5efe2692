"""A stateless multilayer perceptron, evaluated at many parameter vectors at once.

Parameters have shape (..., n_parameters): members, chains, sigma points and draws are leading
axes. A vector holds each layer in turn, its (fan_out, fan_in) weights and then its biases.
Activations have shape (networks, units, rows), which keeps the long axis contiguous and makes the
first layer of all the networks one matrix product. Gradients are written out because, at these
sizes, autograd's bookkeeping costs more than the arithmetic.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import torch
from torch import Tensor

from skbayesdisc._model.activations import ACTIVATIONS
from skbayesdisc._model.dataset import Dataset

Layer = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class Network:
    """The architecture: layer ``sizes`` from inputs to classes, and the hidden ``activation``."""

    sizes: tuple[int, ...]
    activation: str

    @cached_property
    def shapes(self) -> list[tuple[int, int]]:
        """Each layer's (fan_out, fan_in)."""
        return [(fan_out, fan_in) for fan_in, fan_out in pairwise(self.sizes)]

    @property
    def tensor_shapes(self) -> tuple[tuple[int, ...], ...]:
        """The shapes of the weights and biases, in the order of a parameter vector."""
        return tuple(shape for weight in self.shapes for shape in (weight, weight[:1]))

    @cached_property
    def _lengths(self) -> list[int]:
        return [n for fan_out, fan_in in self.shapes for n in (fan_out * fan_in, fan_out)]

    @property
    def n_parameters(self) -> int:
        """The length of a parameter vector."""
        return sum(self._lengths)

    def layers(self, parameters: Tensor) -> list[Layer]:
        """View parameters as weights (..., fan_out, fan_in) and biases (..., fan_out)."""
        parts = parameters.split_with_sizes(self._lengths, dim=-1)
        return [
            (weight.view(*bias.shape, fan_in), bias)
            for weight, bias, fan_in in zip(parts[::2], parts[1::2], self.sizes, strict=False)
        ]

    def weights(self, parameters: Tensor) -> list[Tensor]:
        """View each layer's weights alone."""
        return [weight for weight, _ in self.layers(parameters)]

    def logits(self, parameters: Tensor, inputs: Tensor) -> Tensor:
        """Map inputs ([members,] rows, features) to logits (..., classes, rows)."""
        first, *later = self.layers(parameters.reshape(-1, self.n_parameters))
        pre, _ = self._forward(first_values(first, inputs), later)
        return pre[-1].unflatten(0, parameters.shape[:-1])

    def loss(self, parameters: Tensor, data: Dataset) -> Tensor:
        """Sum the rows' weighted negative log likelihoods; the shape is (...)."""
        return _cross_entropy(self.logits(parameters, data.inputs), data).view(
            parameters.shape[:-1]
        )

    def gradient(self, parameters: Tensor, data: Dataset) -> Tensor:
        """Differentiate `loss`; the shape is that of ``parameters``."""
        return self._backpropagate(parameters, data)[1]

    def loss_and_gradient(self, parameters: Tensor, data: Dataset) -> tuple[Tensor, Tensor]:
        """Compute `loss` and `gradient` in one pass."""
        logits, gradient = self._backpropagate(parameters, data)
        return _cross_entropy(logits, data).view(parameters.shape[:-1]), gradient

    def propagate(
        self, first: Tensor, later: list[Layer], data: Dataset
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Go from the first layer's values (networks, units, rows) to the loss and back.

        Returns the logits, the loss's derivative by those values, and its gradient by the
        ``later`` layers, in parts (networks, length) to be concatenated.
        """
        pre, post = self._forward(first, later)
        delta = _by_member(pre[-1].softmax(-2), data)
        delta = delta.mul_(data.weights.unsqueeze(-3)).sub_(data.targets.unsqueeze(-3))
        delta = delta.view_as(pre[-1])
        parts: list[Tensor] = []
        for i in reversed(range(len(later))):
            parts[:0] = torch.bmm(delta, post[i].mT).flatten(1), delta.sum(-1)
            delta = torch.bmm(later[i][0].mT, delta)
            delta = ACTIVATIONS[self.activation].backward(delta, pre[i], post[i])
        return pre[-1], delta, parts

    def _forward(self, first: Tensor, later: list[Layer]) -> tuple[list[Tensor], list[Tensor]]:
        """Return every layer's values before, and the hidden ones' after, the activation."""
        pre, post = [first], []
        for weight, bias in later:
            post.append(ACTIVATIONS[self.activation].forward(pre[-1]))
            pre.append(torch.baddbmm(bias.unsqueeze(-1), weight, post[-1]))
        return pre, post

    def _backpropagate(self, parameters: Tensor, data: Dataset) -> tuple[Tensor, Tensor]:
        """Return the logits and the loss's gradient."""
        first, *later = self.layers(parameters.reshape(-1, self.n_parameters))
        logits, delta, parts = self.propagate(first_values(first, data.inputs), later, data)
        gradient = torch.cat([*first_gradient(delta, data.inputs), *parts], dim=1)
        return logits, gradient.view(parameters.shape)


def first_values(layer: Layer, inputs: Tensor) -> Tensor:
    """Apply many networks' first layers in one product, to give (..., units, rows)."""
    weight, bias = layer
    stacked = weight.reshape(*inputs.shape[:-2], -1, weight.shape[-1])
    return (stacked @ inputs.mT).view(*bias.shape, -1).add_(bias.unsqueeze(-1))


def first_gradient(delta: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Turn derivatives by `first_values` into those by the flat weights and the biases."""
    stacked = delta.view(*inputs.shape[:-2], -1, delta.shape[-1])
    return (stacked @ inputs).view(len(delta), -1), delta.sum(-1)


def _by_member(values: Tensor, data: Dataset) -> Tensor:
    """View (..., classes, rows) as ([members,] networks, classes, rows), to line up with data."""
    return values.view(*data.inputs.shape[:-2], -1, *values.shape[-2:])


def _cross_entropy(logits: Tensor, data: Dataset) -> Tensor:
    log_proba = _by_member(logits.log_softmax(-2), data)
    return -log_proba.mul_(data.targets.unsqueeze(-3)).sum((-2, -1))
