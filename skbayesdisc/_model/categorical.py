"""The likelihood of class labels: a softmax of the outputs."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.likelihood import Likelihood, random_signs

_FLOOR = 1e-15  # No class is ever impossible, so logarithms stay finite.
_SCALINGS = 8  # Each cuts the error to about the epistemic share of the row's doubt.


@dataclass(frozen=True, eq=False)
class Categorical(Likelihood, kind="categorical"):
    """Labels are the classes' positions, and targets are one-hot.

    ``class_weights`` act on predictions alone: each class's mean probability is multiplied by its
    weight, and they are normalised again. That minimises the expected weighted loss, and is the
    limit of a fit to reweighted rows. But a posterior would take a rare row of weight 10 for ten
    rows that agree, and memorise it.
    """

    class_weights: np.ndarray  # (n_classes,)

    def __post_init__(self) -> None:
        self.require_shape((len(self.class_weights),), "class_weights")
        weights = self.class_weights
        self.require(weights.min() >= 0 and weights.any(), "weights that are zero or positive")

    @property
    def n_outputs(self) -> int:
        return len(self.class_weights)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return np.arange(self.n_outputs)[:, None] == labels

    def log_probability(self, outputs: Tensor, parameters: Tensor, targets: Tensor) -> Tensor:
        return outputs.log_softmax(-2).mul_(targets).sum(-2)

    def gradient(
        self, outputs: Tensor, parameters: Tensor, targets: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        return outputs.softmax(-2).sub_(targets).mul_(weights), parameters

    def noise(
        self,
        outputs: Tensor,
        parameters: Tensor,
        targets: Tensor,
        weights: Tensor,
        generator: torch.Generator,
    ) -> tuple[Tensor, Tensor]:
        """Draw residuals with the covariance of the labels, diag(p) - p p^T, times the weight."""
        proba = outputs.softmax(-2)
        noise = random_signs(proba, generator) * (proba * weights).sqrt()
        return proba * noise.sum(-2, keepdim=True) - noise, parameters

    def imitation(self, outputs: Tensor, parameters: Tensor, targets: Tensor) -> Tensor:
        return outputs.softmax(-2)

    def simulate(self, outputs: Tensor, parameters: Tensor, generator: torch.Generator) -> Tensor:
        """Give the targets' mean: the loss is linear in them, so that spares the noise."""
        return outputs.softmax(-2)

    def guessing_loss(self, targets: Tensor, weights: Tensor) -> Tensor:
        counts = (targets * weights).sum(-1)
        return -torch.xlogy(counts, counts / counts.sum()).sum()

    def predictive(self, outputs: Tensor, parameters: Tensor) -> Tensor:
        """Give the probabilities (draws, classes, rows)."""
        return outputs.softmax(-2).clamp_(min=_FLOOR)

    def reweighted(self, predictives: Iterable[Tensor]) -> Iterable[Tensor]:
        """Weigh the classes in the draws' mean, and make the draws agree with it.

        Weighing each draw by itself would let the draws' spread reorder the rows.
        """
        if (self.class_weights == 1).all():
            return predictives
        proba = torch.cat(list(predictives))
        mean = proba.new_tensor(self.class_weights)[:, None] * proba.mean(0)
        return [_with_mean(proba, (mean / mean.sum(0)).clamp_(min=_FLOOR))]


def _with_mean(proba: Tensor, mean: Tensor) -> Tensor:
    """Scale the odds of all draws (draws, classes, rows) alike, so that they have this mean.

    This is Sinkhorn's iteration. It is slow where the draws are sure and disagree, so a last step
    takes what some classes still have too much of, and hands it to those that lack it.
    """
    for _ in range(_SCALINGS):
        proba *= mean / proba.mean(0)
        proba /= proba.sum(1, keepdim=True)
    proba *= (mean / proba.mean(0)).clamp_(max=1)
    taken, lacking = 1 - proba.sum(1, keepdim=True), (mean - proba.mean(0)).clamp_(min=1e-300)
    return proba.addcmul_(taken, lacking / lacking.sum(0)).clamp_(min=_FLOOR)
