import numpy as np
import pytest
import torch

from skbayesdisc._inference.report.conditionals import ForceTable, posterior_rb, solve_force
from skbayesdisc._inference.report.posterior import coordinate_curvature
from tests.discretized import problems
from tests.discretized.problems import CODE, CODEBOOK, DOUBLE
from tests.reference import report


def test_algorithm_1_matches_the_transcription():
    view = problems.random_view(7, 3)
    gradient, core = problems.random_likelihood(view)
    belief = problems.belief(view, 1)
    expected = report.posterior_rb(CODE, belief, gradient[1].numpy(), core[1].numpy(), 0, belief.z0)
    proba = posterior_rb(CODEBOOK, view.mean, gradient / view.tau, coordinate_curvature(view, core))
    np.testing.assert_allclose(proba[:, 1].T, expected, atol=1e-12)


def test_algorithm_2_splits_into_the_gradient_and_a_force():
    view = problems.random_view(7, 3)
    gradient, core = problems.random_likelihood(view)
    belief = problems.belief(view, 1)
    expected = report.weak_gradient(CODE, belief, gradient[1].numpy(), core[1].numpy(), belief.z0)
    force, precision = solve_force(CODEBOOK, view.mean, coordinate_curvature(view, core))
    np.testing.assert_allclose((gradient + view.tau * force)[1], expected[0], atol=1e-9)
    np.testing.assert_allclose((view.tau**2 * precision)[1], expected[1], atol=1e-9)


@pytest.mark.parametrize(
    ("theta", "curvature", "force", "after_five_steps", "precision"),
    [
        (0.3, 0, 0.5135, 0.5108, 1.1352),
        (1.0, 0, 1.8871, 1.8720, 1.5630),
        (0.3, 10, 0.7900, 0.5143, 2.1150),
        (0.6, 100, -4.2045, -0.6471, 4.5840),
        (0.75, 100, 5.7913, 0.7937, 4.5973),
    ],
)
def test_known_forces(theta, curvature, force, after_five_steps, precision):
    point = DOUBLE + theta, DOUBLE + curvature
    table = ForceTable.bisected(4, DOUBLE)
    np.testing.assert_allclose(solve_force(CODEBOOK, *point), (force, precision), atol=1e-4)
    np.testing.assert_allclose(table(*point), (force, precision), rtol=0.01)

    belief = report.Belief(np.array([theta]), np.ones(1), np.ones((1, 1)), np.zeros(1))
    printed, _ = report.weak_gradient_as_printed(CODE, belief, 0, [[curvature]], belief.z0)
    assert printed[0] == pytest.approx(after_five_steps, abs=1e-4)


@pytest.mark.parametrize("n_bisections", [1, 4, 6])
def test_table_follows_the_solver(n_bisections):
    table = ForceTable.bisected(n_bisections, DOUBLE)
    generator = torch.Generator().manual_seed(0)
    across, down = torch.rand(2, 1000, generator=generator, dtype=torch.float64)
    theta, curvature = table.limit * (2 * across - 1), 100**down - 1
    force, precision = table(theta, curvature)
    exact_force, exact_precision = solve_force(table.codebook, theta, curvature)
    assert ((force - exact_force).abs() / (1 + exact_force.abs())).quantile(0.99) < 0.01
    assert (precision / exact_precision - 1).abs().quantile(0.99) < 0.01


def test_a_normal_prior_has_a_linear_force_and_quadratic_information():
    table, theta = problems.gaussian_table(), torch.linspace(-2, 2, 9, dtype=torch.float64)
    force, precision = table(theta, DOUBLE + 20)
    torch.testing.assert_close(force, theta, atol=1e-4, rtol=0)
    torch.testing.assert_close(precision, torch.full_like(theta, 21), atol=0.1, rtol=0)
    torch.testing.assert_close(
        table.tilted_prior(theta), (theta**2 / 2, theta**0), atol=1e-3, rtol=0
    )
