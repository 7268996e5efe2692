from dataclasses import replace

import pytest
import torch

from skbayesdisc._inference.start import curvature, evidence
from tests.discretized.problems import DOUBLE, random, random_loss
from tests.models import classifier, direct_scales


def gauss_newton(loss, theta):
    model, data, scale = loss.model, loss.data, loss.scale

    def logits(theta):
        return model.network.outputs(scale * theta, data.inputs)[0].T

    jacobian, proba = (
        torch.autograd.functional.jacobian(logits, theta)[:, :, 0],
        logits(theta).softmax(1),
    )
    labels = torch.diag_embed(proba) - proba[:, :, None] * proba[:, None, :]
    return torch.einsum("r,rci,rcd,rdj->ij", data.weights[0], jacobian, labels, jacobian)


@pytest.mark.parametrize("n_rows", [7, 700], ids=["reused", "subsampled"])
def test_sketches_average_to_the_gauss_newton_matrix(n_rows):
    loss = random_loss(n_rows=n_rows, n_members=1)
    theta = random(0, *loss.scale.shape) / 3
    many = replace(loss, scale=loss.scale.expand(500, -1))
    probes = curvature.sketch(many, theta.expand(500, -1), 8, torch.Generator().manual_seed(0))
    expected = gauss_newton(loss, theta)
    assert ((probes.mT @ probes).mean(0) - expected).norm() < 0.06 * expected.norm()


@pytest.mark.parametrize("largest", [30, 1000, 10_000])
def test_well_determined_parameters_are_counted_even_beyond_the_probes(largest):
    spectrum = largest / torch.arange(1, 2001, dtype=torch.float64) ** 2
    gamma = curvature.determination(random(0, 1, 96, 2000) * (spectrum / 96).sqrt())
    assert gamma.sum() / (spectrum / (1 + spectrum)).sum() == pytest.approx(1, abs=0.1)


def test_repeated_updates_reach_the_highest_evidence_of_a_linear_model():
    model = classifier((3, 4), "identity")
    scales = direct_scales(model, 1.0, DOUBLE)
    design, prior = random(0, 30, model.n_parameters), scales.spread**-2
    y = design @ (random(1, model.n_parameters) * (torch.arange(16) % 3 == 0)) + random(2, 30)

    def cost(log_scales):
        covariance = design * scales.expand(log_scales) ** 2 @ design.T + torch.eye(30)
        return (y @ covariance.inverse() @ y + covariance.logdet() + prior @ log_scales**2) / 2

    def slope(log_scales):
        steps = 1e-4 * torch.eye(len(prior), dtype=torch.float64)
        return max(abs(cost(log_scales + step) - cost(log_scales - step)) for step in steps) / 2e-4

    log_scales = torch.zeros_like(scales.spread)
    assert slope(log_scales) > 1
    for _ in range(60):
        scaled = design * scales.expand(log_scales)
        covariance = (torch.eye(16) + scaled.T @ scaled).inverse()
        energy, gamma = (covariance @ scaled.T @ y) ** 2, 1 - covariance.diag()
        log_scales = evidence.maximize(scales, log_scales, energy, gamma, prior)
    assert slope(log_scales) < 1e-3


def test_layers_share_gamma_as_they_share_energy():
    model = classifier((5, 4, 3), "silu")
    energy, gamma = random(0, 2, model.n_parameters) ** 2, random(1, 2, model.n_parameters) ** 2
    shared = evidence.share_among_layers(model.network, energy, gamma)
    first, last = (
        weight.sum((1, 2)) / other.sum((1, 2))
        for (weight, _), (other, _) in zip(
            model.network.layers(shared), model.network.layers(energy), strict=True
        )
    )
    torch.testing.assert_close(first, last, atol=1e-5, rtol=0)
    torch.testing.assert_close(shared.sum(1), gamma.sum(1), atol=1e-5, rtol=0)


def test_balancing_equates_the_gains_and_keeps_their_product():
    model = classifier((5, 8, 6, 3), "mixed")
    scales = direct_scales(model, 2.0, DOUBLE)
    before, after = (
        [float(weight[-1].norm()) for weight in model.network.weights(scale)]
        for scale in (scales.base, scales.expand(evidence.balanced(scales)))
    )
    outer = (before[0] * before[2]) ** 0.5
    assert after == pytest.approx([outer, before[1], outer])
