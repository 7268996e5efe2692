"""Summaries of a posterior whose predictive is a `Forecast` of a numeric label."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.special import expit, logit
from torch import Tensor

from skbayesdisc._model.forecast import Forecast
from skbayesdisc._model.support import Support
from skbayesdisc._posterior import Posterior
from skbayesdisc._predictive.uncertainty import Uncertainty
from skbayesdisc._tables.table import Table

_FLOATS_PER_CHUNK = 2**19  # Of draws times rows times points: what stays in the cache.
# The logits of the levels at which the mixture is tabulated, dense in the middle, out to 1e-7.
GRID = np.sinh(np.linspace(-3.5, 3.5, 96))
_NODES = np.sinh(np.linspace(-3.2, 3.2, 48))  # Likewise, to integrate over one draw's noise.


class _Mixture(NamedTuple):
    """All draws' forecasts of some rows, in runs that share a warp."""

    forecasts: list[Forecast]
    weights: Tensor  # (draws,)

    def cdf(self, continuous: np.ndarray) -> np.ndarray:
        """Give the probability of falling below finite values (rows, n)."""
        by_draw = [forecast.cdf(continuous) for forecast in self.forecasts]
        weights = self.weights.split([len(part) for part in by_draw])
        pairs = zip(weights, by_draw, strict=True)
        return np.sum([torch.tensordot(w, part, 1).numpy() for w, part in pairs], axis=0)

    def points(self, draws: np.ndarray, logits: np.ndarray) -> np.ndarray:
        """Give a quantile (rows, n) of each of n ascending draws, at logits (rows or 1, n)."""
        parts, start = [], 0
        for forecast in self.forecasts:
            mine = (start <= draws) & (draws < start + len(forecast.shares))
            levels = torch.tensor(logits[:, mine].T[..., None], device="cpu")
            parts.append(forecast.select(draws[mine] - start).quantiles(levels)[..., 0])
            start += len(forecast.shares)
        return torch.cat(parts).numpy().T


def mean(posterior: Posterior, table: Table) -> np.ndarray:
    """Give the label's mean, of shape (rows,)."""
    result = np.zeros(len(table))
    for rows, blocks in posterior.chunks(table):
        for weight, forecast in blocks:
            result[rows] += weight * forecast.means().sum(0).numpy()
    return result.clip(*support(posterior).bounds)


def uncertainty(posterior: Posterior, table: Table) -> tuple[np.ndarray, Uncertainty]:
    """Give the mean, and split the variance into the draws' own and that of their means."""
    density = expit(_NODES) * expit(-_NODES) * np.gradient(_NODES)
    nodes, masses = torch.from_numpy(_NODES), density / density.sum()
    centre, aleatoric, epistemic = np.empty((3, len(table)))
    for rows, mixture in _mixtures(posterior, table, len(nodes)):
        weights = mixture.weights.numpy()
        means = torch.cat([forecast.means() for forecast in mixture.forecasts]).numpy()
        labels = [f.support.snap(f.quantiles(nodes).numpy()) for f in mixture.forecasts]
        centre[rows] = weights @ means
        epistemic[rows] = weights @ (means - centre[rows]) ** 2
        aleatoric[rows] = weights @ ((np.concatenate(labels) - means[..., None]) ** 2 @ masses)
    centre = centre.clip(*support(posterior).bounds)
    return centre, Uncertainty(aleatoric + epistemic, aleatoric, epistemic)


def cdf(posterior: Posterior, table: Table, y: np.ndarray) -> np.ndarray:
    """Give the probability that the label is at most ``y``, of shape (rows, n)."""
    thresholds = support(posterior).threshold(y)
    finite = np.isfinite(thresholds)
    result = np.where(finite, thresholds, 0)
    for rows, mixture in _mixtures(posterior, table, y.shape[1]):
        result[rows] = mixture.cdf(result[rows])
    return np.where(finite, result.clip(0, 1), thresholds > 0)


def quantiles(posterior: Posterior, table: Table, levels: np.ndarray) -> np.ndarray:
    """Give the label's quantiles, of shape (rows, levels).

    Single draws' quantiles give points that cover each row's distribution, however narrow or skewed
    it is. Between them and the warp's kinks, the logit of the mixture's exact probability is very
    nearly linear.
    """
    draws = grid_draws(posterior)
    order = draws.argsort(kind="stable")
    result = np.empty((len(table), len(levels)))
    for rows, mixture in _mixtures(posterior, table, min(len(GRID), 8 * len(levels) + 1)):
        points = mixture.points(draws[order], GRID[None, order])
        result[rows] = invert(mixture.cdf, points, mixture.forecasts[0].breakpoints, levels)
    return support(posterior).snap(result)


