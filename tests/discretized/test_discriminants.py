"""Held-out discriminants: against refits without each row, and as a user meets them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from skbayesdisc import DiscretizedPosteriorMLPClassifier, load, save
from skbayesdisc._tables import discriminants
from tests.common import assert_probabilities, discretized


def clusters(n_rows, distance, n_classes=3, seed=0):
    """Give 300 columns, in each of which the classes' centres differ a little."""
    centres = distance * np.random.default_rng(0).normal(size=(n_classes, 300))
    y = np.arange(n_rows) % n_classes
    return centres[y] + np.random.default_rng(seed + 1).normal(size=(n_rows, 300)), y


@pytest.mark.parametrize("n_columns", [4, 40])
def test_the_scores_are_those_of_weighted_fits_without_each_row(n_columns):
    rng = np.random.default_rng(0)
    X, shares = rng.normal(size=(12, n_columns)), rng.dirichlet(np.full(12, 5))
    Y = X[:, :2] + rng.normal(size=(12, 2))
    Y -= shares @ Y

    def held_out(penalty):
        for row in range(12):
            rest = np.arange(12) != row
            predicted = Ridge(penalty).fit(X[rest], Y[rest], shares[rest]).predict(X[[row]])[0]
            yield predicted, predicted - np.average(Y[rest], 0, shares[rest])

    penalties = np.logspace(-2, 2, 13) * (shares @ (X - shares @ X) ** 2).sum() / 12
    fits = np.array([list(held_out(penalty)) for penalty in penalties])
    best = (((fits[:, :, 0] - Y) ** 2).sum(-1) @ shares).argmin()
    coefficients, scores = discriminants.ridge(X, Y, shares)
    assert_allclose(scores, fits[best, :, 1], atol=1e-7)
    assert_allclose(coefficients, Ridge(penalties[best]).fit(X, Y, shares).coef_.T, atol=1e-7)


@pytest.mark.simulation
def test_distant_classes_among_many_columns_are_told_with_confidence():
    model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(*clusters(60, 0.5))
    X, y = clusters(600, 0.5, seed=1)
    assert log_loss(y, model.predict_proba(X)) < 0.05


@pytest.mark.simulation
def test_noise_is_not_learned_even_by_a_warm_start():
    model = DiscretizedPosteriorMLPClassifier(random_state=0, warm_start=True)
    X, y = clusters(600, 0, seed=1)
    for n_rows in 60, 75:
        model.fit(*clusters(n_rows, 0))
        assert log_loss(y, model.predict_proba(X)) < 1.05 * np.log(3)


@pytest.mark.parametrize("options", [{}, {"init": "mode"}])
def test_a_saved_model_goes_on_with_rows_of_one_class_or_one_great_weight(options, tmp_path):
    X, y = clusters(30, 1)
    model = discretized(warm_start=True, **options).fit(X, y)
    save(model, tmp_path / "model.zip")
    loaded = load(tmp_path / "model.zip")
    assert_allclose(loaded.predict_proba(X), model.predict_proba(X))
    assert_probabilities(loaded.fit(X[y == 0], y[y == 0]).predict_proba(X))
    assert_probabilities(loaded.fit(X[:3], y[:3], [1, 1e-20, 1e-20]).predict_proba(X))


def test_after_a_warm_start_on_other_rows_the_scores_are_centred_on_them():
    X, y = clusters(30, 1)
    model = discretized(warm_start=True).fit(X, y).fit(X + 0.7, y)
    scores = model.posterior_.components[0].encoder.transform(X + 0.7)[:, -3:]
    assert_allclose(scores.mean(axis=0), 0, atol=1e-5)
    assert scores.std() > 0.5
