import math

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from skbayesdisc._inference.lie.stiefel import rotate
from skbayesdisc._model.network import Network
from tests.lie.helpers import DEEP, find_direction, make_group, make_noise, optimise, seeded
from tests.reference import lie as reference

TALL = Network((2, 3, 1), "tanh")  # Its first six parameters are a 3 x 2 frame.


def frame(parameters):
    return parameters[..., :6].unflatten(-1, (3, 2))


def columns(weights):
    return frame(weights) / frame(weights).norm(dim=-2, keepdim=True)


@pytest.mark.parametrize("shape", [(7, 3), (4, 4), (5, 1)])
@pytest.mark.parametrize("size", [0.01, 30])
def test_rotation_is_the_dense_cayley_transform(shape, size):
    random = np.random.default_rng(0)
    Q, velocity = reference.polar(random.normal(size=shape)), size * random.normal(size=shape)
    rotated = rotate(torch.tensor(Q), torch.tensor(velocity))
    assert_allclose(rotated, reference.cayley(Q, velocity), atol=1e-10)


def test_step_is_the_slides_rotation():
    group = make_group("stiefel", network=TALL)
    noise, Q = make_noise(group, 5), frame(group.element[0]).numpy().copy()
    weights, gains = group.act(noise)[0], group.element[0, -2:]
    by_columns = frame(weights.sinh()) * gains
    Y = reference.skew_direction(columns(weights).numpy(), by_columns.numpy())

    group.move(-0.1 * 3 * find_direction(group, noise, torch.sinh))

    assert_allclose(frame(group.element[0]), reference.cayley(Q, -0.1 * Y @ Q))


def test_draws_are_as_concentrated_as_von_mises_fisher():
    group = make_group("stiefel", network=TALL, width=math.sqrt(3 / 20))
    drawn = columns(group.act(make_noise(group, 20_000))[0]).mean(0)
    assert_allclose(drawn, 0.963 * frame(group.element[0]), atol=0.005)


def test_fixed_point_is_the_polar_factor():
    target = torch.tensor([[2, 1], [0, 1], [1, -1]], dtype=torch.float64)
    group = make_group("stiefel", network=TALL, width=math.sqrt(3 / 20), precision=1)

    def gradient(weights):
        """Give the columns the gradient of -trace(target' columns), whatever their gains."""
        result = torch.zeros_like(weights)
        frame(result).copy_(-target / group.element[0, -2:])
        return result

    element = optimise(group, gradient, rate=0.2, n_steps=400, n_samples=128)

    expected = [[0.8479, 0.4579], [-0.0679, 0.5937], [0.5258, -0.6617]]
    assert_allclose(frame(element), expected, atol=0.01)


def test_frames_stay_orthonormal_in_float32():
    group = make_group("stiefel", network=DEEP)
    group.element = group.element.float()
    push = 0.05 * torch.randn(group.element.shape, generator=seeded())
    for _ in range(1000):
        group.move(push.clone())
    (tall, _), (wide, _), _ = DEEP.layers(group.element[0, : DEEP.n_parameters])
    torch.testing.assert_close(tall.T @ tall, torch.eye(3), rtol=0, atol=1e-6)
    torch.testing.assert_close(wide @ wide.T, torch.eye(4), rtol=0, atol=1e-6)
