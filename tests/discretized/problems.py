"""Small float64 problems, in the forms that the package and the transcription each take."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch

from skbayesdisc._inference.report import quadrature
from skbayesdisc._inference.report.conditionals import ForceTable, solve_force
from skbayesdisc._inference.report.likelihood import Quadratic
from skbayesdisc._inference.report.probe import ProbedLoss
from skbayesdisc._inference.report.view import View
from skbayesdisc._model.codebook import Codebook
from tests.models import classifier, labelled
from tests.reference import report

DOUBLE = torch.zeros((), dtype=torch.float64)
CODEBOOK = Codebook.bisected(4, DOUBLE)
CODE = tuple(field.numpy() for field in CODEBOOK)


class Solved(ForceTable):
    """A table that solves for each force, and so has no error of interpolation."""

    def __call__(self, theta, curvature):
        return solve_force(self.codebook, theta, curvature)


def solved():
    return Solved(*ForceTable.bisected(4, DOUBLE))


@cache
def gaussian_table():
    """Tabulate a standard normal prior on a fine grid."""
    values = torch.linspace(-7, 7, 141, dtype=torch.float64)
    lengths = -(-(values**2) / 2).log_softmax(0)
    return ForceTable.build(Codebook(values, lengths, torch.zeros_like(values)))


def random(seed, *shape):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


def random_view(n_parameters, rank, n_members=2):
    basis = torch.linalg.qr(random(0, n_members, n_parameters, rank)).Q.mT
    delta = (2 + random(1, n_members, rank)).exp().sort(descending=True).values
    tau = 0.5 + 0.2 * random(2, n_members, n_parameters).tanh()
    return View(0.6 * random(3, n_members, n_parameters).tanh(), tau, basis, delta)


def random_likelihood(view):
    root = 2 * random(4, len(view.mean), view.rank, view.rank)
    return Quadratic(random(5, *view.mean.shape), root @ root.mT)


def random_loss(hidden=(3,), n_rows=5, n_members=2, activation="silu"):
    model = classifier((2, *hidden, 3), activation)
    labels, weights = torch.arange(n_rows) % 3, 0.5 + random(6, n_rows).abs()
    data = labelled(random(7, n_rows, 2), labels, weights, 3)
    return ProbedLoss(model, data, 1 + random(8, n_members, model.n_parameters).abs())


def cases(loss, member):
    """Give the transcription one gradient function a row."""
    model, (inputs, targets, weights), scale = loss.model, loss.data, loss.scale
    return [
        report.case_gradient(model.network.sizes, scale[member].numpy(), x.numpy(), label, weight)
        for x, label, weight in zip(inputs, targets.argmax(0), weights[0], strict=True)
    ]


def belief(view, member):
    mean, tau, basis, delta = (field[member].numpy() for field in view)
    return report.Belief(mean / tau, tau, basis.T, delta)


def assert_same_belief(view, member, expected):
    """Compare all that does not depend on the signs of the basis vectors."""
    actual = belief(view, member)
    np.testing.assert_allclose(actual.z0, expected.z0, atol=1e-7)
    np.testing.assert_allclose(actual.tau, expected.tau, atol=1e-7)
    np.testing.assert_allclose(
        actual.U * actual.delta @ actual.U.T, expected.U * expected.delta @ expected.U.T, atol=1e-6
    )


def covariance(view):
    """Give each member's dense covariance of theta."""
    low_rank = view.basis.mT @ (view.delta[..., None] * view.basis)
    precision = torch.eye(view.mean.shape[1]) + low_rank
    return view.tau[:, :, None] * precision.inverse() * view.tau[:, None, :]


class QuadraticLoss(NamedTuple):
    """(theta - centre)^T hessian (theta - centre) / 2, spread evenly over ``n_rows`` rows."""

    hessian: torch.Tensor
    centre: torch.Tensor
    n_rows: int = 4

    def __call__(self, theta):
        return self.value_and_gradient(theta)[0]

    def value_and_gradient(self, theta):
        gradient = (theta - self.centre) @ self.hessian
        return (gradient * (theta - self.centre)).sum(-1) / 2, gradient

    def probe(self, centre, offsets):
        _, gradients = self.value_and_gradient(quadrature.around(centre, offsets))
        return gradients.sum(1), quadrature.differences(gradients) @ offsets.mT

    def take(self, rows):
        return self._replace(hessian=self.hessian * rows.shape[1] / self.n_rows)
