"""`partial_fit` and `warm_start` of the Lie-group rule; the tests of quality run the defaults."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.metrics import log_loss

from skbayesdisc import LieGroupBayesClassifier, LieGroupBayesRegressor, load, save
from skbayesdisc._inference.lie import GROUPS
from tests.common import assert_probabilities, blobs, frame, lie

every_group = pytest.mark.parametrize("group", GROUPS)


def default(**params):
    return LieGroupBayesClassifier(random_state=0, **params)


def loss(model, X, y):
    return log_loss(y, model.predict_proba(X))


def in_chunks(model, X, y, n_chunks):
    for rows in np.array_split(np.arange(len(y)), n_chunks):
        model.partial_fit(X[rows], y[rows], classes=np.unique(y))
    return model


@pytest.mark.simulation
def test_ten_chunks_end_near_one_fit():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    train, test = order[:1000], order[1000:]
    whole = loss(default().fit(X[train], y[train]), X[test], y[test])
    chunked = loss(in_chunks(default(), X[train], y[train], 10), X[test], y[test])
    assert chunked < whole + 0.02 * np.log(10)


def test_chunks_of_no_weight_leave_the_predictions():
    X, y = blobs(1000, n_classes=2, distance=1)
    model = default(prior_scale=3, temperature=1, n_draws=256).fit(X, y)
    before = model.predict_proba(X)
    for row in range(20):
        model.partial_fit(X[[row]], y[[row]], sample_weight=[1e-6])
    assert abs(model.predict_proba(X) - before).mean() < 0.015


@pytest.mark.simulation
def test_a_long_stream_of_small_chunks_goes_on_learning():
    X, y = make_classification(2700, 6, n_informative=4, n_classes=3, random_state=0)
    model = default().partial_fit(X[:100], y[:100])
    first, whole = (loss(m, X[700:], y[700:]) for m in (model, default().fit(X[:700], y[:700])))
    in_chunks(model, X[100:700], y[100:700], 40)
    assert loss(model, X[700:], y[700:]) < whole + (first - whole) / 3


@pytest.mark.simulation
def test_the_regressors_chunks_end_near_one_fit():
    X, y = make_friedman1(1500, noise=1, random_state=0)
    whole, chunked = (LieGroupBayesRegressor(random_state=0) for _ in range(2))
    whole.fit(X[:500], y[:500])
    for rows in np.split(np.arange(500), 5):
        chunked.partial_fit(X[rows], y[rows])
    assert chunked.score(X[500:], y[500:]) > whole.score(X[500:], y[500:]) - 0.05
    low, high = chunked.predict_interval(X[500:]).T
    assert 0.83 < np.mean((low <= y[500:]) & (y[500:] <= high)) < 0.97


@pytest.mark.parametrize(
    ("group", "n_classes", "n_chunks"), [("affine", 5, 0), *((group, 2, 2) for group in GROUPS)]
)
@pytest.mark.simulation
def test_shuffled_labels_are_not_learned(group, n_classes, n_chunks):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1200, 20)), rng.integers(n_classes, size=1200)
    model, rows = default(group=group), (X[:200], y[:200])
    in_chunks(model, *rows, n_chunks) if n_chunks else model.fit(*rows)
    assert loss(model, X[200:], y[200:]) < 1.03 * np.log(n_classes)


@pytest.mark.parametrize("group", ["affine", "natural"])
def test_chunks_accumulate_the_certainty_of_one_fit(group):
    X, y = blobs(1000, n_classes=2, distance=0.5)
    model = default(group=group, hidden_layer_sizes=(), temperature=1, prior_scale=2)
    model.set_params(n_mc_samples=8, n_draws=1000, preprocessing=None)
    whole, chunked = clone(model).fit(X, y), in_chunks(model, X, y, 5)
    [a], [b] = whole.coef_draws_, chunked.coef_draws_
    assert_allclose(b.std(0), a.std(0), rtol=0.2)
    assert_allclose(np.diff(b.mean(0)), np.diff(a.mean(0)), atol=a.std(0).mean())


def late_column(rng, n_rows, values):
    """The column's last value makes the label likely, and its others unlikely."""
    X = pd.DataFrame({"x": rng.normal(size=n_rows), "late": rng.choice(values, n_rows)})
    return X, rng.random(n_rows) < expit(X["x"] + np.where(X["late"].isin([1, "c"]), 3, -3))


@pytest.mark.parametrize("method", ["partial_fit", "fit"])
@pytest.mark.parametrize("values", [[0, 1], ["a", "b", "c"]])
@pytest.mark.simulation
def test_a_flag_or_level_that_first_shows_later_is_learned(method, values):
    rng, model = np.random.default_rng(0), default(warm_start=True)
    getattr(model, method)(*late_column(rng, 200, values[:-1]))
    getattr(model, method)(*late_column(rng, 200, values))
    assert loss(model, *late_column(rng, 2000, values)) < 0.28


