"""The whole posterior, over code values and their scales, as an energy that chains can follow."""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.prior import Scales

WIDTH = 0.2  # Of the Gaussian that stands for each code value.
_CELLS_PER_UNIT = 256
_CONTRAST_MEDIAN, _CONTRAST_SPREAD = 0.8, 1.0


class SmoothCodebook(NamedTuple):
    """The codebook with each value widened to a Gaussian, as a piecewise linear energy."""

    intercepts: Tensor
    slopes: Tensor

    @classmethod
    def build(cls, codebook: Codebook) -> SmoothCodebook:
        """Tabulate out to eight widths beyond the largest value; the end cells go on for ever."""
        half = math.ceil((float(codebook.values[-1]) + 8 * WIDTH) * _CELLS_PER_UNIT)
        values = codebook.values.double()
        edges = torch.arange(-half, half + 1, device=values.device).to(values) / _CELLS_PER_UNIT
        distances = (edges.unsqueeze(1) - values) / WIDTH
        energies = -(-codebook.lengths - distances.square() / 2).logsumexp(1)
        slopes = energies.diff() * _CELLS_PER_UNIT
        intercepts = energies[:-1] - slopes * edges[:-1] - energies.median()
        return cls(intercepts.to(codebook.values), slopes.to(codebook.values))

    def energy(self, theta: Tensor) -> Tensor:
        """Give each value's negative log prior density, up to a constant."""
        return self._look_up(self.intercepts, theta).addcmul_(self.slope(theta), theta)

    def slope(self, theta: Tensor) -> Tensor:
        """Differentiate `energy`."""
        return self._look_up(self.slopes, theta)

    def _look_up(self, table: Tensor, theta: Tensor) -> Tensor:
        cells = (theta * _CELLS_PER_UNIT).add_(len(table) // 2).int().clamp_(0, len(table) - 1)
        return table.index_select(0, cells.view(-1)).view_as(theta)


class Target(NamedTuple):
    """The negative log posterior of positions (..., n_parameters + n_scales + 1).

    A position holds the code values theta, then a standard normal latent for each log scale and
    one for the contrast between columns. The weights are theta times the scales, so the prior has
    no funnel for the chains to stick in. A shared log scale is its latent times its spread. With
    latents u, the columns' scales are proportional to exp(contrast * u), and their squares average
    1. The contrast is log-normal: near zero it makes all columns alike, and when large it lets a
    few take all the weight.
    """

    data: Dataset
    prior: SmoothCodebook
    scales: Scales
    learn_scales: bool

    def position(self, theta: Tensor, log_scales: Tensor) -> Tensor:
        """Find the position with these code values and scales, and the median contrast."""
        shared, own = log_scales.tensor_split([len(self.scales.shared)], -1)
        shared = shared.clone()  # The first layer's scale takes over the columns' overall size.
        shared[..., 0] += ((2 * own).logsumexp(-1) - math.log(own.shape[-1])) / 2
        own = (own - own.mean(-1, keepdim=True)) / _CONTRAST_MEDIAN
        contrast = torch.zeros_like(own[..., :1])
        return torch.cat([theta, shared / self._shared_spread, own, contrast], -1)

    def log_scales(self, position: Tensor) -> Tensor:
        """Give the log scales (..., n_scales) at a position."""
        return self._unpack(position)[1]

    def weights(self, position: Tensor) -> Tensor:
        """Give the network's parameters at a position."""
        theta, log_scales, *_ = self._unpack(position)
        return theta * self.scales.expand(log_scales)

    def energy(self, position: Tensor) -> Tensor:
        """Give the negative log posterior, up to a constant."""
        model, weights = self.scales.model, self.weights(position)
        theta, latents = position.tensor_split([model.n_parameters], -1)
        loss = sum(model.loss(weights, rows) for rows in self._sections(position))
        return self.prior.energy(theta).sum(-1) + latents.square().sum(-1) / 2 + loss

    def gradient(self, position: Tensor) -> Tensor:
        """Differentiate `energy`."""
        model = self.scales.model
        theta, log_scales, contrast, latents = self._unpack(position)
        scale = self.scales.expand(log_scales)
        weights = theta * scale
        parts = (model.gradient(weights, rows) for rows in self._sections(position))
        by_weight = reduce(Tensor.add_, parts)
        by_theta = self.prior.slope(theta).addcmul_(by_weight, scale)
        gradient = torch.cat([by_theta, position[..., model.n_parameters :]], -1)
        if not self.learn_scales:
            return gradient

        _, by_shared, by_own, by_contrast = self._split(gradient)
        n_shared = [len(self.scales.shared)]
        shared, own = self.scales.collect(by_weight.mul_(weights)).tensor_split(n_shared, -1)
        squares = log_scales.tensor_split(n_shared, -1)[1].exp().square_()
        own = own.addcmul(squares, own.mean(-1, keepdim=True), value=-1).mul_(contrast)
        by_shared.addcmul_(shared, self._shared_spread)
        by_own.add_(own)
        by_contrast.add_((own * latents).sum(-1, keepdim=True), alpha=_CONTRAST_SPREAD)
        return gradient

    @property
    def _shared_spread(self) -> Tensor:
        return self.scales.spread[: len(self.scales.shared)]

    def _split(self, position: Tensor) -> tuple[Tensor, ...]:
        """View theta, and the latents of the shared scales, the columns and the contrast."""
        n_shared, n_scales = len(self.scales.shared), len(self.scales.spread)
        lengths = [self.scales.model.n_parameters, n_shared, n_scales - n_shared, 1]
        return position.split_with_sizes(lengths, -1)

    def _unpack(self, position: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Give theta, the log scales, the contrast and the columns' latents."""
        theta, shared, latents, contrast = self._split(position)
        contrast = (contrast * _CONTRAST_SPREAD).exp_().mul_(_CONTRAST_MEDIAN)
        own = (latents * contrast).mul_(2).log_softmax(-1).add_(math.log(latents.shape[-1])).div_(2)
        log_scales = torch.cat([shared * self._shared_spread, own], -1)
        return theta, log_scales if self.learn_scales else log_scales.zero_(), contrast, latents

    def _sections(self, position: Tensor) -> list[Dataset]:
        n_chains = math.prod(position.shape[:-1])
        return self.data.sections(n_chains * max(self.scales.model.network.sizes[1:]))
