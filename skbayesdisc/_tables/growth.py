"""Inputs for what later rows show for the first time. They are zero on earlier rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from skbayesdisc._tables.blocks import Block, Centred, Gaps, Levels, Scores
from skbayesdisc._tables.readers.base import DIRECT, NUMBER


def new_blocks(
    blocks: Sequence[Block],
    constants: np.ndarray,
    n_levels: np.ndarray,
    matrix: np.ndarray,
    weights: np.ndarray,
) -> list[Block]:
    """Give the blocks to append, given each field's one value so far, or NaN if it had none."""
    had_input = has_input(blocks, len(n_levels))
    # One row stands for the earlier ones, with as much weight as a new one has on average.
    rows = np.where(had_input, np.nan, np.vstack([constants, matrix]))
    weights = np.r_[weights.mean(), weights]
    only_numbers = np.where(n_levels == NUMBER, rows, np.nan)
    had_value = had_input | ~np.isnan(constants)
    return [
        _zero_at(Scores.fit(only_numbers, weights, n_levels), constants),
        _new_levels(blocks, constants, n_levels),
        _new_gaps(blocks, had_value & (n_levels != DIRECT), matrix),
        _zero_at(Centred.fit(rows, weights, n_levels), constants),
    ]


def has_input(blocks: Sequence[Block], n_fields: int) -> np.ndarray:
    """Mark the fields whose values reach an input."""
    marks = np.zeros(n_fields, bool)
    for block in blocks:
        if isinstance(block, Scores | Levels | Centred):
            marks[block.fields] = True
    return marks


def _zero_at(block: Scores | Centred, constants: np.ndarray) -> Block:
    [offsets] = block.transform(constants[None], constants[None])
    return replace(block, means=block.means + np.nan_to_num(offsets))


def _new_levels(blocks: Sequence[Block], constants: np.ndarray, n_levels: np.ndarray) -> Levels:
    n_covered = np.where(constants >= 0, 1, 0)  # A constant category has had one level, the first.
    for block in blocks:
        if isinstance(block, Scores):
            n_covered[block.fields[block.two_levels]] = 2
    for block in blocks:
        if isinstance(block, Levels):
            np.maximum.at(n_covered, block.fields, block.n_known)
    growing = np.flatnonzero((n_levels > n_covered) & (n_levels > 1))
    pairs = [(f, level) for f in growing for level in range(n_covered[f], n_levels[f])]
    fields, levels = np.array(pairs, np.int64).reshape(-1, 2).T
    return Levels(fields, levels, n_levels[fields], np.zeros(len(fields)))


def _new_gaps(blocks: Sequence[Block], had_value: np.ndarray, matrix: np.ndarray) -> Gaps:
    new = had_value & np.isnan(matrix).any(axis=0)
    for block in blocks:
        if isinstance(block, Gaps):
            new[block.fields] = False
    fields = np.flatnonzero(new)
    return Gaps(fields, np.zeros(len(fields), bool), np.zeros(len(fields)))
