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
    mean: Any = sum(f.means().sum(1, keepdims=True) * weight for weight, f in weighted)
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
    """One component's `Forecast`, with the rows on the first axis."""

    def __init__(self, component: Component, outputs: Any) -> None:
        likelihood = component.model.likelihood
        assert isinstance(likelihood, WarpedLogistic)
        draws = torch.from_numpy(component.draws.astype(np.float64))
        parameters = component.model.likelihood_parameters(draws)
        logs = likelihood.logarithms(parameters).numpy()
        log_noise = logs[:, 0] + np.exp(logs[:, 1]) * outputs[:, 1].T
        self.location = GAIN * outputs[:, 0].T
        self.scale = np.exp(log_noise.clip(-LOG_NOISE_LIMIT, LOG_NOISE_LIMIT))

        fixed = likelihood.predictive(draws.new_zeros(len(draws), 2, 1), parameters)
        self.warp, self.shares = fixed.warp, fixed.shares.numpy()
        self.breakpoints, self.rises = fixed.breakpoints, fixed.rises()
        self.heights = self.shares @ self.warp.basis(self.breakpoints).T
        self.climbs = np.diff(self.heights).clip(min=1e-300)

    def cdf(self, continuous: Any) -> Any:
        """Give the probability (rows, n, draws) of falling below values (rows, n)."""
        heights = self.warp.basis(continuous) @ self.shares.T
        return expit((heights - self.location[:, None]) / self.scale[:, None])

    def quantiles(self, draws: np.ndarray, logits: np.ndarray) -> Any:
        """Give one quantile (rows, n) of each of n draws. The outer segments go on for ever."""
        wanted = self.location[:, draws] + self.scale[:, draws] * logits
        passed = (wanted[..., None] - self.heights[draws, :-1]) / self.climbs[draws]
        n_inner = len(self.breakpoints) - 2
        passed = passed.clip(np.r_[-np.inf, [0] * n_inner], np.r_[[1] * n_inner, np.inf])
        return self.breakpoints[0] + passed @ np.diff(self.breakpoints)

    def means(self) -> Any:
        """Give the label's mean (rows, draws)."""
        least, lengths, jumps = self.rises
        z = (self.location[..., None] - self.heights) / self.scale[..., None]
        softplus = z.clip(min=0) + np.log(1 + np.exp(-abs(z)))
        integrals = (softplus[..., :-1] - softplus[..., 1:]) * self.scale[..., None]
        return least + (integrals / self.climbs).clip(0, 1) @ lengths + expit(z) @ jumps


def _snap(support: Support, continuous: Any) -> Any:
    clipped = continuous.clip(*support.bounds)
    labels = np.rint(clipped) if support.whole else clipped
    for atom, low, high in reversed(np.c_[support.atoms, support.cells.T]):
        labels = np.where((low <= clipped) & (clipped <= high), atom, labels)
    return labels
