import torch

from skbayesdisc._inference.start.descent import descend
from tests.discretized.problems import QuadraticLoss, random


def rosenbrock(theta):
    x, y = theta.T
    bend = y - x**2
    gradient = torch.stack([2 * (x - 1) - 400 * x * bend, 200 * bend], dim=1)
    return (1 - x) ** 2 + 100 * bend**2, gradient


def test_an_ill_conditioned_quadratic_is_solved():
    rotation = torch.linalg.qr(random(0, 20, 20)).Q
    loss = QuadraticLoss(rotation * torch.logspace(0, 2, 20) @ rotation.T, random(1, 20))
    result = descend(loss.value_and_gradient, random(2, 3, 20), 80)
    torch.testing.assert_close(result, loss.centre.expand(3, -1), atol=1e-3, rtol=0)


def test_members_follow_a_curved_valley_independently():
    theta = random(0, 4, 2)
    torch.testing.assert_close(
        descend(rosenbrock, theta, 100), torch.ones_like(theta), atol=1e-3, rtol=0
    )
    torch.testing.assert_close(
        descend(rosenbrock, theta, 9)[2:3], descend(rosenbrock, theta[2:3], 9)
    )


def test_a_member_at_the_minimum_stays_there():
    theta = torch.ones(1, 2)
    assert torch.equal(descend(rosenbrock, theta, 200), theta)
