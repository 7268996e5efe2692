"""Format 1's levels and encoder, as a schema, blocks of inputs and a novelty input.

Its encoder was one set of arrays. The inputs were scores, levels, gaps and ramps, with their
``means`` end to end; then components; then, if there were ``limits``, one input for novelty.
"""

from typing import Any

import numpy as np

from skbayesdisc._novelty import Novelty
from skbayesdisc._tables.blocks import Direct, Gaps, Levels, Scores
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.enrichment import Components, Ramps
from skbayesdisc._tables.readers.base import Ignored, Reader
from skbayesdisc._tables.readers.category import Category, spelling
from skbayesdisc._tables.schema import Schema


def schema(fit: dict[str, Any]) -> Schema:
    """Give the schema; ``levels`` listed the columns that were not numbers."""
    n_columns = fit["attributes"]["n_features_in_"]
    if n_columns > 2**24:
        raise ValueError(f"it claims {n_columns} columns")
    readers = tuple(_reader(column, levels) for column, levels in fit["levels"])
    return Schema(n_columns, readers, direct=fit["encoder"] is None)


def _reader(column: int, levels: list[str]) -> Reader:
    """Levels matched by number or by exact text, and a number was written as a float."""
    return Category(column, tuple(map(spelling, levels)), exact=True) if levels else Ignored(column)


def encoder(fit: dict[str, Any], n_inputs: int) -> Encoder:
    """Give the encoder of all inputs but that for novelty."""
    if (old := fit["encoder"]) is None:
        return Encoder((Direct(np.arange(n_inputs)),))
    numeric, gaps, ramps = old["numeric"], old["gap_columns"], old["ramp_scores"]
    means = np.split(old["means"], np.cumsum([len(numeric), len(old["levels"]), len(gaps)]))
    two_levels = old["two_level_columns"]
    n_levels = np.bincount(old["level_columns"])[old["level_columns"]]
    return Encoder(()).appended(
        Scores(numeric, old["centre"], old["spread"], np.isin(numeric, two_levels), means[0]),
        Levels(old["level_columns"], old["levels"], n_levels, means[1]),
        Gaps(gaps, np.isin(gaps, two_levels), means[2]),
        Ramps(numeric[ramps], ramps, old["knots"] - means[0][ramps], means[3]),
        Components(np.full(old["loadings"].shape[1], -1), old["loadings"]),
    )


def novelty(old: dict[str, np.ndarray], weights: np.ndarray) -> Novelty:
    """Give the one input that was 10 tanh(3 e), for the most by which a score passed its limits.

    The limits lay one range beyond the ends. So the distance between them, which e was measured
    in, was three ranges.
    """
    low, high = old["limits"] * old["spread"] + old["centre"]
    ends = np.array([2 * low + high, low + 2 * high]) / 3
    never = np.zeros(len(low), bool)
    gains = np.where(np.isin(old["numeric"], old["two_level_columns"]), 0, 10.0)
    return Novelty(old["numeric"], ends, gains, never, never, np.zeros(1, np.int64), weights)
