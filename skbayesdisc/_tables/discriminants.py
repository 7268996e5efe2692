"""Linear scores of the classes, as further inputs where columns far outnumber rows.

There many networks separate the training rows, and their average is unsure even of a row that lies
deep inside its class. A ridge regression finds the directions that keep the classes furthest apart.
Each training row gets the scores that a fit to the other rows gives it. So the network sees scores
as they will be on new rows, and learns how far to trust them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.enrichment import Components

# With fewer, the network can rebuild the scores of the whole fit from the columns, and read each
# training row's label off their difference from its held-out scores.
_INPUTS_A_ROW = 2
_PENALTIES = np.logspace(-2, 2, 13)  # Times the Gram matrix's mean eigenvalue: any more is alike.
_TINY = 1e-12  # For a constant, and for a row that has all the weight.


@dataclass(frozen=True, eq=False)
class Discriminants(Components, kind="discriminants"):
    """A score for each class, or one for two classes, from the inputs that components use.

    Those are centred on the first fit's rows, so a warm start's scores need ``means`` of their own.
    """

    means: np.ndarray

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require_shape(self.fields.shape, "means")

    def transform(self, matrix: np.ndarray, earlier: np.ndarray) -> np.ndarray:
        return super().transform(matrix, earlier) - self.means


def pay(encoder: Encoder, n_rows: int) -> bool:
    """Tell whether a table is wide enough for discriminants."""
    return _n_sources(encoder) >= _INPUTS_A_ROW * n_rows


def with_discriminants(
    encoder: Encoder, inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[Encoder, np.ndarray]:
    """Add discriminants to an encoder, and their held-out scores to its training ``inputs``."""
    shares = weights / weights.sum()
    indicators = labels[:, None] == (np.arange(n_classes) if n_classes > 2 else [1])
    targets = indicators - shares @ indicators
    targets /= np.sqrt(shares @ targets**2 + _TINY)
    sources = inputs[:, : _n_sources(encoder)]
    coefficients, held_out = ridge(sources, targets, shares)
    # A score that tells little would only add noise, so each is scaled by the share it explains.
    explained = (1 - shares @ (targets - held_out) ** 2).clip(min=0)
    loadings = coefficients * explained
    block = Discriminants(np.full(len(explained), -1), loadings, shares @ sources @ loadings)
    return encoder.appended(block), np.hstack([inputs, held_out * explained], dtype=inputs.dtype)


def ridge(X: np.ndarray, Y: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Regress centred Y on X, with the penalty whose leave-one-out error is least.

    Returns the coefficients, and what a fit without each row predicts for it, less the other rows'
    mean of Y. That mean falls as the row's own label rises, and would give the label away.
    """
    own, roots = shares[:, None], np.sqrt(shares)[:, None]
    U, singular, Vt = np.linalg.svd(roots * (X - shares @ X), full_matrices=False)
    along, eigenvalues = U.T @ (roots * Y), singular**2

    def held_out_residuals(penalty: float) -> np.ndarray:
        kept = (eigenvalues / (eigenvalues + penalty))[:, None]
        leverages = own + U**2 @ kept
        return (Y - U @ (kept * along) / roots) / (1 - leverages + _TINY)

    penalties = _PENALTIES * (eigenvalues.sum() / len(X) + _TINY)
    penalty = min(penalties, key=lambda each: (own * held_out_residuals(each) ** 2).sum())
    coefficients = Vt.T * (singular / (eigenvalues + penalty)) @ along
    return coefficients, Y / (1 - own + _TINY) - held_out_residuals(penalty)


def _n_sources(encoder: Encoder) -> int:
    return max((len(b.loadings) for b in encoder.blocks if isinstance(b, Components)), default=0)
