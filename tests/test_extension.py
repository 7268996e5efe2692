"""A likelihood and an inference method from outside the package work without an edit in it."""

from dataclasses import dataclass

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import RegressorMixin

from skbayesdisc._estimators.classifier import NetworkClassifier
from skbayesdisc._estimators.discretized import DiscretizedEstimator
from skbayesdisc._estimators.lie import LieEstimator
from skbayesdisc._inference.protocol import Inference, Result
from skbayesdisc._model.likelihood import Likelihood
from tests.common import frame


class Poisson(Likelihood):
    """Counts whose log rate is a quarter of the output."""

    n_outputs = 1

    def targets(self, labels):
        return labels[None]

    def log_probability(self, outputs, parameters, targets):
        return (targets * outputs / 4 - (outputs / 4).exp() - (targets + 1).lgamma())[..., 0, :]

    def gradient(self, outputs, parameters, targets, weights):
        return weights * ((outputs / 4).exp() - targets) / 4, parameters

    def predictive(self, outputs, parameters):
        return (outputs[:, 0] / 4).exp()


class PoissonMixin(RegressorMixin):
    def _read_labels(self, y, n_rows, *, reset):
        return np.asarray(y, float)

    def _likelihood(self, labels, weights, earlier):
        return Poisson()

    def predict(self, X):
        chunks = self.posterior_.chunks(self._check_table(X))
        return torch.cat([sum(w * rates.sum(0) for w, rates in blocks) for _, blocks in chunks])


@dataclass(frozen=True)
class RandomisedModes(Inference):
    """Each draw is the mode under a standard normal prior that is centred at random."""

    n_draws: int = 8

    def run(self, problem, checkpoints, generator):
        model, data, _ = problem
        centres = data.inputs.new_empty(len(checkpoints), self.n_draws, model.n_parameters)
        draws = centres.normal_(generator=generator) / 4
        for _ in range(500):
            draws -= 0.2 * (model.gradient(draws, data) + draws - centres) / data.n_rows
        return [Result(member.numpy(), {}, {}) for member in draws]


class ModesEstimator(LieEstimator):
    def _inference(self):
        return RandomisedModes()

    def _describe(self, task, result):
        pass


@pytest.mark.parametrize("method", [DiscretizedEstimator, LieEstimator, ModesEstimator])
def test_a_new_likelihood_under_each_inference(method):
    X, _ = frame(300)
    rate = np.exp(1 + 0.4 * X["size"].clip(-2, 2) + 0.5 * (X["colour"] == "red"))
    model = type("PoissonRegressor", (PoissonMixin, method), {})(random_state=0)
    predicted = model.fit(X, np.random.default_rng(0).poisson(rate)).predict(X).numpy()
    assert np.median(abs(predicted / rate - 1)) < 0.15


def test_a_new_inference_under_the_classifier():
    X, y = frame()
    model = type("ModesClassifier", (NetworkClassifier, ModesEstimator), {"class_weight": None})()
    assert model.set_params(random_state=0).fit(X, y).score(X, y) > 0.8
    assert_allclose(model.sample_proba(X).mean(axis=0), model.predict_proba(X))
    assert (model.predict_uncertainty(X).epistemic > 0).all()
