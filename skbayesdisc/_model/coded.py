"""Draws whose every weight and bias is a code value times a scale."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.network import Network
from skbayesdisc._records import Record

# What a unit's largest weight is coded as. Seven values in eight lie within this. Beyond it they
# thin out, to steps of a tenth, and the weights that matter most would be the least exact.
_LARGEST = 1.5


@dataclass(frozen=True, eq=False)
class CodedDraws(Record, kind="coded_draws"):
    """Networks in a byte a parameter, if there are at most 256 code ``values``.

    In each draw, the weight from a source into a unit is, in float32 and from the left,

        values[code] * source's scale * unit's scale.

    ``codes`` are in the order of a parameter vector. Layer by layer, ``unit_scales`` holds each
    draw's scales of the units, and ``source_scales`` those of the sources, which all draws share.
    A bias is its value times its own entry in ``bias_scales``.
    """

    network: Network
    values: np.ndarray  # (code values,), ascending and symmetric
    codes: np.ndarray  # (draws, the network's parameters)
    unit_scales: np.ndarray  # (draws, units of all layers)
    bias_scales: np.ndarray  # likewise
    source_scales: np.ndarray  # (sources of all layers,)
    likelihood_parameters: np.ndarray  # (draws, the likelihood's parameters), as they are

    def __post_init__(self) -> None:
        n_draws, sizes = len(self.codes), self.network.sizes
        self.require_shape((n_draws, self.network.n_parameters), "codes")
        self.require_shape((n_draws, sum(sizes[1:])), "unit_scales", "bias_scales")
        self.require_shape((sum(sizes[:-1]),), "source_scales")
        self.require_shape(
            (n_draws, *self.likelihood_parameters.shape[-1:]), "likelihood_parameters"
        )
        known = self.codes.dtype.kind == "u" and self.codes.max() < len(self.values)
        self.require(known and self.values.ndim == 1, "codes that are positions among its values")

    @classmethod
    def nearest(cls, network: Network, draws: Tensor, values: Tensor) -> CodedDraws:
        """Round draws (draws, n_parameters), at scales that fit each unit to the code."""
        boundaries, tiny = (values[1:] + values[:-1]) / 2, torch.finfo(draws.dtype).tiny
        largest = values[values <= _LARGEST][-1]
        codes, unit_scales, bias_scales, source_scales = [], [], [], []
        for weight, bias in network.layers(draws):
            layer = torch.cat([weight, bias.unsqueeze(-1)], -1)
            by_source = layer.abs().mean((0, 1)).clamp_(min=math.sqrt(tiny))
            layer /= by_source
            unit_scales.append((layer.abs().amax(-1) / largest).clamp_(min=tiny))
            layer /= unit_scales[-1].unsqueeze(-1)
            source_scales.append(by_source[:-1])
            bias_scales.append(by_source[-1] * unit_scales[-1])
            code = torch.bucketize(layer, boundaries, out_int32=True)
            codes += [code[..., :-1].flatten(1), code[..., -1]]
        return cls(
            network,
            values.cpu().numpy(),
            torch.cat(codes, 1).cpu().numpy().astype(np.min_scalar_type(len(values) - 1)),
            torch.cat(unit_scales, 1).cpu().numpy(),
            torch.cat(bias_scales, 1).cpu().numpy(),
            torch.cat(source_scales).cpu().numpy(),
            draws[:, network.n_parameters :].cpu().numpy().copy(),
        )

    def decode(self) -> np.ndarray:
        """Give the draws (draws, n_parameters)."""
        return self._scaled(np.hstack([self.values[self.codes], self.likelihood_parameters]))

    def take(self, draws: np.ndarray | slice) -> CodedDraws:
        """Keep some of the draws."""
        by_draw = "codes", "unit_scales", "bias_scales", "likelihood_parameters"
        return replace(self, **{name: getattr(self, name)[draws] for name in by_draw})

    def last_scales(self) -> np.ndarray:
        """Give the scale of each weight and bias in the last draw."""
        last = self.take(slice(-1, None))
        return last._scaled(np.ones(last.codes.shape, np.float32))[0]

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        """Multiply values (draws, parameters) by their scales, in place."""
        fan_ins, fan_outs = list(self.network.sizes[:-1]), list(self.network.sizes[1:])
        for (weight, bias), units, biases, sources in zip(
            self.network.layers(torch.from_numpy(values)),
            torch.tensor(self.unit_scales, device="cpu").split(fan_outs, 1),
            torch.tensor(self.bias_scales, device="cpu").split(fan_outs, 1),
            torch.tensor(self.source_scales, device="cpu").split(fan_ins),
            strict=True,
        ):
            weight.mul_(sources).mul_(units.unsqueeze(-1))
            bias.mul_(biases)
        return values


def decoded(parameters: np.ndarray | CodedDraws) -> np.ndarray:
    """Give draws (draws, n_parameters), whether or not they are coded."""
    return parameters.decode() if isinstance(parameters, CodedDraws) else parameters
