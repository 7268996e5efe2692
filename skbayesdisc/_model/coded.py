"""Draws whose every weight and bias is a code value times a scale."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.network import Network
from skbayesdisc._records import Record


@dataclass(frozen=True, eq=False)
class CodedDraws(Record, kind="coded_draws"):
    """Networks in a byte a parameter, if there are at most 256 code ``values``.

    In each draw, the weight from a source into a unit is, in float32 and from the left,

        values[code] * source's scale * unit's scale.

    ``codes`` are in the order of a parameter vector. Layer by layer, ``unit_scales`` holds each
    draw's scales of the units, and ``source_scales`` those of the sources, which all draws share.
    A layer's last source is the constant 1, whose weights are the biases.
    """

    network: Network
    values: np.ndarray  # (code values,), ascending and symmetric
    codes: np.ndarray  # (draws, the network's parameters)
    unit_scales: np.ndarray  # (draws, units of all layers)
    source_scales: np.ndarray  # (sources of all layers,)
    likelihood_parameters: np.ndarray  # (draws, the likelihood's parameters), as they are

    def __post_init__(self) -> None:
        n_draws, sizes = len(self.codes), self.network.sizes
        self.require_shape((n_draws, self.network.n_parameters), "codes")
        self.require_shape((n_draws, sum(sizes[1:])), "unit_scales")
        self.require_shape((sum(n + 1 for n in sizes[:-1]),), "source_scales")
        self.require_shape(
            (n_draws, *self.likelihood_parameters.shape[-1:]), "likelihood_parameters"
        )
        known = self.codes.dtype.kind == "u" and self.codes.max() < len(self.values)
        self.require(known and self.values.ndim == 1, "codes that are positions among its values")

    @classmethod
    def nearest(cls, network: Network, draws: Tensor, values: Tensor) -> CodedDraws:
        """Round draws (draws, n_parameters), at scales that make each unit use the whole code."""
        boundaries, tiny = (values[1:] + values[:-1]) / 2, torch.finfo(draws.dtype).tiny
        codes, unit_scales, source_scales = [], [], []
        for weight, bias in network.layers(draws):
            layer = torch.cat([weight, bias.unsqueeze(-1)], -1)
            source_scales.append(layer.abs().mean((0, 1)).clamp_(min=math.sqrt(tiny)))
            layer /= source_scales[-1]
            unit_scales.append((layer.abs().amax(-1) / values[-1]).clamp_(min=tiny))
            layer /= unit_scales[-1].unsqueeze(-1)
            code = torch.bucketize(layer, boundaries, out_int32=True)
            codes += [code[..., :-1].flatten(1), code[..., -1]]
        return cls(
            network,
            values.cpu().numpy(),
            torch.cat(codes, 1).cpu().numpy().astype(np.min_scalar_type(len(values) - 1)),
            torch.cat(unit_scales, 1).cpu().numpy(),
            torch.cat(source_scales).cpu().numpy(),
            draws[:, network.n_parameters :].cpu().numpy().copy(),
        )

    def decode(self) -> np.ndarray:
        """Give the draws (draws, n_parameters)."""
        draws = np.hstack([self.values[self.codes], self.likelihood_parameters])
        sizes = self.network.sizes
        for (weight, bias), units, sources in zip(
            self.network.layers(torch.from_numpy(draws)),
            torch.tensor(self.unit_scales, device="cpu").split(list(sizes[1:]), 1),
            torch.tensor(self.source_scales, device="cpu").split([n + 1 for n in sizes[:-1]]),
            strict=True,
        ):
            weight.mul_(sources[:-1]).mul_(units.unsqueeze(-1))
            bias.mul_(sources[-1]).mul_(units)
        return draws
