"""R-hat and the effective sample size, of values (quantities, chains, draws).

Both are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner, "Rank-normalization, folding, and
localization: an improved R-hat for assessing convergence of MCMC" (2021), and equal ArviZ's
``rhat`` and ``ess``. Each chain is split in two, so that one that drifts disagrees with itself.
They are NaN for a quantity that never varies.
"""

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

LEAST_DRAWS = 4  # A half chain needs two, to have a variance.


def r_hat(values: np.ndarray) -> np.ndarray:
    """Give the larger of the R-hats of the values and of their distances from the median."""
    halves = _split(values)
    folded = abs(halves - np.median(halves, axis=(1, 2), keepdims=True))
    ratios = [total / within for within, total in map(_variances, map(_normal, (halves, folded)))]
    return np.sqrt(np.fmax(*ratios))


def effective_sample_size(values: np.ndarray) -> np.ndarray:
    """Give the number of independent draws that would tell as much about the bulk."""
    halves = _normal(_split(values))
    _, n_halves, n = halves.shape
    within, total = _variances(halves)
    power = abs(np.fft.rfft(halves - halves.mean(-1, keepdims=True), 2 * n)) ** 2
    autocovariance = np.fft.irfft(power.mean(1))[:, :n] / n
    rho = 1 - (within[:, None] - autocovariance) / total[:, None]
    rho[:, 0] = 1

    # Geyer's estimate: sum the pairs of autocorrelations while they are positive, made monotone.
    n_pairs = max((n - 1) // 2, 1)
    even = rho[:, : 2 * n_pairs : 2]
    pairs = even + rho[:, 1 : 2 * n_pairs : 2]
    counted = np.minimum.accumulate(pairs[:, :-1], axis=1).clip(min=0)
    stop = np.arange(len(rho)), (counted > 0).sum(1)
    last = np.where(pairs[stop] < 0, even[stop].clip(min=0), even[stop])
    autocorrelation_time = np.maximum(2 * counted.sum(1) + last - 1, 1 / np.log10(n_halves * n))
    return np.where(np.isnan(total), np.nan, n_halves * n / autocorrelation_time)


def standard_error(values: np.ndarray) -> np.ndarray:
    """Give the Monte Carlo error of the mean, from the spread of the half chains' means."""
    means = _split(values).mean(-1)
    return means.std(1, ddof=1) / np.sqrt(means.shape[1])


def _split(values: np.ndarray) -> np.ndarray:
    n = values.shape[-1] // 2
    return np.concatenate([values[..., :n], values[..., -n:]], axis=1)


def _normal(values: np.ndarray) -> np.ndarray:
    """Replace each quantity's values by their normal scores, with Blom's offset of 3/8."""
    ranks = rankdata(values.reshape(len(values), -1), axis=1)
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(values.shape)


def _variances(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the variance within a chain, and the total that includes that between chains."""
    n = values.shape[-1]
    within, between = values.var(-1, ddof=1).mean(1), values.mean(-1).var(1, ddof=1)
    total = within * (n - 1) / n + between
    return within.clip(min=np.finfo(float).eps), np.where(total > 0, total, np.nan)
