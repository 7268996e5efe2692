"""Where each rule comes to rest on 2 (weight - 1.5)^2 at temperature 0.5, by closed forms."""

import pytest
import torch
from numpy.testing import assert_allclose

from tests.lie.helpers import as_prior, make_group, optimise

TEMPERATURE = 0.5
TOLERANCE = 0.01


def quadratic(weights):
    return 4 * (weights - 1.5) / TEMPERATURE


def assert_rests_at(element, expected):
    assert_allclose(element.movedim(-1, 0), [expected, expected], rtol=0, atol=TOLERANCE)


def test_additive():
    assert_rests_at(optimise(make_group("additive", width=0.1), quadratic), 1.5)


@pytest.mark.parametrize(
    ("base", "scale"),
    [
        ("gaussian", 0.35355),
        ("laplace", 0.25),
        ("logistic", 0.19492),
        ("student_t", 0.27386),
        ("uniform", 0.61237),
    ],
)
def test_affine(base, scale):
    assert_rests_at(optimise(make_group("affine", base), quadratic, rate=0.1), [1.5, scale])


def test_affine_cauchy_recovers_a_cauchy_target():
    def gradient(weights):
        return 2 * (weights - 1.5) / (0.25 + (weights - 1.5) ** 2)

    group = make_group("affine", "cauchy", width=1, precision=1e-30)
    assert_rests_at(optimise(group, gradient, rate=0.5, n_steps=2000), [1.5, 0.5])


@pytest.mark.parametrize(
    ("base", "width", "scale"),
    [
        ("rayleigh", 1, 1.00234),
        ("log_normal", 0.5, 1.09987),
        ("gamma", 1, 0.82569),
        ("gamma", 0.5, 1.27823),
    ],
)
def test_multiplicative(base, width, scale):
    group = make_group("multiplicative", base, width=width)
    group.element.abs_()
    assert_rests_at(optimise(group, quadratic), [scale])


def test_paired_rayleigh_under_a_prior_on_the_magnitudes():
    group = make_group("multiplicative", "rayleigh", signs="paired", precision=1 / TEMPERATURE)
    assert_rests_at(optimise(group, quadratic, rate=0.1), [0.9013, -0.1493])


def location_and_scale(group):
    prior = as_prior(group)
    return torch.cat([prior.mean, prior.precision.rsqrt()])


@pytest.mark.parametrize("name", ["affine", "natural"])
def test_gaussian_posterior_and_its_sequential_update(name):
    group = make_group(name, precision=1 / TEMPERATURE)

    optimise(group, quadratic, rate=0.1)
    assert_rests_at(location_and_scale(group), [1.2, 0.31623])

    group.prior = as_prior(group)
    optimise(group, lambda weights: 3 * (weights + 1) / TEMPERATURE, rate=0.1)
    assert_rests_at(location_and_scale(group), [0.375, 0.25])
