"""The chains against posteriors that are known by other means."""

import math

import numpy as np
import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from skbayesdisc._inference.mcmc import langevin
from skbayesdisc._inference.mcmc.batches import Batches
from skbayesdisc._inference.mcmc.inference import Sampler
from skbayesdisc._inference.mcmc.run import Run
from skbayesdisc._inference.protocol import Problem
from skbayesdisc._model.hierarchy import Hierarchy
from skbayesdisc._tables.layout import InputLayout
from tests.models import classifier, labelled

LIKE = torch.zeros((), dtype=torch.float64)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def normal(*shape, seed=0):
    return torch.randn(shape, generator=seeded(seed), dtype=torch.float64)


def problem(sizes, n_rows):
    inputs = normal(n_rows, sizes[0])
    labels = (inputs[:, 0] + normal(n_rows, seed=1) > 0.3).long()
    data = labelled(inputs, labels, LIKE.new_ones(n_rows), sizes[-1])
    return Problem(classifier(sizes, "mixed"), data, InputLayout.direct(sizes[0]))


def sample(task, prior, n_chains=200, length=32):
    """Run many chains; 32 draws make each as long as one of a default fit."""
    sampler = Sampler(prior, n_chains=n_chains, n_draws=length * n_chains, max_stages=1)
    [result] = sampler.run(task, [{}], seeded())
    return torch.from_numpy(result.draws), result.diagnostics


def importance_sample(task, prior, n=200_000):
    """Give draws from the prior, and their log likelihoods."""
    parametrization = prior.build(task.model, task.layout, LIKE)
    parameters = parametrization.parameters(normal(n, parametrization.dimension, seed=4))
    return parameters, -task.model.loss(parameters, task.data)


def test_a_linear_models_draws_and_evidence_match_importance_sampling():
    task, prior = problem((2, 2), 30), Hierarchy(gain=0.15, learn_scales=False)
    parameters, log_likelihoods = importance_sample(task, prior, 100_000)
    mass = log_likelihoods.softmax(0)
    draws, diagnostics = sample(task, prior)
    assert ((draws.mean(0) - mass @ parameters).abs() < 0.05 * draws.std(0)).all()
    # In so few dimensions a chain's own excursions move its masses, and it lingers in the tails.
    deviations = parameters.T.cov(aweights=mass).diagonal().sqrt()
    torch.testing.assert_close(draws.std(0), deviations, atol=0, rtol=0.08)
    evidence = log_likelihoods.logsumexp(0) - math.log(len(mass))
    assert diagnostics["log_evidence"] == pytest.approx(float(evidence), abs=0.7)


@pytest.mark.simulation
@pytest.mark.parametrize("sizes", [(2, 4, 2), (2, 4, 3, 2)])
def test_with_learned_scales_predictions_match_importance_sampling(sizes):
    task = problem(sizes, 6)
    parameters, log_likelihoods = importance_sample(task, Hierarchy())
    draws, _ = sample(task, Hierarchy(), n_chains=400, length=64)

    def moments(weights, mass):
        proba = task.model.network.outputs(weights, normal(10, 2, seed=5)).softmax(-2)[:, 0]
        return mass @ proba, (mass @ (proba - mass @ proba) ** 2).sqrt()

    found = moments(draws, LIKE.new_ones(len(draws)) / len(draws))
    expected = moments(parameters, log_likelihoods.softmax(0))
    torch.testing.assert_close(found, expected, atol=0.03, rtol=0)


@pytest.mark.simulation
def test_on_minibatches_the_draws_match_laplaces_posterior():
    """With 4,000 rows and a linear model, the posterior is Gaussian."""
    task, prior = problem((3, 2), 4000), Hierarchy(gain=0.15, learn_scales=False)
    draws, _ = sample(task, prior, n_chains=16)
    weights, bias = task.model.network.layers(draws)[0]
    found = torch.cat([weights, bias.unsqueeze(-1)], -1).diff(dim=1)[:, 0]

    inputs = torch.cat([task.data.inputs, LIKE.new_ones(4000, 1)], 1)
    precision, mode = torch.diag(1 / (2 * LIKE.new_tensor([0.75] * 3 + [1]))), LIKE.new_zeros(4)
    for _ in range(10):
        p = (inputs @ mode).sigmoid()
        covariance = (inputs.T * p * (1 - p) @ inputs + precision).inverse()
        mode -= covariance @ (inputs.T @ (p - task.data.targets[1]) + precision @ mode)
    deviation = covariance.diagonal().sqrt()
    assert ((found.mean(0) - mode).abs() < 0.25 * deviation).all()
    torch.testing.assert_close(found.std(0), deviation, rtol=0.2, atol=0)


def test_the_bias_stays_small_in_many_dimensions_of_unequal_width():
    precision, generator = torch.logspace(0, 4, 2000).double(), seeded()
    chains, variances = langevin.Chains.at(normal(4, 2000) * 3 / precision.sqrt()), []
    for _ in range(250):
        langevin.advance(chains, precision.mul, LIKE + 0.12, LIKE + 40, generator)
        variances.append(precision * chains.position.square())
    by_width = torch.stack(variances[100:]).mean((0, 1)).view(4, -1).mean(1)
    np.testing.assert_allclose(by_width, 1, atol=0.1)


def test_batches_are_unbiased_and_always_hold_the_rows_that_count_most():
    model, data, _ = problem((2, 2), 300)
    data.weights[0, 7] = 1000
    parameters, batches = normal(1, model.n_parameters), Batches(model, data, 32, seeded())
    batches.adapt(parameters)
    drawn = [batches.draw() for _ in range(3000)]
    assert all(b.n_rows == 32 and (b.inputs == data.inputs[7]).all(1).sum() == 1 for b in drawn)
    mean = torch.stack([model.gradient(parameters, batch) for batch in drawn]).mean(0)
    torch.testing.assert_close(mean, model.gradient(parameters, data), atol=0.2, rtol=0)


def test_a_recorded_step_replays_as_the_step_itself(monkeypatch):
    """A CUDA graph needs this: no value is read back, and all state lives in the tensors."""
    model, data, layout = problem((2, 4, 2), 10)
    prior = Hierarchy().build(model, layout, LIKE)
    start = normal(2, prior.dimension) / 2
    recordings = []

    def recorded(step, generator):
        def replay():
            if recordings:
                return recordings[0]()
            return recordings.append(make_fx(step)())  # Tracing takes the step too.

        return replay

    def positions(replayed):
        monkeypatch.setattr("skbayesdisc._inference.mcmc.run.replayed", replayed)
        with torch.random.fork_rng():
            torch.manual_seed(0)
            run = Run(prior, data, start, 4, None)
            run.warm_up(16)
            run.advance(40)
            return run.position

    torch.testing.assert_close(positions(recorded), positions(lambda step, generator: step))
    assert recordings
