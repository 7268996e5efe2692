"""Where the exponential-family rule and the group's overlap: the Gaussians."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from tests.lie.helpers import DEEP, as_prior, find_direction, make_group, make_noise
from tests.reference import lie as reference


def one_step(name, rate):
    """Give the mean and precision before and after a step, and the noise behind it."""
    group = make_group(name, network=DEEP)
    noise, before = make_noise(group, 5), torch.cat(as_prior(group)[:2]).numpy()
    group.move(-rate * find_direction(group, noise, torch.sinh))
    return before, torch.cat(as_prior(group)[:2]).numpy(), noise[0].numpy()


@pytest.mark.parametrize("name", ["natural", "affine"])
def test_a_step_is_khan_and_rues_but_for_the_square_of_the_rate(name):
    for rate in (1e-2, 1e-3, 1e-4):
        before, after, noise = one_step(name, rate)
        expected = reference.khan_rue(*before, noise, np.sinh, rate, temperature=1)
        assert abs(after - before).max() > rate
        assert abs(after - expected).max() < 10 * rate**2


def test_precision_stays_positive_where_the_linear_step_would_not():
    before, after, noise = one_step("natural", rate=3)
    assert reference.khan_rue(*before, noise, np.sinh, 3, temperature=1)[1].min() < 0
    assert after[1].min() > 0


def describe(group):
    """Give lambda, E[T] and log Z of exp(-lambda . T) / Z, with T = (weight, weight^2)."""
    prior = as_prior(group)
    mean, precision = float(prior.mean[0, 0]), float(prior.precision[0, 0])
    log_normaliser = (precision * mean**2 + math.log(2 * math.pi / precision)) / 2
    natural = np.array([-precision * mean, precision / 2])
    return natural, np.array([mean, mean**2 + 1 / precision]), log_normaliser


def test_harmonic_identity():
    A, b = 2, 0.5
    representation, cocycle = np.array([[A, 0], [2 * A * b, A**2]]), np.array([b, b**2])
    inverse_cocycle = np.array([-b / A, (b / A) ** 2])
    group = make_group("affine")
    group.element[0, 0], group.element[0, 1] = 0.25, 0.5
    natural, expectation, log_normaliser = describe(group)
    assert_allclose([*natural, log_normaliser], [-1, 2, 0.35079], atol=1e-5)

    # The tangent that takes the distribution of a weight to that of A weight + b.
    shift = (A * 0.25 + b - 0.25) / 0.5 * math.log(A) / (A - 1)
    group.move(group.element.new_tensor([[[shift] * 2, [math.log(A)] * 2]]))

    moved = describe(group)
    assert_allclose(moved[0], np.linalg.inv(representation).T @ natural)
    assert_allclose(moved[1], representation @ expectation + cocycle)
    assert_allclose(moved[2], log_normaliser + math.log(A) + natural @ inverse_cocycle)
    assert_allclose([*moved[0], *moved[1], moved[2]], [-1, 0.5, 1, 2, 1.41894], atol=1e-5)
