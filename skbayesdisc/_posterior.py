"""What every fit ends in: how to encode a table, which networks to run, how to read their outputs.

Prediction is in float64. Float32 products depend, in their last bits, on which rows share a batch;
float64 keeps a row's prediction the same, alone or among others, to far better than 1e-7.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.coded import CodedDraws, decoded
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Layer, first_values
from skbayesdisc._novelty import Novelty
from skbayesdisc._records import Record
from skbayesdisc._runtime import threads
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.marginals import Marginals
from skbayesdisc._tables.schema import Schema
from skbayesdisc._tables.table import Table
from skbayesdisc._trend import Trend

_ROWS_PER_CHUNK = 1024
_FLOATS_PER_BLOCK = 2**18  # Smaller blocks of draws cost calls, and larger ones outgrow the cache.

Block = tuple[float, Any]  # The weight of each of some draws, and their `Likelihood.predictive`.


@dataclass(frozen=True, eq=False)
class Component(Record, kind="component"):
    """Equally likely draws of one model's ``parameters``, and the way to its inputs."""

    schema: Schema
    encoder: Encoder
    model: Model
    parameters: np.ndarray | CodedDraws
    novelty: Novelty | None = None
    trend: Trend | None = None
    marginals: Marginals | None = None  # For further training, and to choose among the draws.

    def __post_init__(self) -> None:
        n_inputs, n_units = self.model.network.sizes[:2]
        fits = len(self.draws) and self.draws.shape[1:] == (self.model.n_parameters,)
        self.require(fits, "draws that fit its network")
        self.require(self.encoder.n_inputs == n_inputs, "an encoder that fits its network")
        if self.novelty is not None:
            fits = self.novelty.weights.shape[:2] == (len(self.draws), n_units)
            self.require(fits, "novelty weights that fit its draws")
        if self.trend is not None:
            self.require(len(self.trend.weights) == len(self.draws), "a trend for each draw")

    @cached_property
    def draws(self) -> np.ndarray:
        """The parameters as float32, of shape (draws, n_parameters)."""
        return decoded(self.parameters)

    def predictives(
        self, matrix: np.ndarray, inputs: np.ndarray, n_variants: int = 1
    ) -> Iterator[Any]:
        """Yield the predictive of a few draws at a time, given rows as read and as encoded.

        It saves time to say that they are ``n_variants`` copies of some rows, with few changes.
        """
        network, first_layer = self.model.network, _first_layer(inputs, n_variants)
        novel = None if self.novelty is None else self.novelty.inputs(matrix)
        beyond = None if self.trend is None else self.trend.inputs(matrix)
        # Weights are read once, so need the cache less than units do. For one row, this discount
        # makes a default model one block, which nearly halves the time.
        floats_per_draw = len(inputs) * max(network.sizes[1:]) + network.n_parameters // 4
        step = max(1, _FLOATS_PER_BLOCK // floats_per_draw)
        draws = torch.from_numpy(np.require(self.draws, requirements="W"))  # Or torch would warn.
        layers, own = network.layers(draws), self.model.likelihood_parameters(draws).double()
        for start in range(0, len(draws), step):
            block = slice(start, start + step)
            # Layer by layer, the copy to float64 also makes the first weights one matrix.
            first, *later = ((w[block].double(), b[block].double()) for w, b in layers)
            values = first_layer(first)
            if self.novelty is not None and novel is not None:
                weights = torch.from_numpy(self.novelty.weights[block].astype(np.float64))
                values += weights @ torch.from_numpy(novel).T
            outputs = network.forward(values, later).outputs
            if self.trend is not None and beyond is not None:
                outputs[:, 0] += torch.from_numpy(self.trend.weights[block] @ beyond.T)
            yield self.model.likelihood.predictive(outputs, own[block])


@dataclass(frozen=True, eq=False)
class Posterior(Record, kind="posterior"):
    """A mixture of ``components``, with ``weights`` that sum to 1."""

    components: tuple[Component, ...]
    weights: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape((len(self.components),), "weights")
        weights = self.weights
        self.require(weights.min() > 0 and abs(weights.sum() - 1) < 1e-9, "weights that sum to 1")

    @classmethod
    def of(cls, component: Component) -> Posterior:
        """Make the posterior of one run."""
        return cls((component,), np.ones(1))

    @classmethod
    def mixture(cls, posteriors: Sequence[Posterior]) -> Posterior:
        """Mix posteriors in equal parts."""
        components = tuple(each for posterior in posteriors for each in posterior.components)
        return cls(components, np.concatenate([p.weights for p in posteriors]) / len(posteriors))

    @property
    def n_draws(self) -> int:
        """The number of draws of all components together."""
        return sum(len(component.draws) for component in self.components)

    @property
    def n_outputs(self) -> int:
        """The number of the networks' outputs."""
        return self.components[0].model.likelihood.n_outputs

    @property
    def schemas(self) -> list[Schema]:
        """The components' schemas, each once; as a rule they all share one."""
        return list(dict.fromkeys(component.schema for component in self.components))

    @property
    def draw_weights(self) -> np.ndarray:
        """Each draw's share of the mixture."""
        counts = [len(component.draws) for component in self.components]
        return np.repeat(self.weights / counts, counts)

    def resampled(self) -> np.ndarray:
        """List `n_draws` equally likely draws, by systematic resampling; as a rule, each once."""
        levels = (np.arange(self.n_draws) + 0.5) / self.n_draws
        return np.searchsorted(self.draw_weights.cumsum(), levels)

    def chunks(
        self, table: Table, most_rows: int = _ROWS_PER_CHUNK
    ) -> Iterator[tuple[slice, Iterator[Block]]]:
        """Go through a table in bounded memory: yield some rows, and all draws' blocks for them."""
        step = max(1, min(most_rows, _ROWS_PER_CHUNK))
        schemas = self.schemas
        readings = zip(*(schema.batches(table, step) for schema in schemas), strict=True)
        with threads(one=False):
            for start, matrices in zip(range(0, len(table), step), readings, strict=True):
                by_schema = dict(zip(schemas, matrices, strict=True))
                yield slice(start, start + step), self.blocks(by_schema)

    def blocks(self, matrices: dict[Schema, np.ndarray], n_variants: int = 1) -> Iterator[Block]:
        """Yield all draws' blocks for a few rows, given as each of the `schemas` has read them."""
        schema = encoder = None
        for component, weight in zip(self.components, self.weights.tolist(), strict=True):
            if component.schema is not schema or component.encoder is not encoder:
                schema, encoder = component.schema, component.encoder
                matrix = matrices[schema]
                inputs = encoder.transform(matrix)
            predictives = component.predictives(matrix, inputs, n_variants)
            for predictive in component.model.likelihood.reweighted(predictives):
                yield weight / len(component.draws), predictive


def _first_layer(inputs: np.ndarray, n_variants: int) -> Callable[[Layer], Tensor]:
    """Give `first_values` at these inputs. Those that the variants share are multiplied once."""
    rows = torch.from_numpy(inputs)
    if n_variants == 1:
        return partial(first_values, inputs=rows)
    variants = rows.unflatten(0, (n_variants, -1))
    changed = (variants != variants[0]).flatten(0, 1).any(0).nonzero()[:, 0]
    shared, own = variants[0].index_fill(1, changed, 0), rows[:, changed].T

    def values(layer: Layer) -> Tensor:
        result = (layer[0][..., changed] @ own).unflatten(-1, (n_variants, -1))
        return result.add_(first_values(layer, shared).unsqueeze(-2)).flatten(-2)

    return values
