"""The whole posterior, over code values and their scales, as an energy that chains can follow."""

from __future__ import annotations

import math
from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from skbayesdisc._dataset import Dataset
from skbayesdisc._discretized.codebook import Codebook
from skbayesdisc._discretized.scales import Scales

WIDTH = 0.2  # Of the Gaussian that stands for each code value.
_CELLS_PER_UNIT = 256

_CONTRAST_MEDIAN, _CONTRAST_SPREAD = 0.8, 0.9
_RELEVANCE_OFFSET = -2.5


class SmoothCodebook(NamedTuple):
    """The codebook with each value widened to a Gaussian, as a piecewise linear energy."""

    intercepts: Tensor
    slopes: Tensor

    @classmethod
    def build(cls, codebook: Codebook) -> SmoothCodebook:
        """Tabulate out to eight widths beyond the largest value; the end cells go on for ever."""
        half = math.ceil((float(codebook.values[-1]) + 8 * WIDTH) * _CELLS_PER_UNIT)
        values = codebook.values.double()
        edges = torch.arange(-half, half + 1).to(values) / _CELLS_PER_UNIT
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
    """The negative log posterior of positions (chains, n_parameters + n_scales + 1).

    A position holds the code values theta, then a standard normal latent for each log scale and
    one for the contrast between columns. The weights are theta times the scales, so the prior has
    no funnel for the chains to stick in. A shared log scale is its latent times its spread. With
    latents u, the columns' squared scales average 1 and are proportional to

        sigmoid(contrast * u + offset)^2,

    where the contrast is log-normal. Near zero it makes all columns alike; when large it lets most
    of them fade while the rest stay comparable.
    """

    data: Dataset
    prior: SmoothCodebook
    scales: Scales
    learn_scales: bool

    def position(self, theta: Tensor, log_scales: Tensor) -> Tensor:
        """Find a position with these code values whose weights are close to the given ones."""
        shared, own = log_scales.tensor_split([len(self.scales.shared)], -1)
        mean = own.mean(-1, keepdim=True)
        latents = (own - mean) / _CONTRAST_MEDIAN
        position = torch.cat(
            [theta, shared / self.scales.spread[: shared.shape[-1]], latents, 0 * mean], -1
        )
        shortfall = mean - self.log_scales(position)[..., shared.shape[-1] :].mean(-1, keepdim=True)
        position.narrow(-1, theta.shape[-1], 1).add_(shortfall / self.scales.spread[0])
        return position

    def log_scales(self, position: Tensor) -> Tensor:
        """Give the log scales (..., n_scales) at a position."""
        return self._unpack(position)[1]

    def weights(self, position: Tensor) -> Tensor:
        """Give the network's parameters at a position."""
        theta, log_scales, *_ = self._unpack(position)
        return theta * self.scales.expand(log_scales)

    def energy(self, position: Tensor) -> Tensor:
        """Give the negative log posterior (chains,), up to a constant."""
        network, weights = self.scales.network, self.weights(position)
        theta, latents = position.tensor_split([network.n_parameters], -1)
        loss = sum(network.loss(weights, rows) for rows in self._sections(position))
        return self.prior.energy(theta).sum(-1) + latents.square().sum(-1) / 2 + loss

    def gradient(self, position: Tensor) -> Tensor:
        """Differentiate `energy`."""
        network = self.scales.network
        theta, log_scales, contrast, logits, shares = self._unpack(position)
        scale = self.scales.expand(log_scales)
        weights = theta * scale
        parts = (network.gradient(weights, rows) for rows in self._sections(position))
        by_weight = reduce(Tensor.add_, parts)
        by_theta = self.prior.slope(theta).addcmul_(by_weight, scale)
        if not self.learn_scales:
            return torch.cat([by_theta, position[..., network.n_parameters :]], -1)

        by_log_scale = self.scales.collect(by_weight.mul_(weights))
        by_shared, by_own = by_log_scale.tensor_split([len(self.scales.shared)], -1)
        by_own = by_own.addcmul(shares.exp(), by_own.sum(-1, keepdim=True), value=-1)
        by_logit = by_own.mul_(logits.neg().sigmoid_())
        by_contrast = (by_logit * (logits - _RELEVANCE_OFFSET)).sum(-1, keepdim=True)
        gradient = torch.cat(
            [
                by_theta,
                by_shared * self.scales.spread[: by_shared.shape[-1]],
                by_logit * contrast,
                by_contrast * _CONTRAST_SPREAD,
            ],
            -1,
        )
        gradient[..., network.n_parameters :] += position[..., network.n_parameters :]
        return gradient

    def _unpack(self, position: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
        """Give theta, the log scales, the contrast, and the columns' logits and log shares."""
        n_shared = len(self.scales.shared)
        n_own = len(self.scales.spread) - n_shared
        lengths = [self.scales.network.n_parameters, n_shared, n_own, 1]
        theta, shared, own, contrast = position.split_with_sizes(lengths, -1)
        contrast = (contrast * _CONTRAST_SPREAD).exp_().mul_(_CONTRAST_MEDIAN)
        logits = (own * contrast).add_(_RELEVANCE_OFFSET)
        shares = functional.logsigmoid(logits).mul_(2).log_softmax(-1)
        own = (shares + math.log(n_own)).mul_(0.5)
        log_scales = torch.cat([shared * self.scales.spread[:n_shared], own], -1)
        return (
            theta,
            log_scales if self.learn_scales else log_scales.zero_(),
            contrast,
            logits,
            shares,
        )

    def _sections(self, position: Tensor) -> list[Dataset]:
        return self.data.sections(position[..., 0].numel() * max(self.scales.network.sizes[1:]))
