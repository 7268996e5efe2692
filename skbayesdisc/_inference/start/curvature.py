"""The whole spectrum of the likelihood's curvature, roughly, for the price of a few gradients."""

import torch
from torch import Tensor

from skbayesdisc._inference.start.loss import Loss
from skbayesdisc._model.dataset import Dataset

_ROWS_PER_PROBE = 64
_REPEATS = 4  # A row has one direction of curvature for each class but one, and a pick finds one.


def sketch(loss: Loss, theta: Tensor, n_probes: int, generator: torch.Generator) -> Tensor:
    """Draw G (members, n_probes, P) whose G^T G has the Gauss-Newton matrix in theta as its mean.

    A probe is the gradient, on its own share of the rows, of random residuals that have the
    covariance of the labels, diag(p) - p p^T. Large tables are subsampled and small ones reused.
    """
    network, data, scale = loss
    n_members, n_classes = len(theta), network.sizes[-1]
    per_probe = min(-(-data.n_rows * min(n_classes - 1, _REPEATS) // n_probes), _ROWS_PER_PROBE)
    n_picks = n_probes * per_probe
    order = theta.new_empty(n_members, data.n_rows).uniform_(generator=generator).argsort()
    rows = data.take(
        order.repeat(1, -(-n_picks // data.n_rows))[:, :n_picks].reshape(-1, per_probe)
    )

    weights = scale * theta
    logits = network.logits(weights, rows.inputs.view(n_members, n_picks, -1))
    proba = logits.softmax(1).unflatten(-1, (n_probes, -1)).transpose(1, 2).flatten(0, 1)
    signs = proba.new_empty(proba.shape).bernoulli_(0.5, generator=generator) * 2 - 1
    noise = signs * (proba * rows.weights * (data.n_rows / n_picks)).sqrt()
    # The network's residual is weights * p - targets, so these give p sum(noise) - noise.
    rows = Dataset(rows.inputs, noise, noise.sum(1, keepdim=True))
    probes = network.gradient(weights.unsqueeze(1).expand(-1, n_probes, -1), rows)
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
