"""One likelihood for numeric labels, be they skewed, counted, bounded, ordinal or mostly zero.

With m and o the network's two outputs, e the likelihood's parameters and h a `Warp`::

    P(Y <= y) = sigmoid((h(y) - gain m) / s)
    log s = 1.5 e_0 - 1.6 + o exp(e_1 / 5) / 48

So the data decide how far the noise varies with the inputs. A label stands for an interval, which
is all that ties, counts and caps need. If its ends are a and b on the logistic's scale::

    log P = logsigmoid(-a) + logsigmoid(b) + log(1 - exp(-(b - a)))
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor
from torch.nn import functional

from skbayesdisc._model.forecast import Forecast
from skbayesdisc._model.likelihood import Likelihood
from skbayesdisc._model.support import Support
from skbayesdisc._model.warp import N_SHAPES, Warp

GAIN = 0.25  # Priors suit logits, which spread about four times as far as a standardized label.
_NOISE_CENTRE, _NOISE_SPREAD = -1.6, 1.5  # Of log s: from 1% of the label's spread to all of it.
# At e_1 = 0 the noise varies by about 10%. With more, or more room to grow, a row that is hard to
# fit is called noisy, pulls less, and is never fitted.
_VARIATION, _VARIATION_SPREAD = 1 / 48, 1 / 5
LOG_NOISE_LIMIT = 8  # Far beyond any fit; it keeps float32 finite.
_WIDENINGS = 1, 1.2, 1.5, 2, 3, 5  # Of s. Steps this fine cost under 0.02 nats a row.
_RESOLUTION = 1 / 64  # A continuous label's interval, in segments: a density, but never infinite.
_OPEN = 1e5  # Stands for an infinite end of an interval.
_FENCE = 20  # In ranges of the other labels: no tail of a real label jumps so far at its end.
_LEAST_CORE = 5  # Fewer labels than this say little of a range.


class _Constants(NamedTuple):
    """A likelihood's arrays, on one device."""

    centre: Tensor  # With the next, the affine map from the parameters to their `logarithms`.
    mixing: Tensor
    signs: Tensor  # (3, 1): what the first output adds to the three ends.
    means: Tensor  # (segments, 1), as are the spreads: the warp's.
    spreads: Tensor
    tails: Tensor  # (2, segments, 1): which ramps go on below the knots, and which above.


class _Terms(NamedTuple):
    """The quantities between the outputs and the loss."""

    shares: Tensor  # (..., segments)
    variation: Tensor  # (..., 1, 1): how far the second output moves log s.
    inverse_scale: Tensor  # (..., 1, rows)
    ends: Tensor  # (..., 3, rows): a, -b and b - a.


