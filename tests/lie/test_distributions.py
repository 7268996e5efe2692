import numpy as np
import pytest
import torch
from scipy import stats

from skbayesdisc._inference.lie.distributions import POSITIVE, SYMMETRIC, base_distribution
from skbayesdisc._inference.lie.noise import N_OFFSETS, NoisePool
from tests.lie.helpers import seeded

EXACT = {
    ("gaussian", 1): stats.norm(),
    ("laplace", 1): stats.laplace(),
    ("logistic", 1): stats.logistic(),
    ("student_t", 1): stats.t(5),
    ("cauchy", 1): stats.cauchy(),
    ("uniform", 1): stats.uniform(-1, 2),
    ("rayleigh", 1): stats.rayleigh(),
    ("log_normal", 0.5): stats.lognorm(0.5),
    ("gamma", 0.5): stats.gamma(4, scale=1 / 4),
    ("gamma", 1): stats.expon(),
    ("gamma", 2): stats.gamma(1 / 4, scale=4),
}


def test_every_base_has_an_exact_twin():
    assert {name for name, _ in EXACT} == {*SYMMETRIC, *POSITIVE}


@pytest.mark.parametrize(("name", "width"), EXACT)
def test_draws_and_moments_are_those_of_the_distribution(name, width):
    base, exact = base_distribution(name, width), EXACT[name, width]
    out = torch.empty(100, 500, dtype=torch.float32)

    base.fill(out, seeded())

    assert out.isfinite().all()
    assert stats.kstest(out.flatten().numpy(), exact.cdf).pvalue > 0.001
    if name != "cauchy":
        assert (base.mean, base.mean_square) == pytest.approx((exact.mean(), exact.moment(2)))


@pytest.mark.parametrize("name", [name for name in SYMMETRIC if name != "uniform"])
def test_fisher_informations_match_quadrature(name):
    exact, base = EXACT[name, 1], SYMMETRIC[name]
    points = exact.ppf((np.arange(100_000) + 0.5) / 100_000)
    score = (exact.logpdf(points + 1e-6) - exact.logpdf(points - 1e-6)) / 2e-6

    assert base.shift_information == pytest.approx(np.mean(score**2), rel=2e-3)
    assert base.stretch_information == pytest.approx(np.mean((1 + points * score) ** 2), rel=2e-3)


def test_pooled_noise_follows_the_base_across_weights_and_across_steps():
    generator = seeded()
    pool = NoisePool(SYMMETRIC["laplace"], (2, 500), torch.empty(0))
    pool.refill(generator)
    offsets = torch.randint(N_OFFSETS, (1000, 1), generator=generator)

    # The steps overwrite their noise, which must not reach the pool.
    noise = torch.stack([pool.window(offset).mul_(2).flatten() / 2 for offset in offsets]).numpy()

    assert stats.kstest(noise[-1], stats.laplace.cdf).pvalue > 0.001
    assert stats.kstest(noise[:, -1], stats.laplace.cdf).pvalue > 0.001
    assert abs(np.corrcoef(noise[:, :20].T) - np.eye(20)).max() < 0.15
