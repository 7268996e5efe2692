"""Noise for many steps at the price of one draw.

Drawing a number for every weight costs more than all the rest of an update. A step therefore reads
a window, at a random offset, of a pool of draws a little longer than it needs. Each window holds
independent draws from the base, so each step's direction has the right mean; what steps share is a
number that falls on one weight now and on another later.
"""

import math

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.distributions import Base

STEPS_PER_POOL = 50  # Enough to make the drawing a small share of the steps' time.
N_OFFSETS = 2**15  # So many that two of a pool's steps rarely read the same window.


class NoisePool:
    """Windows of one ``shape``, with the dtype and device of ``like``."""

    def __init__(self, base: Base, shape: tuple[int, ...], like: Tensor) -> None:
        self._base = base
        self._noise = like.new_empty(shape)
        self._pool = like.new_empty(math.prod(shape) + N_OFFSETS - 1)
        self._windows = self._pool.unfold(0, math.prod(shape), 1)

    def refill(self, generator: Generator) -> None:
        """Draw the pool afresh."""
        self._base.fill(self._pool, generator)

    def window(self, offset: Tensor) -> Tensor:
        """Copy out the window at an offset of shape (1,); the next call overwrites the copy."""
        torch.index_select(self._windows, 0, offset, out=self._noise.view(1, -1))
        return self._noise
