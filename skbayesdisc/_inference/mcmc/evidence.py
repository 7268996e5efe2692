"""The log evidence, from draws and a low-rank view of the curvature at each."""

import torch
from torch import Tensor

from skbayesdisc._inference.start.curvature import sketch
from skbayesdisc._inference.start.loss import Loss

RANK = 64  # About as many directions as a small table determines.


def log_evidence(loss: Loss, theta: Tensor, generator: torch.Generator) -> Tensor:
    """Estimate it from each of the draws (draws, P), given that draw's scales.

    It is the mean log likelihood, less the posterior's divergence from the standard normal prior.
    Along an eigenvector of the loss's curvature, of eigenvalue c, a Gaussian posterior has

        KL = (log(1 + c) + E[theta^2] - 1) / 2.

    Where the rows say little, theta^2 - 1 is mere noise, so it is weighted by c / (1 + c).
    """
    probes = sketch(loss, theta, RANK, generator).double()
    curvatures, rotation = torch.linalg.eigh(probes @ probes.mT)
    curvatures = curvatures.clamp(min=0)
    stretched = (rotation.mT @ (probes @ theta.double().unsqueeze(-1))).squeeze(-1)  # sqrt(c) theta
    excess = (stretched.square() - curvatures) / (1 + curvatures)
    return -loss(theta.unsqueeze(1))[:, 0] - (curvatures.log1p() + excess).sum(-1) / 2
