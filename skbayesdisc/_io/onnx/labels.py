"""From the networks' outputs to predictions: the likelihoods' predictives, restated."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from scipy.special import expit

from skbayesdisc._model.categorical import Categorical
from skbayesdisc._model.support import Support
from skbayesdisc._model.warped_logistic import GAIN, LOG_NOISE_LIMIT, WarpedLogistic
from skbayesdisc._posterior import Component, Posterior
from skbayesdisc._predictive import numbers

_FLOOR = 1e-15  # As in `Categorical`: logarithms stay finite.


def probabilities(posterior: Posterior, outputs: list[Any]) -> Any:
    """Average the probabilities (rows, classes), given each component's outputs."""
    total: Any = _FLOOR
    for component, weight, logits in zip(
        posterior.components, posterior.weights.tolist(), outputs, strict=True
    ):
        likelihood = component.model.likelihood
        assert isinstance(likelihood, Categorical)
        odds = np.exp(logits - logits.max(1, keepdims=True))
        ones = np.ones((1, likelihood.n_outputs), odds.dtype)  # A product is quicker than a sum.
        mean = (odds / (ones @ odds)).sum(0).astype(np.float64) / len(component.draws)
        weighted = likelihood.class_weights[:, None] * (mean + _FLOOR)
        total = total + weight * weighted / weighted.sum(0, keepdims=True)
    return total.T


def mean_and_quantiles(posterior: Posterior, outputs: list[Any], levels: np.ndarray) -> Any:
    """Give the label's mean and then its quantiles (rows, 1 + levels)."""
    forecasts = [_Forecast(*pair) for pair in zip(posterior.components, outputs, strict=True)]
    counts = [len(component.draws) for component in posterior.components]
    weighted = list(zip(posterior.weights / counts, forecasts, strict=True))
    support = numbers.support(posterior)
    mean: Any = sum(f.means().sum(0)[:, None] * weight for weight, f in weighted)
    mean = mean.clip(*support.bounds)
    if not len(levels):
        return mean

    draws, points = numbers.grid_draws(posterior), []
    for forecast, count, stop in zip(forecasts, counts, np.cumsum(counts), strict=True):
        if (own := (stop - count <= draws) & (draws < stop)).any():
            points.append(forecast.quantiles(draws[own] - (stop - count), numbers.GRID[own]))

    def cdf(continuous: Any) -> Any:
        return sum(forecast.cdf(continuous).sum(-1) * weight for weight, forecast in weighted)

    continuous = numbers.invert(cdf, np.concatenate(points, 1), forecasts[0].breakpoints, levels)
    return np.concatenate([mean, _snap(support, continuous)], 1)


class _Forecast:
    """One component's `Forecast`. Arrays are ([breakpoints,] draws, rows): long axes run fast."""

    def __init__(self, component: Component, outputs: Any) -> None:
        likelihood = component.model.likelihood
        assert isinstance(likelihood, WarpedLogistic)
        draws = torch.from_numpy(component.draws.astype(np.float64))
        parameters = component.model.likelihood_parameters(draws)
        logs = likelihood.logarithms(parameters).numpy()
        log_noise = logs[:, :1] + np.exp(logs[:, 1:2]) * outputs[:, 1]
        self.location = GAIN * outputs[:, 0]
        self.scale = np.exp(log_noise.clip(-LOG_NOISE_LIMIT, LOG_NOISE_LIMIT))

        fixed = likelihood.predictive(draws.new_zeros(len(draws), 2, 1), parameters)
        self.warp, self.shares = fixed.warp, fixed.shares.numpy()
        self.breakpoints, self.rises = fixed.breakpoints, fixed.rises()
        self.heights = (self.warp.basis(self.breakpoints) @ self.shares.T)[..., None]
        self.climbs = np.diff(self.heights, axis=0).clip(min=1e-300)

    def cdf(self, continuous: Any) -> Any:
        """Give the probability (rows, n, draws) of falling below values (rows, n)."""
        heights = self.warp.basis(continuous) @ self.shares.T
        return expit((heights - self.location.T[:, None]) / self.scale.T[:, None])

    def quantiles(self, draws: np.ndarray, logits: np.ndarray) -> Any:
        """Give one quantile (rows, n) of each of n draws. The outer segments go on for ever."""
        wanted = self.location[draws] + self.scale[draws] * logits[:, None]
        passed = (wanted - self.heights[:-1, draws]) / self.climbs[:, draws]
        lengths = np.diff(self.breakpoints)[:, None, None]
        lower, upper = np.zeros_like(lengths), np.ones_like(lengths)
        lower[0], upper[-1] = -np.inf, np.inf
        return self.breakpoints[0] + (passed.clip(lower, upper) * lengths).sum(0).T

    def means(self) -> Any:
        """Give the label's mean (draws, rows)."""
        least, lengths, jumps = self.rises
        z = (self.location - self.heights) / self.scale
        softplus = z.clip(min=0) + np.log(1 + np.exp(-abs(z)))
        exceeding = ((softplus[:-1] - softplus[1:]) * self.scale / self.climbs).clip(0, 1)
        leaps = (jumps[i] * expit(z[i]) for i in np.flatnonzero(jumps))
        return sum(leaps, least + (exceeding * lengths[:, None, None]).sum(0))


def _snap(support: Support, continuous: Any) -> Any:
    clipped = continuous.clip(*support.bounds)
    labels = np.rint(clipped) if support.whole else clipped
    for atom, low, high in reversed(np.c_[support.atoms, support.cells.T]):
        labels = np.where((low <= clipped) & (clipped <= high), atom, labels)
    return labels
