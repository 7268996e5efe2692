import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import entropy

from skbayesdisc._model.network import Network
from skbayesdisc._predictive import Predictive


def plain_proba(draw, X):
    first, bias, second, last = np.split(draw.astype(float), [80, 120, 240])
    hidden = np.tanh(2 * X @ first.reshape(40, 2).T + bias)
    return softmax(hidden @ second.reshape(3, 40).T + last, axis=1)


@pytest.mark.parametrize("n_rows", [1, 2500])
def test_chunks_add_up_to_the_plain_formulas(n_rows):
    rng = np.random.default_rng(0)
    members = [rng.normal(0, 0.4, (n_draws, 243)).astype(np.float32) for n_draws in (7, 1, 5)]
    X = rng.normal(size=(n_rows, 2))
    predictive = Predictive(Network((2, 40, 3), "tanh"), members, lambda rows: 2 * rows)
    expected = np.array([plain_proba(draw, X) for draw in np.concatenate(members)])

    assert_allclose(predictive.samples(X), expected, rtol=1e-10)
    assert_allclose(predictive.mean(X), expected.mean(axis=0), rtol=1e-10)
    total, aleatoric, epistemic = predictive.uncertainty(X)
    assert_allclose(total, entropy(expected.mean(axis=0), axis=1))
    assert_allclose(aleatoric, entropy(expected, axis=2).mean(axis=0))
    assert_allclose(epistemic, total - aleatoric)


@pytest.mark.parametrize(
    ("biases", "aleatoric", "epistemic"),
    [([[0, 0], [0, 0]], np.log(2), 0), ([[900, 0], [0, 900]], 0, np.log(2))],
    ids=["draws agree on a coin toss", "draws are sure and opposed"],
)
def test_the_two_kinds_of_uncertainty(biases, aleatoric, epistemic):
    draws = np.hstack([np.zeros((2, 2)), biases]).astype(np.float32)
    result = Predictive(Network((1, 2), "tanh"), [draws], np.copy).uncertainty(np.ones((1, 1)))
    assert_allclose(result.aleatoric, aleatoric, atol=1e-12)
    assert_allclose(result.epistemic, epistemic, atol=1e-12)
