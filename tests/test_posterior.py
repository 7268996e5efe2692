import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.base import BaseEstimator

from skbayesdisc._estimators.columns import check_table
from skbayesdisc._posterior import Component, Posterior
from skbayesdisc._predictive import classes
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.schema import Schema
from tests.models import classifier


class Anything(BaseEstimator):
    pass


def table(X):
    return check_table(Anything(), X, reset=True)


def posterior(sizes, draws):
    schema = Schema(sizes[0], direct=True)
    encoder = Encoder.fit(schema, np.zeros((1, sizes[0])), np.ones(1))
    return Posterior.of(Component(schema, encoder, classifier(sizes, "tanh"), draws))


def plain_proba(draw, X):
    first, bias, second, last = np.split(draw.astype(float), [80, 120, 240])
    hidden = np.tanh(X @ first.reshape(40, 2).T + bias)
    return softmax(hidden @ second.reshape(3, 40).T + last, axis=1)


@pytest.mark.parametrize("n_rows", [1, 2500])
def test_chunks_add_up_to_the_plain_formulas(n_rows):
    rng = np.random.default_rng(0)
    members = rng.normal(0, 0.4, (3, 7, 243)).astype(np.float32)
    X = rng.normal(size=(n_rows, 2))
    mixture = Posterior.mixture([posterior((2, 40, 3), draws) for draws in members])
    expected = np.array([plain_proba(draw, X) for draw in np.concatenate(members)])

    assert_allclose(classes.samples(mixture, table(X)), expected, rtol=1e-10)
    assert_allclose(classes.mean(mixture, table(X)), expected.mean(axis=0), rtol=1e-10)
    total, aleatoric, epistemic = classes.uncertainty(mixture, table(X))
    assert_allclose(total, entropy(expected.mean(axis=0), axis=1))
    assert_allclose(aleatoric, entropy(expected, axis=2).mean(axis=0))
    assert_allclose(epistemic, total - aleatoric)
    ends = classes.quantiles(mixture, table(X), np.array([2, 20]) / 22)
    assert_allclose(ends, np.sort(expected, axis=0)[[1, 19]].transpose(1, 2, 0))


def test_members_count_equally_however_many_draws_they_have():
    sure = np.array([[0, 0, 900, 0]], np.float32), np.array([[0, 0, 0, 900]] * 3, np.float32)
    mixture, row = Posterior.mixture([posterior((1, 2), draws) for draws in sure]), table([[1.0]])
    assert_allclose(classes.mean(mixture, row), [[0.5, 0.5]])
    assert_allclose(classes.samples(mixture, row).mean(axis=0), [[0.5, 0.5]])


@pytest.mark.parametrize(
    ("biases", "aleatoric", "epistemic"),
    [([[0, 0], [0, 0]], np.log(2), 0), ([[900, 0], [0, 900]], 0, np.log(2))],
    ids=["draws agree on a coin toss", "draws are sure and opposed"],
)
def test_the_two_kinds_of_uncertainty(biases, aleatoric, epistemic):
    draws = np.hstack([np.zeros((2, 2)), biases]).astype(np.float32)
    result = classes.uncertainty(posterior((1, 2), draws), table([[1.0]]))
    assert_allclose(result.aleatoric, aleatoric, atol=1e-12)
    assert_allclose(result.epistemic, epistemic, atol=1e-12)
