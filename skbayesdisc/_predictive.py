"""From weight draws to probabilities and uncertainty, in float64 and in bounded memory.

Float32 products depend, in their last bits, on which rows share a batch; float64 keeps a row's
prediction the same, alone or among others, to far better than 1e-7.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.network import Network

_FLOOR = 1e-15  # No class is ever impossible, so logarithms stay finite.
_ROWS_PER_CHUNK = 1024
_FLOATS_PER_CHUNK = 2**18  # Smaller chunks cost calls, and larger ones outgrow the cache.


class Uncertainty(NamedTuple):
    """Entropies in nats, each of shape (n_samples,).

    Attributes
    ----------
    total : ndarray
        The entropy of the predicted probabilities.
    aleatoric : ndarray
        The mean entropy of the draws' probabilities: doubt that more data would not remove.
    epistemic : ndarray
        ``total - aleatoric``: how far the draws disagree, which more data would reduce.
    """

    total: np.ndarray
    aleatoric: np.ndarray
    epistemic: np.ndarray


class Predictive(NamedTuple):
    """A network, each member's draws (draws, n_parameters), and the map to its inputs."""

    network: Network
    members: Sequence[np.ndarray]
    encode: Callable[[np.ndarray], np.ndarray]

    @property
    def n_draws(self) -> int:
        """The number of draws of all members together."""
        return sum(map(len, self.members))

    def samples(self, X: np.ndarray) -> np.ndarray:
        """Give each draw's probabilities, of shape (draws, rows, classes)."""
        result = np.empty((self.n_draws, len(X), self.network.sizes[-1]))
        for draws, rows, proba in self._chunks(X):
            result[draws, rows] = proba.mT.numpy()
        return result

    def mean(self, X: np.ndarray) -> np.ndarray:
        """Average the draws' probabilities, to shape (rows, classes)."""
        result = np.zeros((len(X), self.network.sizes[-1]))
        for _, rows, proba in self._chunks(X):
            result[rows] += proba.sum(0).numpy().T
        result /= self.n_draws
        return result

    def uncertainty(self, X: np.ndarray) -> Uncertainty:
        """Split the entropy of `mean` into the draws' own entropy and their disagreement."""
        mean, aleatoric = np.zeros((len(X), self.network.sizes[-1])), np.zeros(len(X))
        for _, rows, proba in self._chunks(X):
            mean[rows] += proba.sum(0).numpy().T / self.n_draws
            aleatoric[rows] -= proba.log().mul_(proba).sum((0, 1)).numpy() / self.n_draws
        total = -np.einsum("rc,rc->r", mean, np.log(mean))
        aleatoric = np.minimum(aleatoric, total)  # True by Jensen's inequality, but for rounding.
        return Uncertainty(total, aleatoric, total - aleatoric)

    def _chunks(self, X: np.ndarray) -> Iterator[tuple[slice, slice, Tensor]]:
        """Yield a range of draws, a range of rows, and probabilities (draws, classes, rows)."""
        for start in range(0, len(X), _ROWS_PER_CHUNK):
            rows = slice(start, start + _ROWS_PER_CHUNK)
            inputs = torch.from_numpy(self.encode(X[rows]))
            floats_per_draw = len(inputs) * max(self.network.sizes[1:]) + self.network.n_parameters
            step = max(1, _FLOATS_PER_CHUNK // floats_per_draw)
            done = 0
            for member in self.members:
                for first in range(0, len(member), step):
                    draws = torch.from_numpy(member[first : first + step].astype(np.float64))
                    proba = self.network.logits(draws, inputs).softmax(-2).clamp_(min=_FLOOR)
                    yield slice(done, done + len(draws)), rows, proba
                    done += len(draws)
