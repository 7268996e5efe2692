"""The whole spectrum of the likelihood's curvature, roughly, for the price of a few gradients."""

import torch
from torch import Tensor

from skbayesdisc._dataset import Dataset
from skbayesdisc._discretized.loss import Loss

_ROWS_PER_PROBE = 64


def sketch(loss: Loss, theta: Tensor, n_probes: int, generator: torch.Generator) -> Tensor:
    """Draw G (members, n_probes, P) whose G^T G has the Gauss-Newton matrix in theta as its mean.

    A probe is the gradient, on its own share of the rows, of random residuals that have the
    covariance of the labels, diag(p) - p p^T. Large tables are subsampled and small ones reused.
    """
    network, data, scale = loss
    n_classes = network.sizes[-1]
    per_probe = min(-(-data.n_rows * min(n_classes - 1, 4) // n_probes), _ROWS_PER_PROBE)
    n_picks = n_probes * per_probe
    order = torch.randperm(data.n_rows, generator=generator, device=theta.device)
    picked = data.take(order.repeat(-(-n_picks // data.n_rows))[:n_picks].view(n_probes, -1))
    size = (picked.weights * (data.n_rows / n_picks)).sqrt()

    probes = theta.new_empty(len(theta), n_probes, theta.shape[-1])
    for member, weights in enumerate(scale * theta):
        logits = network.logits(weights[None], picked.inputs.flatten(0, 1))[0]
        proba = logits.softmax(0).view(n_classes, n_probes, per_probe).transpose(0, 1)
        signs = torch.empty_like(proba).bernoulli_(0.5, generator=generator) * 2 - 1
        noise = size * proba.sqrt() * signs
        # The network's residual is weights * p - targets, so these give p sum(noise) - noise.
        rows = Dataset(picked.inputs, noise, noise.sum(1, keepdim=True))
        probes[member] = network.gradient(weights.expand(n_probes, -1), rows)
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
    whitener = torch.linalg.solve_triangular(torch.linalg.cholesky_ex(gram).L, identity, upper=False)
    leverages = (whitener.to(probes) @ probes).square_().sum(1)
    unused = 1 - leverages.sum(-1, keepdim=True) / n_probes
    return leverages * unused.clamp(min=0.01).rsqrt()
