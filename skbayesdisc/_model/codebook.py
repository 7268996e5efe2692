"""Section 2.1: the values that a parameter may take, and what each costs to write down."""

from __future__ import annotations

import math
from typing import NamedTuple

import torch
from torch import Tensor


class Codebook(NamedTuple):
    """A discrete prior, symmetric about zero, that gives each value probability exp(-length)."""

    values: Tensor  # (m,), ascending
    lengths: Tensor  # (m,), in nats
    variances: Tensor  # (m,): the intrinsic variance of the interval that a value stands for.

    @classmethod
    def bisected(cls, n_bisections: int, like: Tensor) -> Codebook:
        """Build the bisected Gaussian codes, with the dtype and device of ``like``.

        ``b`` bisections cut the standard normal into 2^b intervals of equal probability, and each
        is coded by its median. Every depth from 0 to B has the same total probability, so a code
        of depth ``b`` has length b ln 2 + ln(B + 1).
        """
        n_leaves = 2 ** (n_bisections + 1)
        medians = torch.arange(1, n_leaves, device="cpu")
        half_widths = medians & -medians  # The lowest set bit: the medians form a binary tree.
        mass = 2 * half_widths.double() / n_leaves
        low, values, high = (
            torch.special.ndtri((medians + side * half_widths).double() / n_leaves)
            for side in (-1, 0, 1)
        )
        means = (_density(low) - _density(high)) / mass
        squares = 1 + (low * _density(low)).nan_to_num() / mass
        squares -= (high * _density(high)).nan_to_num() / mass
        lengths = math.log(n_bisections + 1) - mass.log()
        return cls(values, lengths, squares - means**2).to(like)

    @classmethod
    def exact(cls, n_bisections: int) -> Codebook:
        """Build the bisected codes in float64, on the CPU."""
        return cls.bisected(n_bisections, torch.empty(0, dtype=torch.float64, device="cpu"))

    def to(self, like: Tensor) -> Codebook:
        """Convert to the dtype and device of ``like``."""
        return Codebook(*(field.to(like) for field in self))

    @property
    def variance(self) -> Tensor:
        """The variance of a parameter under this prior."""
        return (-self.lengths).exp() @ self.values**2


def _density(x: Tensor) -> Tensor:
    return torch.exp(-x * x / 2) / math.sqrt(2 * math.pi)
