"""Summaries of a posterior whose predictive is probabilities (draws, classes, rows)."""

from collections.abc import Iterator

import numpy as np
import torch

from skbayesdisc._posterior import Block, Posterior
from skbayesdisc._predictive.uncertainty import Uncertainty
from skbayesdisc._tables.table import Table

_FLOATS_PER_CHUNK = 2**22  # Of all draws' probabilities, which may have to be held together.


def mean(posterior: Posterior, table: Table) -> np.ndarray:
    """Average the draws' probabilities, to shape (rows, classes)."""
    result = np.zeros((len(table), posterior.n_outputs))
    for rows, blocks in _chunks(posterior, table):
        for weight, proba in blocks:
            result[rows] += weight * proba.sum(0).numpy().T
    return result


def samples(posterior: Posterior, table: Table) -> np.ndarray:
    """Give equally likely draws' probabilities, of shape (draws, rows, classes)."""
    result = np.empty((posterior.n_draws, len(table), posterior.n_outputs))
    for rows, proba in _all_draws(posterior, table):
        result[:, rows] = proba
    return result


def quantiles(posterior: Posterior, table: Table, levels: np.ndarray) -> np.ndarray:
    """Give quantiles of each probability over the draws, of shape (rows, classes, levels)."""
    result = np.empty((len(table), posterior.n_outputs, len(levels)))
    for rows, proba in _all_draws(posterior, table):
        # A new draw falls below the k-th of n with probability k / (n + 1): Weibull's rule.
        result[rows] = np.moveaxis(np.quantile(proba, levels, axis=0, method="weibull"), 0, -1)
    return result


def uncertainty(posterior: Posterior, table: Table) -> Uncertainty:
    """Split the entropy of `mean` into the draws' own entropy and their disagreement."""
    mean, aleatoric = np.zeros((len(table), posterior.n_outputs)), np.zeros(len(table))
    for rows, blocks in _chunks(posterior, table):
        for weight, proba in blocks:
            mean[rows] += weight * proba.sum(0).numpy().T
            aleatoric[rows] -= weight * proba.log().mul_(proba).sum((0, 1)).numpy()
    total = -np.einsum("rc,rc->r", mean, np.log(mean))
    aleatoric = np.minimum(aleatoric, total)  # True by Jensen's inequality, but for rounding.
    return Uncertainty(total, aleatoric, total - aleatoric)


def _all_draws(posterior: Posterior, table: Table) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield some rows, and equally likely draws' probabilities (draws, rows, classes)."""
    for rows, blocks in _chunks(posterior, table):
        yield rows, torch.cat([proba for _, proba in blocks]).mT.numpy()[posterior.resampled()]


def _chunks(posterior: Posterior, table: Table) -> Iterator[tuple[slice, Iterator[Block]]]:
    return posterior.chunks(table, _FLOATS_PER_CHUNK // (posterior.n_draws * posterior.n_outputs))
