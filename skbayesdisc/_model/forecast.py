"""The distribution of a numeric label under each of some draws."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.support import Support
from skbayesdisc._model.warp import Warp


class Forecast(NamedTuple):
    """The warp of a continuous variable is logistic, and the support turns that into the label."""

    warp: Warp
    support: Support
    shares: Tensor  # (draws, segments): each draw's shape of the warp.
    location: Tensor  # (draws, rows)
    scale: Tensor  # (draws, rows)

    def select(self, draws: slice | np.ndarray, rows: slice = slice(None)) -> Forecast:
        """Keep some draws and rows."""
        parts = self.shares[draws], self.location[draws, rows], self.scale[draws, rows]
        return Forecast(self.warp, self.support, *parts)

    def cdf(self, continuous: np.ndarray) -> Tensor:
        """Give the probability (draws, rows, n) of falling below finite values (rows, n)."""
        heights = self._heights(continuous)
        return heights.sub_(self.location[..., None]).div_(self.scale[..., None]).sigmoid_()

    def quantiles(self, logits: Tensor) -> Tensor:
        """Invert `cdf` at the levels whose logits broadcast to (draws, rows, n)."""
        points = self.breakpoints
        heights = self._heights(points)
        wanted = torch.addcmul(self.location[..., None], self.scale[..., None], logits)
        flat = wanted.flatten(1)
        segment = torch.searchsorted(heights, flat).sub_(1).clamp_(0, len(points) - 2)
        slopes = flat.new_tensor(np.diff(points)) / heights.diff().clamp(min=1e-300)
        rise = (flat - heights.gather(1, segment)).mul_(slopes.gather(1, segment))
        return rise.add_(flat.new_tensor(points)[segment]).view_as(wanted)

    def means(self) -> Tensor:
        """Give the label's mean (draws, rows), but for rounding to whole numbers.

        It is the least label plus the integral of the probability of exceeding each greater one.
        Along a segment that probability is a sigmoid, whose integral is a softplus; where the label
        jumps, into or out of an atom's cell, it counts with the length of the jump.
        """
        least, lengths, jumps = map(self.location.new_tensor, self.rises())
        heights, scale = self._heights(self.breakpoints)[..., None], self.scale[:, None]
        z = (self.location[:, None] - heights).div_(scale)  # (draws, breakpoints, rows)
        softplus = z.abs().neg_().exp_().add_(1).log_().add_(z.clamp(min=0))
        integrals = softplus.diff(dim=1).mul_(-scale)
        exceeding = integrals.div_(heights.diff(dim=1).clamp(min=1e-300)).clamp_(0, 1)
        return least + lengths @ exceeding + jumps[jumps != 0] @ z[:, jumps != 0].sigmoid_()

    @property
    def breakpoints(self) -> np.ndarray:
        """The knots and the bounds, between which both the warp and the support are linear."""
        return np.unique(np.r_[self.warp.knots, self.support.bounds])

    def rises(self) -> tuple[float, np.ndarray, np.ndarray]:
        """Give the least label, and how far it rises along each segment and at each breakpoint."""
        points, support = self.breakpoints, self.support
        cell, inside = support.locate(points[:-1] + np.diff(points) / 2)
        ends = np.where(inside, np.r_[support.atoms, 0][cell], [points[:-1], points[1:]])
        starts, stops = ends.clip(*support.bounds)
        low, high = support.bounds
        return low, stops - starts, np.r_[starts, high] - np.r_[low, stops]

    def _heights(self, continuous: np.ndarray) -> Tensor:
        """Give each draw's h of each value."""
        basis = torch.from_numpy(self.warp.basis(continuous))
        return (self.shares @ basis.flatten(0, -2).T).view(-1, *continuous.shape)
