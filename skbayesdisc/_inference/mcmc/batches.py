"""Minibatches whose noise is small, and cancels within a few steps.

A row's chance to be in a batch is proportional to the size of its gradient, and its weight there is
divided by that chance. So the rows near a boundary, of a rare class or of great weight are in every
batch, and those that are long settled seldom. The rows lie on a line, each as long as its chance,
and a batch takes those under a comb of evenly spaced teeth. From one step to the next the comb
moves by the golden ratio, so each row comes back at nearly even intervals.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor

from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model

_GOLDEN_RATIO = (math.sqrt(5) - 1) / 2
_FORGETTING = 0.4  # Of the squared residuals: a few looks are averaged, since each is noisy.
_FLOOR = 0.3  # Times the mean residual, and added to each: a settled row may become unsettled.


class Batches:
    """An endless, unbiased stream of ``size`` rows; all of them, if there are no more than that.

    All that changes lives in tensors that are updated in place, so a GPU can replay `draw`.
    """

    def __init__(self, model: Model, data: Dataset, size: int, generator: torch.Generator) -> None:
        self._model, self._data, self._generator = model, data, generator
        self._squared_residuals = torch.zeros_like(data.weights[0])
        self._teeth = torch.arange(size, dtype=torch.float64, device=data.inputs.device)
        self._offset = self._teeth.new_zeros(())
        self._order = torch.arange(data.n_rows, device=data.inputs.device)
        self._ends = self._teeth.new_zeros(data.n_rows)
        self._weights = data.weights.clone()
        self.is_whole = data.n_rows <= size
        if not self.is_whole:
            self._arrange(torch.ones_like(self._squared_residuals))

    def draw(self) -> Dataset:
        """Give the next batch, whose loss has that of all rows as its mean."""
        if self.is_whole:
            return self._data
        teeth = self._teeth + self._offset.add_(_GOLDEN_RATIO).frac_()
        rows = self._order[torch.searchsorted(self._ends, teeth)]
        inputs, targets, _ = self._data
        return Dataset(
            inputs.index_select(0, rows),
            targets.index_select(1, rows),
            self._weights.index_select(1, rows),
        )

    def adapt(self, parameters: Tensor) -> None:
        """Set the chances by the residuals of the networks (networks, n_parameters)."""
        if self.is_whole:
            return
        sections = self._data.sections(len(parameters) * max(self._model.network.sizes[1:]))
        squares = [self._residuals(parameters, rows).square().mean((0, 1)) for rows in sections]
        residuals = self._squared_residuals.lerp_(torch.cat(squares), _FORGETTING).sqrt()
        least = torch.finfo(residuals.dtype).eps
        self._arrange(residuals + (_FLOOR * residuals.mean()).clamp(min=least))

    def _residuals(self, parameters: Tensor, rows: Dataset) -> Tensor:
        """Differentiate each row's unweighted loss by the outputs."""
        model = self._model
        outputs = model.network.outputs(parameters, rows.inputs)
        arguments = model.likelihood_parameters(parameters), rows.targets
        return model.likelihood.gradient(outputs, *arguments, torch.ones_like(rows.weights))[0]

    def _arrange(self, residuals: Tensor) -> None:
        """Line the rows up, so that each batch holds its share of all labels and residuals."""
        targets, weights = self._data.targets, self._data.weights
        sizes = (residuals * weights[0]).double().clamp_(min=1e-100)  # Float32 may round them to 0.
        chances = inclusion_chances(sizes, len(self._teeth))
        order = torch.randperm(len(chances), generator=self._generator, device=chances.device)
        for key in residuals, targets.argmax(0):
            order = order[key[order].argsort(stable=True)]
        self._order.copy_(order)
        self._ends.copy_(chances[order].cumsum(0))[-1] = math.inf  # Rounding leaves no gap.
        self._weights.copy_(weights / chances)


def inclusion_chances(sizes: Tensor, total: int) -> Tensor:
    """Give min(1, c * sizes), with the c at which they sum to ``total``.

    If the k largest are certain, c = (total - k) / (the sum of the others). Each such c is a lower
    bound, which the right k attains.
    """
    tails = sizes.sort().values.cumsum(0).flip(0)[:total]
    n_left = torch.arange(total, 0, -1, device=sizes.device)
    return (sizes * (n_left / tails).max()).clamp(max=1)
