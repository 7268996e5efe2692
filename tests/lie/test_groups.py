"""One suite for every group, then each against the slides' formula."""

import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from skbayesdisc._inference.lie import GROUPS
from skbayesdisc._inference.lie.descent import Descent
from skbayesdisc._inference.lie.distributions import SYMMETRIC
from skbayesdisc._inference.lie.multiplicative import SIGNS
from tests.lie.helpers import DEEP, find_direction, make_group, make_noise, optimise, seeded
from tests.reference import lie as reference

TEMPERATURE = 0.5
every_group = pytest.mark.parametrize("name", GROUPS)


def loss(weights):
    return (weights - 1).cosh().sum(-1)


def gradient(weights):
    return (weights - 1).sinh() if torch.is_tensor(weights) else np.sinh(weights - 1)


def tempered(weights):
    return gradient(weights) / TEMPERATURE


def random_tangent(group):
    return torch.empty_like(group.element).normal_(generator=seeded(3))


@every_group
def test_a_zero_tangent_leaves_the_element(name):
    group = make_group(name, network=DEEP)
    before = group.element.clone()
    group.move(torch.zeros_like(before))
    torch.testing.assert_close(group.element, before)


@every_group
def test_opposite_tangents_undo_each_other(name):
    group = make_group(name, network=DEEP)
    before = group.element.clone()
    group.move(1e-3 * random_tangent(group))
    distance = (group.element - before).norm()
    group.move(-1e-3 * random_tangent(group))
    assert (group.element - before).norm() < 0.01 * distance


@every_group
def test_no_step_leaves_the_family(name):
    group = make_group(name, network=DEEP)
    group.move(10 * random_tangent(group))
    assert group.act(make_noise(group, 3)).isfinite().all()


@every_group
def test_members_do_not_affect_each_other(name):
    together = make_group(name, network=DEEP, precision=2, n_members=3)
    alone = type(together)(together.element[1:2].clone(), together.family, together.prior)
    noise = make_noise(together, 4)

    together.move(-0.01 * find_direction(together, noise, gradient))
    alone.move(-0.01 * find_direction(alone, noise[1:2], gradient))

    torch.testing.assert_close(together.element[1:2], alone.element)


@every_group
def test_the_rule_lowers_the_expected_loss(name):
    group = make_group(name, network=DEEP, width=0.2, signs="paired")
    noise = make_noise(group, 200)
    before = loss(group.act(noise)).mean()
    optimise(group, lambda weights: 100 * gradient(weights), n_steps=100, n_samples=4)
    assert loss(group.act(noise)).mean() < 0.8 * before


@pytest.mark.parametrize(
    ("name", "base"),
    [(name, base) for name, kind in GROUPS.items() for base in kind.bases if base != "cauchy"],
)
def test_the_exact_prior_term_is_the_mean_of_the_sampled_one(name, base):
    exact = make_group(name, base, network=DEEP, width=0.3, precision=2)
    sampled = make_group(name, base, network=DEEP, width=0.3, precision=0)
    noise = make_noise(exact, 10_000)

    expected = find_direction(sampled, noise, lambda weights: 2 * weights)

    found = find_direction(exact, noise, torch.zeros_like)
    torch.testing.assert_close(found, expected, rtol=0.04, atol=0.04)


@pytest.mark.parametrize(
    ("name", "base"), [(name, base) for name, kind in GROUPS.items() for base in kind.bases]
)
def test_an_anchored_element_rests_without_a_loss(name, base):
    group = make_group(name, base, network=DEEP, width=0.01, signs="paired", precision=2)
    noise = make_noise(group, 1000)
    assert find_direction(group, noise, torch.zeros_like).abs().max() > 0.1
    group.anchor(noise.new_full((1, 1), 0.5))
    assert find_direction(group, noise, torch.zeros_like).abs().max() < 0.005


