"""From a matrix of numbers, level numbers and gaps to a network's inputs."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from skbayesdisc._records import Record
from skbayesdisc._tables.blocks import Block, Direct, Gaps, Levels, Scores
from skbayesdisc._tables.layout import InputLayout
from skbayesdisc._tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Encoder(Record, kind="encoder"):
    """The inputs of some ``blocks``, side by side. An unknown input is at its mean, zero."""

    blocks: tuple[Block, ...]

    @classmethod
    def fit(cls, schema: Schema, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
        """Learn the plain inputs from weighted rows that the schema has read."""
        if schema.direct:
            return cls((Direct(np.arange(matrix.shape[1])),))
        kinds = Scores, Levels, Gaps
        return cls(()).appended(*(kind.fit(matrix, weights, schema.n_levels) for kind in kinds))

    def appended(self, *blocks: Block) -> Encoder:
        """Add, after the present inputs, those of some blocks."""
        return Encoder(self.blocks + tuple(block for block in blocks if len(block.fields)))

    @cached_property
    def spans(self) -> list[slice]:
        """Each block's place among the inputs."""
        ends = accumulate((len(block.fields) for block in self.blocks), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def n_inputs(self) -> int:
        """The number of inputs."""
        return self.spans[-1].stop if self.blocks else 0

    def layout(self, schema: Schema) -> InputLayout:
        """Say where each input comes from."""
        fields = np.concatenate([block.fields for block in self.blocks])
        kinds = np.concatenate([np.full(len(block.fields), block.kind) for block in self.blocks])
        return InputLayout(np.where(fields < 0, -1, schema.columns[fields]), kinds)

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        """Give the float64 inputs, of shape (rows, inputs)."""
        inputs = self.transform_with_gaps(matrix)
        np.copyto(inputs, 0, where=np.isnan(inputs))
        return inputs

    def transform_with_gaps(self, matrix: np.ndarray) -> np.ndarray:
        """Give the inputs, NaN where they are unknown."""
        inputs = np.empty((len(matrix), self.n_inputs))
        for block, span in zip(self.blocks, self.spans, strict=True):
            inputs[:, span] = block.transform(matrix, inputs[:, : span.start])
        return inputs

    def attribute(self, schema: Schema, amounts: np.ndarray) -> np.ndarray:
        """Credit an amount for each input, such as a variance, to the user's columns."""
        amounts = amounts.astype(np.float64)
        for block, span in reversed(list(zip(self.blocks, self.spans, strict=True))):
            block.pass_back(amounts[span], amounts[: span.start])
        columns = self.layout(schema).columns
        return np.bincount(columns[columns >= 0], amounts[columns >= 0], schema.n_columns)
