"""A stateless multilayer perceptron, evaluated at many parameter vectors at once.

Parameters have shape (..., n_parameters): members, chains, sigma points and draws are leading
axes. A vector holds each layer in turn, its (fan_out, fan_in) weights and then its biases; what
follows them is the likelihood's. Activations have shape (networks, units, rows), which keeps the
long axis contiguous and makes the first layer of all the networks one matrix product. Gradients are
written out because, at these sizes, autograd's bookkeeping costs more than the arithmetic.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._model.activations import ACTIVATIONS
from skbayesdisc._records import Record

Layer = tuple[Tensor, Tensor]


class Trace(NamedTuple):
    """A forward pass: every layer's values before the activation, and the hidden ones' after."""

    pre: list[Tensor]
    post: list[Tensor]

    @property
    def outputs(self) -> Tensor:
        """The last layer's values (networks, n_outputs, rows)."""
        return self.pre[-1]


@dataclass(frozen=True)
class Network(Record, kind="network"):
    """The architecture: layer ``sizes`` from inputs to outputs, and the hidden ``activation``."""

    sizes: tuple[int, ...]
    activation: str

    def __post_init__(self) -> None:
        self.require(self.activation in ACTIVATIONS, f"a known activation; got {self.activation!r}")
        self.require(min(self.sizes) > 0, f"positive sizes; got {self.sizes}")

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

    @cached_property
    def n_parameters(self) -> int:
        """The number of weights and biases."""
        return sum(self._lengths)

    def layers(self, parameters: Tensor) -> list[Layer]:
        """View parameters as weights (..., fan_out, fan_in) and biases (..., fan_out)."""
        rest = parameters.shape[-1] - self.n_parameters
        parts = parameters.split_with_sizes([*self._lengths, rest], dim=-1)
        return [
            (weight.view(*bias.shape, fan_in), bias)
            for weight, bias, fan_in in zip(parts[::2], parts[1::2], self.sizes, strict=False)
        ]

    def weights(self, parameters: Tensor) -> list[Tensor]:
        """View each layer's weights alone."""
        return [weight for weight, _ in self.layers(parameters)]

    def outputs(self, parameters: Tensor, inputs: Tensor) -> Tensor:
        """Map inputs ([members,] rows, features) to outputs (..., n_outputs, rows)."""
        first, *later = self.layers(parameters.reshape(-1, parameters.shape[-1]))
        trace = self.forward(first_values(first, inputs), later)
        return trace.outputs.unflatten(0, parameters.shape[:-1])

    def forward(self, first: Tensor, later: list[Layer]) -> Trace:
        """Go from the first layer's values (networks, units, rows) through the ``later`` layers."""
        pre, post = [first], []
        for weight, bias in later:
            post.append(ACTIVATIONS[self.activation].forward(pre[-1]))
            pre.append(torch.baddbmm(bias.unsqueeze(-1), weight, post[-1]))
        return Trace(pre, post)

    def backward(
        self, trace: Trace, later: list[Layer], delta: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """Carry ``delta``, a derivative by the outputs, back through a `forward` pass.

        Returns the derivative by the first layer's values, and the gradient by the ``later``
        layers, in parts (networks, length) to be concatenated.
        """
        parts: list[Tensor] = []
        for i in reversed(range(len(later))):
            parts[:0] = torch.bmm(delta, trace.post[i].mT).flatten(1), delta.sum(-1)
            delta = torch.bmm(later[i][0].mT, delta)
            delta = ACTIVATIONS[self.activation].backward(delta, trace.pre[i], trace.post[i])
        return delta, parts


def first_values(layer: Layer, inputs: Tensor) -> Tensor:
    """Apply many networks' first layers in one product, to give (..., units, rows)."""
    weight, bias = layer
    stacked = weight.reshape(*inputs.shape[:-2], -1, weight.shape[-1])
    return (stacked @ inputs.mT).view(*bias.shape, -1).add_(bias.unsqueeze(-1))


def first_gradient(delta: Tensor, inputs: Tensor) -> tuple[Tensor, Tensor]:
    """Turn derivatives by `first_values` into those by the flat weights and the biases."""
    stacked = delta.view(*inputs.shape[:-2], -1, delta.shape[-1])
    return (stacked @ inputs).view(delta.shape[0], -1), delta.sum(-1)
