"""From a matrix of numbers, level numbers and gaps to a network's inputs."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from skbayesdisc._records import Record
from skbayesdisc._tables import growth
from skbayesdisc._tables.blocks import Block, Centred, Direct, Gaps, Levels, Scores
from skbayesdisc._tables.layout import InputLayout
from skbayesdisc._tables.schema import Schema


@dataclass(frozen=True, eq=False)
class Encoder(Record, kind="encoder"):
    """The inputs of some ``blocks``, side by side. An unknown input is at its mean, zero.

    For `extended` it keeps the fields that have no input since they never varied, in
    ``constant_fields``, and their ``constants``.
    """

    blocks: tuple[Block, ...]
    constant_fields: tuple[int, ...] = ()
    constants: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        self.require(len(self.constant_fields) == len(self.constants), "a constant for each field")

    @classmethod
    def fit(cls, schema: Schema, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
        """Learn the plain inputs from weighted rows that the schema has read."""
        if schema.direct:
            return cls((Direct(np.arange(matrix.shape[1])),))
        blocks = (k.fit(matrix, weights, schema.n_levels) for k in (Scores, Levels, Gaps, Centred))
        return cls(()).appended(*blocks)._with_constants(matrix)

    def extended(self, schema: Schema, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
        """Append inputs for what more rows show for the first time: a change, a level or a gap.

        The present inputs stay as they are, for every row. The new ones are zero on rows like the
        earlier ones. If nothing is new, the result is this encoder itself.
        """
        if schema.direct:
            return self
        constants = np.full(matrix.shape[1], np.nan)
        constants[list(self.constant_fields)] = self.constants
        blocks = growth.new_blocks(self.blocks, constants, schema.n_levels, matrix, weights)
        grown = self.appended(*blocks)._with_constants(matrix, constants)
        is_same = len(grown.blocks) == len(self.blocks) and grown.constants == self.constants
        return self if is_same else grown

    def appended(self, *blocks: Block) -> Encoder:
        """Add, after the present inputs, those of some blocks."""
        return replace(self, blocks=self.blocks + tuple(b for b in blocks if len(b.fields)))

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
        fields = np.concatenate([np.empty(0, np.int64), *(block.fields for block in self.blocks)])
        kinds = np.repeat([b.kind for b in self.blocks], [len(b.fields) for b in self.blocks])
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

    def _with_constants(self, matrix: np.ndarray, earlier: np.ndarray | None = None) -> Encoder:
        fields = np.flatnonzero(~growth.has_input(self.blocks, matrix.shape[1]))
        values = np.fmax.reduce(matrix[:, fields])
        if earlier is not None:
            values = np.where(np.isnan(earlier[fields]), values, earlier[fields])
        known = ~np.isnan(values)
        fields, values = fields[known].tolist(), values[known].tolist()
        return replace(self, constant_fields=tuple(fields), constants=tuple(values))