@dataclass(frozen=True, eq=False)
class WarpedLogistic(Likelihood, kind="warped_logistic"):
    """Targets hold, for each segment, the warp's basis for a, for -b and for b - a."""

    warp: Warp
    support: Support

    @classmethod
    def fit(cls, labels: np.ndarray, weights: np.ndarray) -> WarpedLogistic:
        """Set the warp's knots and the support from distinct training rows' labels."""
        values, positions, n_rows = np.unique(labels, return_inverse=True, return_counts=True)
        totals = np.bincount(positions, weights)
        kept = _ordinary(values, n_rows)
        support = Support.infer(values[kept], totals[kept], n_rows[kept])
        return cls(Warp.fit(values[kept], totals[kept], support), support)

    def continued(self, labels: np.ndarray, weights: np.ndarray) -> WarpedLogistic:
        """Admit further labels. The warp stays, unless it came from too few to give their scale."""
        knots, (low, high) = self.warp.knots, self.support.bounds
        values, n_rows = np.unique(labels, return_counts=True)
        values = values[_ordinary(values, n_rows)]
        far = values[values != values.clip(*self._fences)]
        if low == high or (len(far) and len(knots) < _LEAST_CORE):
            earlier = np.unique(knots.clip(low, high))
            return self.fit(np.r_[labels, earlier], np.r_[weights, np.ones_like(earlier)])
        if len(far) > 2:
            raise ValueError(
                f"y holds labels such as {far[-1]:g}, over {_FENCE} times the range beyond those "
                f"that set the label's scale, {knots[0]:g} to {knots[-1]:g}. Start afresh, with "
                "first rows that span the labels."
            )
        return replace(self, support=self.support.admitting(values.clip(*self._fences)))

    @property
    def _fences(self) -> np.ndarray:
        """The labels beyond which all are gross errors."""
        ends = self.warp.knots[[0, -1]]
        return ends + _FENCE * (ends - ends[::-1])

    @property
    def n_outputs(self) -> int:
        return 2

    @property
    def n_parameters(self) -> int:
        return 2 + N_SHAPES

    @property
    def widenings(self) -> np.ndarray:
        return np.log(_WIDENINGS)[:, None] / _NOISE_SPREAD * np.eye(1, self.n_parameters)

    def targets(self, labels: np.ndarray) -> np.ndarray:
        knots, support = self.warp.knots, self.support
        low, high = self._fences.clip(*support.bounds)
        # All that a gross error says is that its row lies beyond the others.
        y = np.where((labels < low) | (labels > high), labels.clip(*knots[[0, -1]]), labels)
        segment = (np.searchsorted(knots, y) - 1).clip(0, len(knots) - 2)
        half = np.maximum(_RESOLUTION * np.diff(knots)[segment], support.whole) / 2
        lower, upper = y - half, y + half
        cell, inside = support.locate(y)
        lower[inside], upper[inside] = support.cells[:, cell[inside]]
        a, b = self.warp.basis(lower), self.warp.basis(upper)
        ends = np.stack([a, -b, b - a]).clip(-_OPEN, _OPEN)
        for end, is_open in enumerate([labels <= low, labels >= high]):
            ends[end, is_open], ends[2, is_open] = -_OPEN, _OPEN
        return ends.transpose(2, 0, 1).reshape(-1, len(labels))

    def log_probability(self, outputs: Tensor, parameters: Tensor, targets: Tensor) -> Tensor:
        ends = self._terms(outputs, parameters, _by_segment(targets)).ends
        inside = (-ends[..., 2, :]).expm1_().neg_().clamp_(min=1e-30).log_()
        return inside.sub_(functional.softplus(ends[..., :2, :]).sum(-2))

    def gradient(
        self, outputs: Tensor, parameters: Tensor, targets: Tensor, weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        basis, (_, mixing, signs, *_) = _by_segment(targets), self._constants(outputs)
        shares, variation, inverse_scale, ends = self._terms(outputs, parameters, basis)
        # By a, -b and b - a: sigmoid(a), sigmoid(-b) and -1 / (exp(b - a) - 1).
        by_end = ends.sigmoid()
        width = torch.clamp(ends[..., 2, :], 1e-30, 80, out=by_end[..., 2, :])
        width.expm1_().reciprocal_().neg_()
        by_end.mul_(weights)
        by_log_noise = ends.mul_(by_end).sum(-2, keepdim=True).neg_()
        by_height = by_end.mul_(inverse_scale)
        by_output = torch.cat([(by_height * signs).sum(-2, True), by_log_noise * variation], -2)

        by_share = (by_height.flatten(-2).unsqueeze(-2) @ basis.mT).squeeze(-2)
        by_logit = torch.ops.aten._softmax_backward_data(by_share, shares, -1, shares.dtype)
        by_variation = (by_output[..., 1:, :] * outputs[..., 1:, :]).sum(-1)
        return by_output, torch.cat([by_log_noise.sum(-1), by_variation, by_logit], -1) @ mixing.T

    def simulate(self, outputs: Tensor, parameters: Tensor, generator: torch.Generator) -> Tensor:
        """Draw the targets of continuous labels."""
        shares, _, inverse_scale = self._noise_and_shares(outputs, parameters)
        noise = torch.empty_like(inverse_scale).uniform_(generator=generator).logit_(1e-6)
        height = GAIN * outputs[..., :1, :] + noise / inverse_scale
        *_, means, spreads, tails = self._constants(outputs)
        rises = shares.unsqueeze(-1) / spreads
        tops = rises.cumsum(-2) - (rises * means).sum(-2, keepdim=True)
        ramps = 1 - (tops - height) / rises
        a, width = ramps.clamp(0, 1), ((ramps > 0) & (ramps <= 1)).to(ramps)
        below = (ramps * rises)[..., :1, :].clamp(max=0)
        above = (height - tops[..., -1:, :]).clamp(min=0)
        for excess, tail in zip((below, above), tails, strict=True):
            a += excess * tail / (rises * tail).sum(-2, keepdim=True)
            width += (excess != 0) * tail / tail.sum()
        a, width = (a - means) / spreads, _RESOLUTION * width / spreads
        return torch.stack([a, -a - width, width], -2).flatten(-3, -2)

    def predictive(self, outputs: Tensor, parameters: Tensor) -> Forecast:
        """Give each draw's distribution of each row's label."""
        shares, _, inverse_scale = self._noise_and_shares(outputs, parameters)
        location, scale = GAIN * outputs[:, 0], 1 / inverse_scale[:, 0]
        return Forecast(self.warp, self.support, shares, location, scale)

    def logarithms(self, parameters: Tensor) -> Tensor:
        """Give log s where o is 0, the log of its slope in o, and then the shares' logits."""
        centre, mixing, *_ = self._constants(parameters)
        return (parameters @ mixing).add_(centre)

    def _terms(self, outputs: Tensor, parameters: Tensor, basis: Tensor) -> _Terms:
        shares, variation, inverse_scale = self._noise_and_shares(outputs, parameters)
        heights = (shares.unsqueeze(-2) @ basis).view(*outputs.shape[:-2], 3, -1)
        ends = heights.addcmul_(outputs[..., :1, :], self._constants(outputs).signs)
        return _Terms(shares, variation, inverse_scale, ends.mul_(inverse_scale))

    def _noise_and_shares(
        self, outputs: Tensor, parameters: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Give the first three of the `_Terms`."""
        logs = self.logarithms(parameters)
        variation = logs[..., 1:2, None].exp()
        log_noise = torch.addcmul(logs[..., :1, None], outputs[..., 1:, :], variation)
        inverse_scale = log_noise.clamp_(-LOG_NOISE_LIMIT, LOG_NOISE_LIMIT).neg_().exp_()
        return logs[..., 2:].softmax(-1), variation, inverse_scale

    def _constants(self, like: Tensor) -> _Constants:
        cached = _CONSTANTS.setdefault(self, {})
        if (key := (like.device, like.dtype)) not in cached:
            warp = self.warp
            arrays = (
                np.r_[_NOISE_CENTRE, math.log(_VARIATION), warp.logits],
                block_diag(_NOISE_SPREAD, _VARIATION_SPREAD, warp.shapes),
                [[-GAIN], [GAIN], [0]],
                warp.means[:, None],
                warp.spreads[:, None],
                (warp.tails / warp.tails.max(axis=1, keepdims=True))[..., None],
            )
            cached[key] = _Constants(*map(like.new_tensor, arrays))
        return cached[key]


# Tensors are kept beside a likelihood, not in it, so that a fitted model holds none.
_CONSTANTS: WeakKeyDictionary[WarpedLogistic, dict[object, _Constants]]
_CONSTANTS = WeakKeyDictionary()


def _by_segment(targets: Tensor) -> Tensor:
    """View targets as (..., segments, 3 rows), so that one product gives all three ends."""
    return targets.reshape(*targets.shape[:-2], -1, 3 * targets.shape[-1])


def _ordinary(values: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """Mark the ascending distinct values that are no gross errors, given each one's distinct rows.

    An error is lonely: one of the two outer values at its end, in hardly any rows, and far from all
    the rest. Three far values are a group of rows, which a model may learn to tell.
    """
    rare = n_rows <= max(2, n_rows.sum() / 200)
    for depth in 2, 1:
        low, high = (int(end[:depth].cumprod().sum()) for end in (rare, rare[::-1]))
        core = slice(low, len(values) - high)
        if len(values[core]) > 1 and n_rows[core].sum() >= _LEAST_CORE:
            first, last = values[core][[0, -1]]
            margin = _FENCE * (last - first)
            return (first - margin <= values) & (values <= last + margin)
    return np.ones(len(values), bool)
