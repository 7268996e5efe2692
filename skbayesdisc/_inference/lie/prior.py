"""The prior on a network's parameters: its units, its scale, and each input's relevance."""

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._inference.lie.group import Shapes, units
from skbayesdisc._inference.protocol import Problem
from skbayesdisc._model.model import Model

_DERIVED = "ramps", "normal_scores", "whitened", "components"  # The inputs made from others.
_DERIVED_GAIN = 0.7  # A column's eight ramps, or its whitened copy, then weigh half its score.
_NEW_INPUT_FACTOR = 4  # What sets new rows apart should be the first to explain how they differ.
_RELEVANCE_POWER = 0.6  # 0.5 is the group lasso. Higher suits sparse tables, and harms dense ones.
_LEAST_ENERGY = 0.02  # Over the mean. It leaves a faded input a third of the usual scale.


def shapes(model: Model) -> Shapes:
    """Give the shapes of the tensors in a parameter vector."""
    return (*model.network.tensor_shapes, (model.likelihood.n_parameters,))


def unit(problem: Problem) -> Tensor:
    """Give the size of an ordinary value of each parameter. Derived inputs add no fan-in."""
    model, data, layout = problem
    result = units(shapes(model), data.inputs)
    derived = np.isin(layout.blocks, _DERIVED)
    fan_in, gains = (~derived).sum(), np.where(derived, _DERIVED_GAIN, 1)
    weight, bias = model.network.layers(result)[0]
    weight.copy_(result.new_tensor(gains / np.sqrt(fan_in)))
    bias.fill_(1 / np.sqrt(fan_in))
    model.likelihood_parameters(result).fill_(1)
    return result


def deviations(model: Model, unit: Tensor, scale: float, widths: Tensor, *, free: bool) -> Tensor:
    """Give the standard deviations (runs, n_parameters); ``widths`` narrow the weights alone.

    If ``free``, the outputs' biases are of order 1 at least, so that even a run that guesses can
    give a rare class its share.
    """
    result = (scale * unit).repeat(len(widths), 1)
    for weight in model.network.weights(result):
        weight.mul_(widths[:, None, None])
    if free:
        model.network.layers(result)[-1][1].clamp_(min=2)
    return result


class Relevance:
    """Factors on the prior variance of each input's weights, from how large those have grown.

    With e an input's mean squared weight, in units, and E the mean of e over the inputs that share
    its column and block::

        factor ~ (sqrt(e E) / mean + 0.02) ^ 0.6

    Means are weighted by the inputs' variances, and the factors' mean is 1. So relevance moves
    variance between the inputs, and leaves its sum to the ladder.
    """

    def __init__(self, problem: Problem, unit: Tensor, variances: Tensor) -> None:
        model, _, layout = problem
        blocks = np.unique(layout.blocks, return_inverse=True)[1]
        _, kin = np.unique(layout.columns * (blocks.max() + 1) + blocks, return_inverse=True)
        self._network, self._unit = model.network, model.network.weights(unit)[0][0]
        self._kin = torch.from_numpy(kin)
        variances = (variances * self._unit**2).cpu().double() + 1e-20  # Constant inputs have none.
        self.n_known = len(variances)  # The inputs after these have only just been added.
        self._shares = variances / variances.sum()

    def __call__(self, parameters: Tensor) -> Tensor:
        """Map parameters (runs, n_parameters) to factors (runs, 1, inputs)."""
        first, kin, shares = self._network.weights(parameters)[0], self._kin, self._shares
        # On the host, where the sums by index come out the same in every run.
        e = (first.square().mean(1) / self._unit**2).cpu().double()
        sums = torch.zeros_like(e).index_add_(1, kin, e * shares)
        E = sums[:, kin] / kin.bincount(shares)[kin]
        energy = (e * E).sqrt() + 1e-30
        factors = (energy / (energy @ shares)[:, None] + _LEAST_ENERGY) ** _RELEVANCE_POWER
        factors /= (factors @ shares)[:, None]
        factors[:, self.n_known :].clamp_(min=_NEW_INPUT_FACTOR)
        return factors.to(parameters)[:, None]
