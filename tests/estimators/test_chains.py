"""The default chains, as a user sees them, on problems whose truth is known."""

import warnings

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import sem
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from skbayesdisc import DiscretizedPosteriorMLPClassifier, DiscretizedPosteriorMLPRegressor
from skbayesdisc._inference.mcmc.inference import _leaders
from tests.common import assert_probabilities, blobs, discretized, fit_proba


def fit(X, y, **parameters):
    return DiscretizedPosteriorMLPClassifier(random_state=0, **parameters).fit(X, y)


def xor(seed):
    X = np.random.default_rng(seed).normal(size=(1500, 50))
    return X, X[:, 0] * X[:, 1] > 0


def test_the_diagnostics_are_arvizs_of_the_draws():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        arviz = pytest.importorskip("arviz")
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 4))
    y = (rng.random(100) < expit(2 * X[:, 0] * X[:, 1] + X[:, 2])).astype(int)
    model = fit(X, y)
    draws = model.sample_proba(X)[:, np.arange(100), y]
    by_row = draws.T.reshape(100, int(model.diagnostics_["n_chains"]), -1)
    assert model.diagnostics_["r_hat"] == pytest.approx(max(map(arviz.rhat, by_row)), abs=0.005)
    assert model.diagnostics_["ess"] == pytest.approx(min(map(arviz.ess, by_row)), rel=0.05)


@pytest.mark.simulation
@pytest.mark.parametrize("seed", range(3))
def test_an_xor_is_found_among_noise(seed):
    X, y = xor(seed)
    model = fit(X[:500], y[:500])
    assert log_loss(y[500:], model.predict_proba(X[500:])) < 0.15
    assert set(model.feature_importances_.argsort()[-2:]) == {0, 1}


@pytest.mark.simulation
def test_chains_that_disagree_run_on():
    X = np.random.default_rng(0).uniform(size=(200, 2))
    y = np.sin(60 * X[:, 0] * X[:, 1]) > 0  # The chains settle on different frequencies.
    model = fit(X, y)
    assert model.n_iter_ == len(model.loss_curve_) > 1
    assert len(model.sample_proba(X[:1])) == 128


def test_chains_in_two_modes_meet_in_the_one_of_most_evidence():
    lagging = np.array([[0, 1, 1, 0], [1, 1, 1, 0], [0, 0, 0, 0]], bool)
    evidences = np.array([[5, 1, 2, 9], [1, 9, 2, 0], [1, 2, 3, 4]])
    assert _leaders(lagging, evidences) == [0, 3, 3, 3, 4, 5, 6, 5, 8, 9, 10, 11]


def test_chains_that_still_disagree_at_the_cap_warn():
    X = np.random.default_rng(0).uniform(size=(150, 2))
    model = DiscretizedPosteriorMLPRegressor(max_iter=1, random_state=0)
    with pytest.warns(ConvergenceWarning, match="disagree.*1 stage"):
        model.fit(X, np.sin(12 * X[:, 0] * X[:, 1]))  # Without noise, a chain is slow to settle.
    assert model.diagnostics_["r_hat"] > 1.25


@pytest.mark.simulation
@pytest.mark.parametrize(("n_rows", "n_repeats"), [(200, 4), (1000, 2)])
def test_intervals_cover_the_true_probabilities(n_rows, n_repeats):
    """One fit's errors are much alike on all rows, so the coverage is a mean over several."""
    logits = [
        lambda a, b, c, d: 1.5 * np.sin(2 * a) + b * c + d,
        lambda a, b, c, d: 1.5 * a - b + c / 2,
        lambda a, b, c, d: 1.6 * np.sign(a) + abs(b) - 0.8,
    ]
    rng, covered = np.random.default_rng(0), []
    for logit in logits * n_repeats:
        X = rng.normal(size=(n_rows + 500, 5))
        truth = expit(logit(*X.T[:4]))
        model = fit(X[:n_rows], rng.random(n_rows) < truth[:n_rows])
        low, high = model.predict_interval(X[n_rows:])[:, 1].T
        covered.append(np.mean((low <= truth[n_rows:]) & (truth[n_rows:] <= high)))
    error = 2 * sem(covered)
    assert error < 0.05
    assert 0.85 - error < np.mean(covered) < 0.95 + error


@pytest.mark.simulation
def test_many_rows_over_few_values_give_each_value_its_own_rate():
    rng = np.random.default_rng(0)
    rates, x = rng.uniform(0.05, 0.95, 20), rng.integers(20, size=100_000)
    model = fit(x[:, None].astype(float), rng.random(len(x)) < rates[x])
    found = model.predict_proba(np.arange(20.0)[:, None])[:, 1]
    np.testing.assert_allclose(found, rates, atol=0.03)


@pytest.mark.simulation
def test_many_classes_with_a_linear_truth_cost_little_more_than_under_the_true_model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 10))
    truth = softmax(X @ rng.normal(size=(10, 136)), axis=1)
    y = (truth.cumsum(1) < rng.random((2000, 1))).sum(1)[:1000]
    truth = truth[1000:, np.unique(y)]
    truth /= truth.sum(1, keepdims=True)

    def excess(model):
        return (truth * np.log(truth / model.predict_proba(X[1000:]))).sum(1).mean()

    linear = LogisticRegression(max_iter=500).fit(X[:1000], y)
    assert excess(fit(X[:1000], y)) < 1.2 * excess(linear)


def test_a_small_difference_of_two_columns_is_found():
    rng = np.random.default_rng(0)
    common, difference = rng.normal(size=(2, 700))
    X, y = np.c_[common, common + difference / 50], rng.random(700) < expit(4 * difference)
    assert log_loss(y[200:], fit(X[:200], y[:200]).predict_proba(X[200:])) < 0.36


def test_the_bulk_of_a_heavy_tailed_column_is_resolved():
    rng = np.random.default_rng(0)
    z = rng.normal(size=(800, 60))  # Too many columns to get ramps.
    y = rng.random(800) < expit(4 * (z[:, 0] + 0.7))
    X = np.exp(4 * z)
    assert log_loss(y[300:], fit(X[:300], y[:300]).predict_proba(X[300:])) < 0.33


def test_the_last_draw_is_the_code_times_its_scales():
    X, y = xor(0)
    model = fit(X[:60, :2], y[:60], n_bisections=3, n_draws=30)
    layers = zip(model.coef_draws_, model.intercept_draws_, strict=True)
    last = np.concatenate([part[-1].T.ravel() for layer in layers for part in layer])
    coded = model.codebook_["values"][model.code_] * model.code_scales_
    np.testing.assert_allclose(last, coded, rtol=1e-5)
    assert len(model.coef_draws_[0]) == 30


def test_weights_too_small_for_float32_do_not_stop_the_batches():
    X, y = blobs(600)
    assert_probabilities(fit_proba(discretized(), X, y, sample_weight=0.8 ** np.arange(600)))
