"""A prediction's uncertainty, split by its source."""

from typing import NamedTuple

import numpy as np


class Uncertainty(NamedTuple):
    """Entropies in nats for a classifier, variances for a regressor; each of shape (n_samples,).

    Attributes
    ----------
    total : ndarray
        That of the prediction.
    aleatoric : ndarray
        The mean over the draws of each one's own: doubt that more data would not remove.
    epistemic : ndarray
        ``total - aleatoric``: how far the draws disagree, which more data would reduce.
    """

    total: np.ndarray
    aleatoric: np.ndarray
    epistemic: np.ndarray
