"""Doubt about values that training never saw: a new level, a new gap, a number far out of range.

The encoder puts an unknown value at its column's mean, where the draws agree best. So each draw
gets extra inputs that are zero on all training rows, and which therefore need no inference. Their
weights are what the column adds to that draw's first layer at a random value from training. A new
gap is thereby imputed anew in each draw, a new level acts as a random known one, and a column that
the model ignores raises no doubt.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from skbayesdisc._model.network import Network, first_values
from skbayesdisc._records import Record
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.marginals import LARGEST, Marginals
from skbayesdisc._tables.readers.base import DIRECT
from skbayesdisc._tables.schema import Schema

_MOST_INPUTS = 64  # A wider table's fields share inputs, which bounds the cost and the file.
_MOST_DONORS = 64  # Rows whose values stand in; more cost time and add little variety.
_FLOATS_OF_DONORS = 2**21  # A very wide table gets fewer, to keep this work near 30 ms.
_TRIALS = 4  # Rows at which a field's effect on the outputs is measured.
_FAR = 10  # Far out, the column that matters most acts at this many times its usual size.
_CONTRAST = 1.5  # A useless column keeps up to a quarter of that one's relevance; this fades it.


@dataclass(frozen=True, eq=False)
class Novelty(Record, kind="novelty"):
    """Extra inputs, and each draw's weights from them into the first layer.

    Each of the ``fields`` has a surprise: 1 for a gap if ``new_gap``, 1 for an unseen level if
    ``new_level``, and otherwise ``gains`` times tanh(e). There e is how far the value lies outside
    ``ends``, in units of the distance between them, less 1; or zero, if that is negative. An input
    is the largest surprise in a run of fields, which begins at one of ``starts``.
    """

    fields: np.ndarray
    ends: np.ndarray  # (2, fields)
    gains: np.ndarray
    new_gap: np.ndarray
    new_level: np.ndarray
    starts: np.ndarray  # (inputs,)
    weights: np.ndarray  # (draws, units, inputs); being random, they need no more than float16.

    def __post_init__(self) -> None:
        self.require_shape(self.fields.shape, "gains", "new_gap", "new_level")
        self.require_shape((2, *self.fields.shape), "ends")
        self.require_shape(self.weights.shape[2:], "starts")
        self.require((self.ends[0] < self.ends[1]).all(), "ends that rise")

    @classmethod
    def fit(
        cls,
        schema: Schema,
        encoder: Encoder,
        network: Network,
        draws: np.ndarray,
        marginals: Marginals,
        random: np.random.Generator,
    ) -> Novelty:
        """Watch the fields that have inputs."""
        fields = np.unique(np.concatenate([block.fields for block in encoder.blocks]))
        fields = fields[fields >= 0]
        if (unbounded := schema.n_levels[fields] != DIRECT).any():
            fields = fields[unbounded]  # A date's waves and a text's words cannot stray far.
        is_level = schema.n_levels[fields] > 0
        low, high = marginals.ends[:, fields]
        # A field that has not varied has no range to judge a value by.
        ends = np.where(low < high, [low, high], [[-LARGEST], [LARGEST]])
        runs = np.array_split(np.arange(len(fields)), min(len(fields), _MOST_INPUTS))

        affordable = max(_FLOATS_OF_DONORS // (len(runs) * encoder.n_inputs), _TRIALS)
        n_donors = min(len(draws), _MOST_DONORS, affordable)
        donors = marginals.sample(n_donors, random)
        blanked = np.repeat(donors[:, None], len(runs), axis=1)
        for i, run in enumerate(runs):
            blanked[:, i, fields[run]] = np.where(is_level[run], -1, np.nan)
        known = encoder.transform(donors)
        unknown = encoder.transform(blanked.reshape(-1, donors.shape[1]))
        changes = (known[:, None] - unknown.reshape(n_donors, len(runs), -1)).astype(np.float32)

        parameters = torch.from_numpy(draws)
        first = network.weights(parameters)[0]
        offsets = first.new_empty(*first.shape[:2], len(runs))
        for i, change in enumerate(torch.from_numpy(changes)):
            offsets[i::n_donors] = first[i::n_donors] @ change.T
        relevance = _relevance(network, parameters, known, offsets)
        gains = _FAR * np.repeat(relevance**_CONTRAST, [len(run) for run in runs]) * ~is_level
        starts = np.array([run[0] for run in runs])
        new_gap = ~marginals.has_gap[fields]
        return cls(fields, ends, gains, new_gap, is_level, starts, offsets.half().numpy())

    def inputs(self, matrix: np.ndarray) -> np.ndarray | None:
        """Give the `surprises`, or None if all are zero."""
        values, (low, high) = matrix.take(self.fields, 1), self.ends
        if ((np.where(self.new_level, 0, low) <= values) & (values <= high)).all():
            return None
        inputs = self.surprises(matrix)
        return inputs if inputs.any() else None

    def surprises(self, matrix: np.ndarray) -> np.ndarray:
        """Give the extra inputs (rows, inputs)."""
        values, (low, high) = matrix.take(self.fields, 1), self.ends
        with np.errstate(over="ignore"):
            excess = np.fmax(np.maximum(low - values, values - high) / (high - low) - 1, 0)
            far = self.gains * np.tanh(excess)
        new = np.isnan(values) & self.new_gap | (values < 0) & self.new_level
        return np.maximum.reduceat(np.where(new, 1, far), self.starts, axis=1)


def _relevance(network: Network, draws: Tensor, rows: np.ndarray, offsets: Tensor) -> np.ndarray:
    """Give the mean square by which each input's offsets move the outputs, over the largest."""
    inputs = draws.new_tensor(rows[:_TRIALS])
    first, *later = network.layers(draws)
    shifts = functional.pad(offsets, (1, 0))  # The first is zero, and gives the usual outputs.
    values = first_values(first, inputs).unsqueeze(-2) + shifts.unsqueeze(-1)
    outputs = network.forward(values.flatten(2), later).outputs.unflatten(-1, (-1, len(inputs)))
    squares = (outputs[:, :, 1:] - outputs[:, :, :1]).double().square().mean((0, 1, 3)).numpy()
    return squares / (squares.max() or 1)