def invert(
    cdf: Callable[[Any], Any], points: np.ndarray, kinks: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Interpolate the logit of a ``cdf`` between each row's ``points`` and all rows' ``kinks``."""
    zeros = np.zeros_like(points[:, :1])
    points = np.sort(np.concatenate([points, zeros + kinks], 1), 1)
    last = points.shape[1] - 2
    steps = 2 ** np.arange(last.bit_length())[::-1]
    # A few levels visit few of the points. For many, it is cheaper to evaluate each point once.
    table = cdf(points) if len(levels) * (len(steps) + 2) > last else None

    def at(positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.take_along_axis(points, positions, 1)
        return values, cdf(values) if table is None else np.take_along_axis(table, positions, 1)

    # Between two clusters of draws the cdf is flat at a level such as 1/2. A hair lower, the
    # quantile is where that stretch begins, and not wherever rounding errors put it.
    wanted = logit(levels) - 1e-7
    below = (zeros + np.zeros_like(levels)).astype(np.int64)
    for step in steps:
        trial = (below + step).clip(max=last)
        below = np.where(at(trial)[1] < expit(wanted), trial, below)
    (y0, p0), (y1, p1) = at(below), at(below + 1)
    z0, z1 = (logit(p.clip(1e-15, 1 - 1e-15)) for p in (p0, p1))
    return y0 + (y1 - y0) * ((wanted - z0) / (abs(z1 - z0) + 1e-12)).clip(0, 1)


def samples(
    posterior: Posterior, table: Table, n_samples: int, random: np.random.RandomState
) -> np.ndarray:
    """Draw labels (rows, n_samples); the rows of one sample share a draw of the network."""
    draws = random.choice(posterior.n_draws, n_samples, p=posterior.draw_weights)
    order, result = draws.argsort(), random.logistic(size=(len(table), n_samples))
    for rows, mixture in _mixtures(posterior, table, -(-n_samples // posterior.n_draws)):
        result[rows, order] = mixture.points(draws[order], result[rows])
    return support(posterior).snap(result)


def grid_draws(posterior: Posterior) -> np.ndarray:
    """Give the draw behind each point of the `GRID`, scattered by the golden ratio."""
    places = np.arange(len(GRID)) * (5**0.5 - 1) / 2 % 1
    return np.searchsorted(posterior.draw_weights.cumsum(), places)


def support(posterior: Posterior) -> Support:
    """Give the components' support or, if they were fitted to different labels, one for all."""
    first, *others = (c.model.likelihood.support for c in posterior.components)  # type: ignore[attr-defined]
    if all(other is first for other in others):
        return first
    lows, highs = np.transpose([each.bounds for each in (first, *others)])
    whole = all(each.whole for each in (first, *others))
    kept = np.all([np.isin(first.atoms, other.atoms) for other in others], axis=0)
    return Support(
        np.array([lows.min(), highs.max()]), whole, first.atoms[kept], first.cells[:, kept]
    )


def _mixtures(
    posterior: Posterior, table: Table, n_points: int
) -> Iterator[tuple[slice, _Mixture]]:
    """Yield so few rows at a time that ``n_points`` for each row and draw fit the cache."""
    step = max(1, _FLOATS_PER_CHUNK // (posterior.n_draws * n_points))
    weights = torch.from_numpy(posterior.draw_weights)
    for rows, blocks in posterior.chunks(table):
        forecasts = []
        for key, run in groupby((forecast for _, forecast in blocks), lambda f: f[:2]):
            parts = zip(*(forecast[2:] for forecast in run), strict=True)
            forecasts.append(Forecast(*key, *map(torch.cat, parts)))
        n_rows = forecasts[0].location.shape[1]
        for start in range(0, n_rows, step):
            stop = min(start + step, n_rows)
            some = [forecast.select(slice(None), slice(start, stop)) for forecast in forecasts]
            yield slice(rows.start + start, rows.start + stop), _Mixture(some, weights)