@every_group
def test_every_group_takes_in_a_new_input(group):
    rng = np.random.default_rng(0)
    model = lie(group=group).partial_fit(*late_column(rng, 100, [0]))
    model.partial_fit(*late_column(rng, 150, [0, 1]))
    assert loss(model, *late_column(rng, 500, [0, 1])) < 0.4


@every_group
def test_a_network_that_widens_keeps_what_it_knew(group):
    X, y = blobs(15_001, distance=3)
    model = default(group=group, max_iter=3, prior_scale=3).partial_fit(X[:1000], y[:1000])
    model.partial_fit(X[1000:-1], y[1000:-1])
    before = loss(model, X[:500], y[:500])
    model.partial_fit(X[-1:], y[-1:])
    assert model.intercept_draws_[0].shape[1] == 128
    assert loss(model, X[:500], y[:500]) < before + 0.02


@pytest.mark.parametrize("activation", ["relu", "hard_mixed"])
def test_units_keep_their_functions_when_a_layer_widens(activation):
    X, y = blobs()
    model = lie(activation=activation, prior_scale=3, temperature=1e-4, noise_scale=1e-3)
    before = model.fit(X, y).predict_proba(X)
    model.set_params(hidden_layer_sizes="auto", max_iter=1, learning_rate=1e-9).partial_fit(X, y)
    assert model.intercept_draws_[0].shape[1] == 64
    assert abs(model.predict_proba(X) - before).mean() < 0.01


@pytest.mark.simulation
def test_a_chunk_of_one_class_and_one_new_level_barely_moves_other_rows():
    def rows(n_rows, sites):
        X = pd.DataFrame({"x": rng.normal(size=n_rows), "site": rng.choice(sites, n_rows)})
        return X, rng.random(n_rows) < expit(2 * X["x"])

    rng = np.random.default_rng(0)
    model, others = default().partial_fit(*rows(300, list("abc"))), rows(2000, list("abc"))
    before = loss(model, *others)
    model.partial_fit(rows(150, ["new"])[0], np.ones(150, bool))
    assert loss(model, *others) < before + 0.03


@pytest.mark.simulation
def test_chunks_sorted_by_class_beat_guessing():
    X, y = blobs(1600, n_classes=4, n_columns=5, distance=1)
    order = np.argsort(y[:600], kind="stable")
    assert loss(in_chunks(default(), X[order], y[order], 8), X[600:], y[600:]) < 0.6 * np.log(4)


@every_group
def test_a_small_contrary_chunk_does_not_undo_a_large_one(group):
    X, y = blobs(600, n_classes=2, distance=8)
    model = lie(group=group).partial_fit(X, y).partial_fit(X[:6], 1 - y[:6])
    together = lie(group=group).fit(np.r_[X, X[:6]], np.r_[y, 1 - y[:6]])
    assert loss(model, X, y) < 2 * loss(together, X, y)


@pytest.mark.simulation
def test_a_warm_start_from_few_rows_is_as_good_as_a_cold_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2400, 5))
    truth = expit(1.5 * np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3])
    y, new = rng.random(len(X)) < truth, slice(1500, None)
    warm = default(warm_start=True).fit(X[:50], y[:50]).fit(X[:1500], y[:1500])
    assert loss(warm, X[new], y[new]) < 1.02 * loss(
        default().fit(X[:1500], y[:1500]), X[new], y[new]
    )
    low, high = warm.predict_interval(X[new])[:, 1].T
    assert np.mean((low <= truth[new]) & (truth[new] <= high)) > 0.8


def test_memory_does_not_grow_and_a_later_chunk_takes_no_more_epochs():
    X, y = blobs(3000)
    model, sizes, epochs = lie(max_iter="auto"), [], []
    for rows in np.split(np.arange(3000), 10):
        model.partial_fit(X[rows], y[rows])
        sizes.append(len(pickle.dumps(model)))
        epochs.append(model.n_iter_)
    assert sizes[-1] < 1.02 * sizes[2]
    assert epochs == sorted(epochs, reverse=True)


def test_a_stream_depends_neither_on_a_chunks_order_nor_on_being_saved(tmp_path):
    X, y = frame(90)
    model = lie().partial_fit(X[:60], y[:60])
    save(model, tmp_path / "model")
    other = load(tmp_path / "model").partial_fit(X[:59:-1], y[:59:-1])
    assert_array_equal(model.partial_fit(X[60:], y[60:]).predict_proba(X), other.predict_proba(X))


def test_later_chunks_may_be_single_rows_or_lie_outside_the_first():
    X, y = frame()
    model = lie().partial_fit(X, y).partial_fit(X[:1], y[:1])
    model.partial_fit(X.assign(size=X["size"] + 5, colour="pink"), y)
    assert_probabilities(model.predict_proba(X))
