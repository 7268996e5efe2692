"""Products with a batch of bases (..., k, P), whose vectors are rows."""

from torch import Tensor


def project(basis: Tensor, vector: Tensor) -> Tensor:
    """Compute U^T v."""
    return (vector.unsqueeze(-2) @ basis.mT).squeeze(-2)


def combine(basis: Tensor, coefficients: Tensor) -> Tensor:
    """Compute U c."""
    return (coefficients.unsqueeze(-2) @ basis).squeeze(-2)
