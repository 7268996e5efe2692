"""A few draws that predict nearly as all of them do, for a quicker graph."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from skbayesdisc._model.forecast import Forecast
from skbayesdisc._posterior import Component, Posterior
from skbayesdisc._runtime import threads

_N_ROWS = 512  # Several for each draw, so that the choice does not fit these rows alone.
_RARE = 0.01  # Errors count relative to a probability, as in the log loss, down to about this.


def thinned(posterior: Posterior, n_draws: int) -> Posterior:
    """Keep at most so many draws, shared among the components by their weights."""
    if n_draws >= posterior.n_draws:
        return posterior
    owners = np.searchsorted(posterior.weights.cumsum(), (np.arange(n_draws) + 0.5) / n_draws)
    kept, counts = np.unique(owners, return_counts=True)
    components = (posterior.components[i] for i in kept)
    return Posterior(tuple(map(_thinned, components, counts)), counts / n_draws)


def _thinned(component: Component, n_draws: int) -> Component:
    novelty, trend, total = component.novelty, component.trend, len(component.draws)
    if n_draws >= total:
        return component
    random, marginals = np.random.default_rng(0), component.marginals
    if marginals is not None:
        kept = _herd(_probabilities(component, marginals.sample(_N_ROWS, random)), n_draws)
    elif component.schema.direct:  # Such columns should be of unit size.
        matrix = random.normal(size=(_N_ROWS, len(component.schema.columns)))
        kept = _herd(_probabilities(component, matrix), n_draws)
    else:  # A file of format 1 does not say what rows to expect.
        kept = (2 * np.arange(n_draws) + 1) * total // (2 * n_draws)
    return replace(
        component,
        parameters=component.draws[kept],
        novelty=novelty and replace(novelty, weights=novelty.weights[kept]),
        trend=trend and replace(trend, weights=trend.weights[kept]),
    )


def _probabilities(component: Component, matrix: np.ndarray) -> np.ndarray:
    """Give (draws, events): for each row, each class, or the label's being below each knot."""
    zeros = np.zeros((len(matrix), 1))
    with threads(one=True):
        parts = [
            each.cdf(zeros + each.warp.knots) if isinstance(each, Forecast) else each
            for each in component.predictives(matrix, component.encoder.transform(matrix))
        ]
        return torch.cat(parts).flatten(1).numpy()


def _herd(probabilities: np.ndarray, n_draws: int) -> np.ndarray:
    """Add, one by one, the draw that brings the mean of those chosen nearest to that of all.

    Evenly spaced draws need 1.5 to 2 times as many to come as near, on the rows of real tables.
    """
    mean = probabilities.mean(axis=0)
    errors = (probabilities - mean) / np.sqrt(mean * (1 - mean) + _RARE)
    products = errors @ errors.T
    # |e + the chosen errors|^2 for each draw's error e, but for a term that they all share.
    costs, chosen = products.diagonal().copy(), []
    for _ in range(n_draws):
        chosen.append(best := costs.argmin())
        costs += 2 * products[best]
        costs[best] = np.inf
    return np.sort(chosen)
