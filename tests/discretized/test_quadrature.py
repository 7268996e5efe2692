import pytest
import torch

from skbayesdisc._inference.report import quadrature
from skbayesdisc._inference.report.view import orthonormalize
from tests.discretized.problems import random, random_view


@pytest.mark.parametrize("rank", [1, 4, 9])
def test_sigma_points_integrate_cubics_exactly(rank):
    view = random_view(10, rank)
    view = view._replace(delta=view.delta + rank)  # Narrow enough that no point is drawn in.
    z = (quadrature.sigma_points(view) - view.mean[:, None]) / view.tau[:, None]
    phi = z @ view.basis.mT / view.sigma[:, None]

    second = torch.einsum("mpi,mpj->mij", phi, phi) / (2 * rank + 1)
    assert phi.shape[1] == 2 * rank + 1
    assert phi.mean(1).abs().max() < 1e-12
    assert (second - torch.eye(rank)).abs().max() < 1e-12
    assert torch.einsum("mpi,mpj,mpk->mijk", phi, phi, phi).abs().max() < 1e-12


def test_points_along_flat_directions_are_drawn_in():
    view = random_view(10, 8)._replace(delta=torch.tensor([[33.0] + 7 * [0.0]]))
    assert quadrature.distances(view)[0].tolist() == pytest.approx([0.5] + 7 * [1.5])


def test_extension_holds_new_directions_and_stays_orthonormal():
    view, directions = random_view(12, 3), random(9, 2, 2, 12)
    directions[:, 1] = view.basis[:, 0] + 1e-6 * directions[:, 1]
    basis = view.extend(directions).basis
    assert (basis @ basis.mT - torch.eye(5)).abs().max() < 1e-9
    torch.testing.assert_close(directions @ basis.mT @ basis, directions)


def test_dependent_rows_do_not_break_cholesky_qr():
    rows = random(9, 1, 4, 50).float()
    rows[:, 1], rows[:, 2] = rows[:, 0], 0
    q, lower = orthonormalize(rows)
    assert q.norm(dim=-1).max() <= 1
    torch.testing.assert_close(lower @ q, rows, atol=1e-3, rtol=0)