def test_the_exact_cauchy_prior_term_is_the_mean_of_the_sampled_one():
    exact = make_group("affine", "cauchy", precision=1 / 4)
    sampled = make_group("affine", "cauchy", precision=1e-30)
    noise = make_noise(exact, 200_000)

    expected = find_direction(sampled, noise, lambda weights: 2 * weights / (4 + weights**2))

    found = find_direction(exact, noise, torch.zeros_like)
    torch.testing.assert_close(found, expected, rtol=0, atol=0.015)


def test_additive_step_is_the_slides():
    group = make_group("additive", network=DEEP, width=0.1)
    noise = make_noise(group, 5)
    expected = reference.additive(group.element[0].numpy(), noise[0].numpy(), gradient, 0.3, 0.1)
    group.move(-0.3 * find_direction(group, noise, gradient))
    assert_allclose(group.element[0], expected)


@pytest.mark.parametrize("signs", SIGNS)
def test_multiplicative_step_is_the_slides(signs):
    group = make_group("multiplicative", "rayleigh", network=DEEP, signs=signs)
    noise, sign = make_noise(group, 5), group.element[0].sign().numpy()

    def by_magnitude(theta):
        return sign * gradient((sign * theta).sum(1, keepdims=True))

    magnitude = group.element[0].abs().numpy()
    expected = reference.multiplicative(magnitude, noise[0].numpy(), by_magnitude, 0.1, TEMPERATURE)
    group.move(-0.1 * TEMPERATURE * find_direction(group, noise, tempered))
    assert_allclose(group.element[0], sign * expected)


@pytest.mark.parametrize("base", [name for name in SYMMETRIC if name != "cauchy"])
def test_affine_step_is_the_slides(base):
    group = make_group("affine", base, network=DEEP)
    noise, (*_, c_y, c_X) = make_noise(group, 5), group.family.base
    b, A = group.element[0].numpy()
    expected = reference.affine(b, A, noise[0].numpy(), gradient, 0.1, TEMPERATURE, c_y, c_X)
    group.move(-0.1 * c_X * TEMPERATURE * find_direction(group, noise, tempered))
    assert_allclose(group.element[0], expected)


@pytest.mark.parametrize("stretch", [-3, -1e-9, 0, 1e-300, 0.2])
def test_affine_move_is_the_matrix_exponential(stretch):
    group = make_group("affine")
    expected = reference.affine_product(*group.element[0, :, 0].tolist(), 0.7, stretch)
    group.move(group.element.new_tensor([[[0.7, 0.7], [stretch, stretch]]]))
    assert_allclose(group.element[0, :, 0], expected)


def test_node_signs_are_shared_by_a_units_outgoing_weights():
    group = make_group("multiplicative", network=DEEP, signs="node")
    optimise(group, gradient, n_steps=20, n_samples=1)
    for outgoing, _ in DEEP.layers(group.act(make_noise(group, 3))[0]):
        assert (outgoing.sign() == outgoing[0, 0].sign()).all()
        assert set(outgoing.sign().flatten().tolist()) == {-1, 1}


def test_small_directions_get_plain_momentum():
    directions = 1e-4 * torch.randn(20, 1, 2, generator=seeded(), dtype=torch.float64)
    descent, momentum = Descent(make_group("additive"), 0.8), 0
    for direction in directions:
        momentum = 0.8 * momentum + 0.2 * direction
        step = descent.step(direction.clone(), torch.tensor(0.5))
        torch.testing.assert_close(step, -0.5 * momentum, rtol=1e-4, atol=1e-10)


@pytest.mark.parametrize("size", [1e2, 1e12])
def test_large_directions_give_steps_near_the_rate(size):
    descent = Descent(make_group("additive"), 0.9)
    direction = torch.full((1, 2), size, dtype=torch.float64)
    steps = [-float(descent.step(direction.clone(), torch.tensor(0.5))[0, 0]) for _ in range(600)]
    assert max(steps) < 0.5 * 2.2
    assert math.isclose(steps[-1], 0.5, rel_tol=0.01)
