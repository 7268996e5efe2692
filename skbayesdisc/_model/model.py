"""A network and a likelihood together: the loss of a parameter vector, and its gradient."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.likelihood import Likelihood
from skbayesdisc._model.network import Layer, Network, first_gradient, first_values
from skbayesdisc._records import Record

_Derivative = Callable[[Tensor, Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]


@dataclass(frozen=True, eq=False)
class Model(Record, kind="model"):
    """Parameter vectors (..., n_parameters) hold the network's, and then the likelihood's."""

    network: Network
    likelihood: Likelihood

    def __post_init__(self) -> None:
        n_outputs = self.likelihood.n_outputs
        self.require(self.network.sizes[-1] == n_outputs, f"a network of {n_outputs} outputs")

    @property
    def n_parameters(self) -> int:
        """The length of a parameter vector."""
        return self.network.n_parameters + self.likelihood.n_parameters

    def dataset(self, inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Dataset:
        """Give training rows as float32 tensors on the CPU."""
        arrays = inputs, self.likelihood.targets(labels), weights[None]
        return Dataset(*(torch.from_numpy(np.asarray(a, np.float32, order="C")) for a in arrays))

    def likelihood_parameters(self, parameters: Tensor) -> Tensor:
        """View the likelihood's part of parameter vectors."""
        return parameters[..., self.network.n_parameters :]

    def log_probability(self, parameters: Tensor, data: Dataset) -> Tensor:
        """Give each row's log likelihood, without its weight; the shape is (..., rows)."""
        outputs = self.network.outputs(parameters, data.inputs)
        arguments = _aligned(outputs, self.likelihood_parameters(parameters), data)
        return self.likelihood.log_probability(*arguments[:3]).view(*parameters.shape[:-1], -1)

    def loss(self, parameters: Tensor, data: Dataset) -> Tensor:
        """Sum the rows' weighted negative log likelihoods; the shape is (...)."""
        return self._loss(self.network.outputs(parameters, data.inputs), parameters, data)

    def gradient(self, parameters: Tensor, data: Dataset) -> Tensor:
        """Differentiate `loss`; the shape is that of ``parameters``."""
        return self._backpropagate(parameters, data, self.likelihood.gradient)[1]

    def loss_and_gradient(self, parameters: Tensor, data: Dataset) -> tuple[Tensor, Tensor]:
        """Compute `loss` and `gradient` in one pass."""
        outputs, gradient = self._backpropagate(parameters, data, self.likelihood.gradient)
        return self._loss(outputs.unflatten(0, parameters.shape[:-1]), parameters, data), gradient

    def noise(self, parameters: Tensor, data: Dataset, generator: torch.Generator) -> Tensor:
        """Draw a `gradient` of mean zero whose covariance estimates the Fisher information."""
        noise = partial(self.likelihood.noise, generator=generator)
        return self._backpropagate(parameters, data, noise)[1]

    def imitation(self, parameters: Tensor, data: Dataset) -> Dataset:
        """Relabel each member's own rows with what its network, (members, P), predicts."""
        outputs = self.network.outputs(parameters, data.inputs)
        arguments = outputs, self.likelihood_parameters(parameters), data.targets
        return data._replace(targets=self.likelihood.imitation(*arguments))

    def propagate(
        self,
        first: Tensor,
        later: list[Layer],
        likelihood_parameters: Tensor,
        data: Dataset,
        derivative: _Derivative,
    ) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Go from the first layer's values (networks, units, rows) to the likelihood and back.

        Returns the outputs, the derivative by those values, and the gradient by all that follows
        the first layer, in parts (networks, length) to be concatenated.
        """
        trace = self.network.forward(first, later)
        by_output, by_parameter = derivative(*_aligned(trace.outputs, likelihood_parameters, data))
        delta, parts = self.network.backward(trace, later, by_output.view_as(trace.outputs))
        return trace.outputs, delta, [*parts, by_parameter.flatten(0, -2)]

    def _loss(self, outputs: Tensor, parameters: Tensor, data: Dataset) -> Tensor:
        arguments = _aligned(outputs, self.likelihood_parameters(parameters), data)
        return self.likelihood.loss(*arguments).view(parameters.shape[:-1])

    def _backpropagate(
        self, parameters: Tensor, data: Dataset, derivative: _Derivative
    ) -> tuple[Tensor, Tensor]:
        """Return the outputs, and the likelihood's ``derivative`` carried back to parameters."""
        flat = parameters.reshape(-1, parameters.shape[-1])
        first, *later = self.network.layers(flat)
        values, rest = first_values(first, data.inputs), self.likelihood_parameters(flat)
        outputs, delta, parts = self.propagate(values, later, rest, data, derivative)
        gradient = torch.cat([*first_gradient(delta, data.inputs), *parts], dim=1)
        return outputs, gradient.view(parameters.shape)


def _aligned(
    outputs: Tensor, parameters: Tensor, data: Dataset
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Give a likelihood's arguments, so that each network meets its own member's rows."""
    if data.inputs.ndim == 2:
        return outputs, parameters, data.targets, data.weights
    outputs = outputs.view(len(data.inputs), -1, *outputs.shape[-2:])
    parameters = parameters.reshape(*outputs.shape[:2], parameters.shape[-1])
    return outputs, parameters, data.targets.unsqueeze(1), data.weights.unsqueeze(1)
