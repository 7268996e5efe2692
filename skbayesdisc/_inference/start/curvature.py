"""The whole spectrum of the likelihood's curvature, roughly, for the price of a few gradients."""

import torch
from torch import Tensor

from skbayesdisc._inference.start.loss import Loss

_ROWS_PER_PROBE = 64  # Beyond, the error comes from the number of probes, not of rows.
_REPEATS = 4  # A row has one direction of curvature for each class but one, and a pick finds one.


def sketch(loss: Loss, theta: Tensor, n_probes: int, generator: torch.Generator) -> Tensor:
    """Draw G (members, n_probes, P) whose G^T G has the Gauss-Newton matrix in theta as its mean.

    A probe is the likelihood's `noise` on its own share of the rows. Large tables are subsampled
    and small ones reused.
    """
    model, data, scale, n_members = loss.model, loss.data, loss.scale, len(theta)
    repeats = min(max(model.likelihood.n_outputs - 1, 1), _REPEATS)
    per_probe = min(-(-data.n_rows * repeats // n_probes), _ROWS_PER_PROBE)
    n_picks = n_probes * per_probe
    order = theta.new_empty(n_members, data.n_rows).uniform_(generator=generator).argsort()
    rows = data.take(
        order.repeat(1, -(-n_picks // data.n_rows))[:, :n_picks].reshape(-1, per_probe)
    )

    points = (scale * theta).unsqueeze(1).expand(-1, n_probes, -1)
    probes = model.noise(points, rows.reweighted(data.n_rows / n_picks), generator)
    return probes.mul_(scale.unsqueeze(1))


def determination(probes: Tensor) -> Tensor:
    """Estimate the diagonal of H (I + H)^-1 from a `sketch` of H: MacKay's gamma, by coordinate.

    s probes can count no more than s parameters. When they count t, they see the spectrum as if
    the identity were 1 / (1 - t / s) times larger; for eigenvalues that fall as 1 / j^2, the
    count that this hides is restored by the square root of that factor.
    """
    n_probes = probes.shape[1]
    identity = torch.eye(n_probes, dtype=torch.float64, device=probes.device)
    gram = (probes @ probes.mT).double()
    gram.diagonal(dim1=-2, dim2=-1).mul_(1 + 200 * torch.finfo(probes.dtype).eps).add_(1)
    whitener = torch.linalg.solve_triangular(
        torch.linalg.cholesky_ex(gram).L, identity, upper=False
    )
    leverages = (whitener.to(probes) @ probes).square_().sum(1)
    unused = 1 - leverages.sum(-1, keepdim=True) / n_probes
    return leverages * unused.clamp(min=0.01).rsqrt()
