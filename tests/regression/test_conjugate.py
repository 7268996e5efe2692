"""The sampler against the closed form of Bayesian linear regression."""

import numpy as np
import pytest
import torch

from skbayesdisc._inference.driver import infer
from skbayesdisc._inference.mcmc.inference import Sampler
from skbayesdisc._inference.protocol import Problem
from skbayesdisc._model.hierarchy import Hierarchy
from skbayesdisc._model.likelihood import Likelihood
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network
from skbayesdisc._tables.layout import InputLayout


class UnitNormal(Likelihood):
    n_outputs = 1

    def targets(self, labels):
        return labels[None]

    def log_probability(self, outputs, parameters, targets):
        return -(outputs - targets).square()[..., 0, :] / 2

    def gradient(self, outputs, parameters, targets, weights):
        return weights * (outputs - targets), parameters

    def predictive(self, outputs, parameters):
        return outputs


@pytest.mark.parametrize("n_rows", [12, 300])
def test_chains_of_the_default_length_recover_the_posterior(n_rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 6)) + rng.normal(size=(n_rows, 1))
    y = X @ rng.normal(size=6) + 1 + rng.normal(size=n_rows)
    model, prior = Model(Network((6, 1), "identity"), UnitNormal()), Hierarchy(learn_scales=False)
    problem = Problem(model, model.dataset(X, y, np.ones(n_rows)), InputLayout.direct(6))
    built = prior.build(model, problem.layout, problem.data.inputs)
    scales = built.scales(torch.zeros(1, built.dimension))[0].numpy()
    design = np.c_[X, np.ones(n_rows)]
    covariance = np.linalg.inv(design.T @ design + np.diag(scales**-2))

    [result] = infer(Sampler(prior, n_chains=100, n_draws=3200), problem, [{}], seed=0)

    errors = result.draws - covariance @ design.T @ y
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), errors.T)
    np.testing.assert_allclose(whitened.mean(axis=1), 0, atol=0.1)
    np.testing.assert_allclose(np.cov(whitened), np.eye(7), atol=0.15)
