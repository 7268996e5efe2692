import numpy as np
import pytest
import torch
from scipy import stats

from skbayesdisc._inference.report import appendix, posterior
from skbayesdisc._inference.report.likelihood import Quadratic
from tests.discretized import problems
from tests.discretized.problems import CODE, CODEBOOK, random, random_likelihood, random_view
from tests.reference import report


@pytest.mark.parametrize(
    ("approximation", "transcription"),
    [(posterior.approximate_nlpo, report.approximate_nlpo), (appendix.mean_map, report.mean_map)],
)
def test_approximation_and_reparameterization_match_the_transcription(approximation, transcription):
    view = random_view(8, 3)
    local = random_likelihood(view)
    laplace = approximation(problems.solved(), view, local)
    result, core, gradient = posterior.reparameterize(view, local.core, laplace)
    for member in range(2):
        belief, (g0, C) = problems.belief(view, member), (part[member].numpy() for part in local)
        belief, C, c0 = report.reparameterize(belief, C, *transcription(CODE, belief, g0, C))
        basis = result.basis[member]
        problems.assert_same_belief(result, member, belief)
        np.testing.assert_allclose(gradient[member], c0, atol=1e-8)
        np.testing.assert_allclose(
            basis.T @ core[member] @ basis, belief.U @ C @ belief.U.T, atol=1e-7
        )


def test_a_known_precision_is_split_back_into_its_parts():
    basis, d = random_view(60, 3).basis, 1 + random(9, 2, 60).abs()
    core = torch.diag(torch.tensor([30.0, 10, 4], dtype=torch.float64)).expand(2, 3, 3)
    dense = torch.diag_embed(d) + basis.mT @ core @ basis
    projection, diagonal = basis @ dense @ basis.mT, dense.diagonal(dim1=1, dim2=2)
    found = posterior.split_precision(basis, projection, diagonal, torch.ones_like(d))
    torch.testing.assert_close(found, (d, core), atol=0.01, rtol=0)


def test_power_iteration_matches_the_transcription():
    view = random_view(8, 3, n_members=1)
    view = view._replace(tau=CODEBOOK.variance.sqrt().expand(1, 8))
    U, delta = view.basis[0].T, view.delta[0]
    z0, mu = (U @ random(9, 3, 2) / 2).T  # In the subspace, where no blinders are needed.
    view = view._replace(mean=view.tau * z0)
    local = Quadratic((U @ (delta * (U.T @ (z0 - mu))))[None], delta.diag()[None])

    laplace = appendix.power_iteration(problems.solved(), view, local)

    expected = report.principal_components(CODE, *(x.numpy() for x in (view.tau[0], U, delta, mu)))
    components = laplace.basis[0].T * (1 + laplace.core[0].diag()).rsqrt()
    np.testing.assert_allclose(components @ components.T, expected @ expected.T, atol=1e-10)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_eigenvector_kernel_has_its_printed_moments(sign):
    delta, mu = 3.0, 0.7
    precision, centre = report.eigenvector_kernel(delta, mu, sign)
    sigma, nu = (1 + delta) ** -0.5, mu * delta / (1 + delta)
    mean, sd = centre * precision / (1 + precision), (1 + precision) ** -0.5
    moments = [stats.norm((mean - nu) / sigma, sd / sigma).moment(m) for m in range(1, 5)]
    assert moments == pytest.approx([sign / 2, 7 / 6, sign * 3 / 2, 95 / 24])
