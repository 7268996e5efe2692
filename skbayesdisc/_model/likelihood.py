"""How a network's outputs become the probability of a label."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._records import Record


class Likelihood(Record, ABC):
    """All that inference and prediction know about labels.

    The methods share these arguments, whose leading axes broadcast:

    - ``outputs`` (..., n_outputs, rows): the networks' outputs;
    - ``parameters`` (..., n_parameters): the likelihood's own, such as the log of a noise level.
      They are inferred with the network's, under the prior of a bias, so they should be of order 1;
    - ``targets`` (..., n_targets, rows): the labels, as `targets` writes them;
    - ``weights`` (..., 1, rows): how many rows each row counts as.
    """

    @property
    @abstractmethod
    def n_outputs(self) -> int:
        """The number of outputs that it needs from a network."""

    @property
    def n_parameters(self) -> int:
        """The number of its own parameters."""
        return 0

    @property
    def widenings(self) -> np.ndarray:
        """Steps (n, n_parameters) in its parameters that make for ever more noise, from none."""
        return np.zeros((1, self.n_parameters))

    @abstractmethod
    def targets(self, labels: np.ndarray) -> np.ndarray:
        """Write training labels (rows,) as the floats (n_targets, rows) that the loss reads."""

    @abstractmethod
    def log_probability(self, outputs: Tensor, parameters: Tensor, targets: Tensor) -> Tensor:
        """Give each label's log probability, of shape (..., rows)."""

    @abstractmethod
    def gradient(
        self, outputs: Tensor, parameters: Tensor, targets: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Differentiate `loss` by the outputs and by the parameters, in new tensors."""

    @abstractmethod
    def predictive(self, outputs: Tensor, parameters: Tensor) -> Any:
        """Give the label's distribution under each draw, from float64 (draws, n_outputs, rows)."""

    def reweighted(self, predictives: Iterable[Any]) -> Iterable[Any]:
        """Apply any weights on the labels to the `predictive` of all draws, given in blocks."""
        return predictives

    def loss(self, outputs: Tensor, parameters: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        """Sum the rows' weighted negative log probabilities, to shape (...)."""
        return -(self.log_probability(outputs, parameters, targets) * weights[..., 0, :]).sum(-1)

    def noise(
        self,
        outputs: Tensor,
        parameters: Tensor,
        targets: Tensor,
        weights: Tensor,
        generator: torch.Generator,
    ) -> tuple[Tensor, Tensor]:
        """Draw a `gradient` of mean zero whose covariance estimates the Fisher information.

        Here it is the empirical Fisher information: each row's own gradient, with a random sign.
        """
        signs = random_signs(outputs[..., :1, :], generator)
        return self.gradient(outputs, parameters, targets, signs * weights.sqrt())

    def imitation(self, outputs: Tensor, parameters: Tensor, targets: Tensor) -> Tensor:
        """Give targets whose loss is least at these outputs; failing that, the true ones."""
        return targets

    def simulate(self, outputs: Tensor, parameters: Tensor, generator: torch.Generator) -> Tensor:
        """Draw targets (..., n_targets, rows) from the predictions, as `partial_fit` needs."""
        raise NotImplementedError(f"{type(self).__name__} cannot simulate labels.")

    def guessing_loss(self, targets: Tensor, weights: Tensor) -> Tensor | None:
        """Give the `loss` of the best prediction that ignores the inputs, if that is known.

        A model's loss over this one is the share of the labels that it leaves unexplained.
        """
        return None


def random_signs(like: Tensor, generator: torch.Generator) -> Tensor:
    """Draw -1 or 1 for each entry of ``like``."""
    return like.new_empty(like.shape).bernoulli_(0.5, generator=generator) * 2 - 1
