"""Sums over groups of inputs, with the same bits on every run."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skbayesdisc._tables.layout import InputLayout


class Columns(NamedTuple):
    """The inputs, grouped by the user's column. One that draws on many columns stands alone."""

    of_input: Tensor  # (inputs,): each input's group.
    order: Tensor  # (inputs,): the inputs, group by group.
    starts: Tensor  # (groups,): where each group begins in that order.

    @classmethod
    def build(cls, layout: InputLayout, device: torch.device) -> Columns:
        """Count off the user's columns that have inputs, then the inputs that stand alone."""
        alone = layout.columns < 0
        keys = np.where(alone, layout.columns.max() + alone.cumsum(), layout.columns)
        _, of_input, sizes = np.unique(keys, return_inverse=True, return_counts=True)
        arrays = of_input, of_input.argsort(kind="stable"), sizes.cumsum() - sizes
        return cls(*(torch.tensor(array, dtype=torch.int64, device=device) for array in arrays))

    @property
    def n_groups(self) -> int:
        """The number of groups."""
        return self.starts.shape[0]

    def spread(self, values: Tensor) -> Tensor:
        """Give each input its group's value: (..., groups) to (..., inputs)."""
        rows = values.reshape(-1, self.n_groups).index_select(1, self.of_input)
        return rows.view(*values.shape[:-1], -1)

    def sum(self, values: Tensor) -> Tensor:
        """Add up each group's values: (..., inputs) to (..., groups).

        ``index_add_`` would do so in no fixed order on a GPU, where a seed would not repeat.
        """
        by_input = values.movedim(-1, 0).contiguous().view(values.shape[-1], -1)
        sums = functional.embedding_bag(self.order, by_input, self.starts, mode="sum")
        return sums.T.contiguous().view(*values.shape[:-1], -1)
