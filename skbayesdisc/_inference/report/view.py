"""The report's "current view": a Gaussian whose precision is the identity plus a low rank.

Every tensor has a leading axis of members. A basis holds its vectors as rows, so the report's U is
``basis.mT``. Gradients and precisions are in the units of z, where theta = tau z.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from skbayesdisc._inference.linalg import combine, project

_LARGEST_DEVICE_CORE = 32  # Beyond this size, CUDA's batched eigh is far slower than the host's.
_LONGEST_STEP = 2.0  # The trust region, in z.


class View(NamedTuple):
    """The belief N(z | mean / tau, [I + U diag(delta) U^T]^-1)."""

    mean: Tensor  # (members, P), in the units of the code values.
    tau: Tensor  # (members, P)
    basis: Tensor  # (members, k, P), orthonormal rows
    delta: Tensor  # (members, k), descending and not negative

    @property
    def rank(self) -> int:
        """The number k of basis vectors."""
        return self.basis.shape[-2]

    @property
    def sigma(self) -> Tensor:
        """The standard deviation along each basis vector."""
        return (1 + self.delta).rsqrt()

    def truncate(self, rank: int) -> View:
        """Keep the directions of highest precision."""
        return self._replace(basis=self.basis[:, :rank], delta=self.delta[:, :rank])

    def concentrate(self, core: Tensor, rank: int) -> View:
        """Take U core U^T as the low-rank precision, and keep its ``rank`` largest eigenvalues."""
        delta, rotation = diagonalize(core)
        return self._replace(basis=rotation[:, :rank] @ self.basis, delta=delta[:, :rank])

    def extend(self, directions: Tensor) -> View:
        """Add directions (members, n, P) to the span, as wide as the widest already there."""
        for _ in range(2):  # The second pass removes what cancellation left of the first.
            directions = torch.baddbmm(directions, directions @ self.basis.mT, self.basis, alpha=-1)
            directions, _ = orthonormalize(directions)
        delta = torch.cat([self.delta, self.delta[:, -1:].expand(-1, directions.shape[1])], dim=1)
        return self._replace(basis=torch.cat([self.basis, directions], dim=1), delta=delta)

    def newton_step(self, gradient: Tensor, rank: int, damping: Tensor | float = 0) -> Tensor:
        """Solve for a step in z. Blinders give all other directions the ``rank``-th delta."""
        variances = 1 / (1 + self.delta + damping)
        outside = variances[:, rank - 1 : rank]
        inside = project(self.basis, gradient) * (variances - outside)
        return -(combine(self.basis, inside) + outside * gradient)

    def move(self, step: Tensor, limit: Tensor) -> View:
        """Take a step in z, within the trust region and with no mean beyond ``limit``."""
        shortening = (_LONGEST_STEP / step.norm(dim=-1, keepdim=True)).clamp(max=1)
        return self._replace(mean=(self.mean + shortening * step * self.tau).clamp(-limit, limit))


def diagonal(basis: Tensor, core: Tensor) -> Tensor:
    """Compute diag(U C U^T)."""
    return (core @ basis).mul_(basis).sum(-2)


def diagonalize(core: Tensor) -> tuple[Tensor, Tensor]:
    """Give descending eigenvalues, the negative ones set to zero, and eigenvectors as rows."""
    values, vectors = torch.linalg.eigh(
        core.cpu() if core.shape[-1] > _LARGEST_DEVICE_CORE else core
    )
    return values.flip(-1).clamp(min=0).to(core), vectors.mT.flip(-2).to(core)


def orthonormalize(rows: Tensor) -> tuple[Tensor, Tensor]:
    """Factor ``rows = L Q`` by Cholesky-QR, and return Q and the lower triangle L.

    A slight shift keeps the factorization alive on dependent rows, which come out short.
    """
    precision = torch.finfo(rows.dtype)
    gram = rows @ rows.mT
    gram.diagonal(dim1=-2, dim2=-1).mul_(1 + 200 * precision.eps).add_(precision.tiny**0.5)
    lower = torch.linalg.cholesky_ex(gram).L
    identity = torch.eye(lower.shape[-1], dtype=rows.dtype, device=rows.device)
    return torch.linalg.solve_triangular(lower, identity, upper=False) @ rows, lower
