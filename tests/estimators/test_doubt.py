"""At default settings: class weights, copied rows, and values that training never saw."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from scipy.stats import entropy
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, recall_score, roc_auc_score

from skbayesdisc import DiscretizedPosteriorMLPClassifier, LieGroupBayesClassifier
from tests.common import assert_probabilities, blobs, each_single_estimator, frame, lie

pytestmark = pytest.mark.simulation
each_default = pytest.mark.parametrize(
    "kind", [DiscretizedPosteriorMLPClassifier, LieGroupBayesClassifier]
)


def logistic(n_rows, n_columns, seed, slope=3, intercept=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    return X, rng.random(n_rows) < expit(slope * X[:, 0] + intercept)


@each_default
def test_balanced_classes_are_not_memorised(kind):
    train, (X, y) = logistic(400, 10, 0, 1.4, -3), logistic(4000, 10, 1, 1.4, -3)
    plain = kind(random_state=0).fit(*train)
    balanced = kind(class_weight="balanced", random_state=0).fit(*train)
    auc = [roc_auc_score(y, model.predict_proba(X)[:, 1]) for model in (plain, balanced)]
    peer = LogisticRegression(class_weight="balanced").fit(*train)
    assert auc[1] > auc[0] - 0.005
    assert recall_score(y, balanced.predict(X)) > recall_score(y, peer.predict(X)) - 0.07


@each_single_estimator
@pytest.mark.parametrize("weights", [[30, 1, 0.1], [1, 0, 2]])
def test_class_weights_act_on_the_mean_and_the_draws_agree_with_it(make, weights):
    X, y = blobs(distance=1)
    rows = np.r_[X, 100 * X]  # Far out, the draws are sure and disagree.
    expected = weights * make().fit(X, y).predict_proba(rows)
    model = make(class_weight=dict(enumerate(weights))).fit(X, y)
    proba, draws = model.predict_proba(rows), model.sample_proba(rows)
    assert_allclose(proba, expected / expected.sum(1, keepdims=True), atol=1e-12)
    assert_probabilities(draws)
    assert_allclose(draws.mean(0), proba, atol=1e-12)
    aleatoric = model.predict_uncertainty(rows).aleatoric
    assert_allclose(aleatoric, entropy(draws, axis=-1).mean(0), atol=1e-9)


@each_single_estimator
def test_class_weights_keep_the_spread_of_the_draws_log_odds(make):
    X, y = logistic(200, 2, 0, 1, -2)
    plain, weighted = (
        logit(make(class_weight=weights).fit(X, y).sample_proba(X)[..., 1]).std(0)
        for weights in (None, "balanced")
    )
    assert_allclose(weighted, plain, rtol=0.02)


@each_default
@pytest.mark.parametrize("n_columns", [1, 6])
@pytest.mark.parametrize("copies", [np.full(100, 3), 1 + np.arange(100) % 5], ids=["3", "1 to 5"])
def test_copied_rows_score_as_the_rows_once(kind, n_columns, copies):
    (X, y), test = logistic(100, n_columns, 0, slope=1), logistic(3000, n_columns, 1, slope=1)
    once, copied = (
        log_loss(test[1], kind(random_state=0).fit(X[rows], y[rows]).predict_proba(test[0]))
        for rows in (np.arange(100), np.arange(100).repeat(copies))
    )
    assert copied < once + 0.05


@each_default
def test_true_repeats_still_count(kind):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(40, 1))

    def width(n_repeats):
        rows = x.repeat(n_repeats, axis=0)
        model = kind(random_state=0).fit(rows, rng.random(len(rows)) < expit(rows[:, 0]))
        return np.diff(model.predict_interval(x)).mean()

    assert width(50) < width(1) / 2


@each_default
def test_a_small_table_of_counts_is_learned_with_confidence(kind):
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    model = kind(random_state=0).fit(X.repeat(50, axis=0), np.repeat([0, 1, 1, 0], 50))
    assert model.predict_proba(X)[range(4), [0, 1, 1, 0]].min() > 0.95


@each_default
def test_an_outlier_matters_only_in_a_column_that_does(kind):
    X, y = load_wine(return_X_y=True)
    X = np.c_[X, np.random.default_rng(0).normal(size=len(X))]
    model, X, y = kind(random_state=0).fit(X[::2], y[::2]), X[1::2], y[1::2]
    useless, useful = X.copy(), X.copy()
    useless[:, -1], useful[:, 12] = 20, 20 * X[:, 12].max()
    assert log_loss(y, model.predict_proba(useless)) < log_loss(y, model.predict_proba(X)) + 0.06
    doubt = [model.predict_uncertainty(rows).epistemic.mean() for rows in (X, useful)]
    assert doubt[1] > 3 * doubt[0]


@each_default
@pytest.mark.filterwarnings("ignore:.*site")
def test_intervals_cover_rows_from_new_sites(kind):
    covered = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        effects = 2.5 * rng.normal(size=60)
        sites = np.r_[rng.integers(10, size=500), rng.integers(10, 60, 1000)]
        X = pd.DataFrame({"x": rng.normal(size=1500), "site": [f"s{i}" for i in sites]})
        truth = expit(X["x"].to_numpy() + effects[sites])
        model = kind(random_state=0).fit(X[:500], rng.random(500) < truth[:500])
        low, high = model.predict_interval(X[500:])[:, 1].T
        covered.append(np.mean((low <= truth[500:]) & (truth[500:] <= high)))
    assert np.mean(covered) > 0.75


@each_default
@pytest.mark.filterwarnings("ignore:.*Column")
def test_blank_and_unknown_rows_look_less_certain_than_real_ones(kind):
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(800, 5)), rng.integers(4, size=(800, 8))
    logits = 0.5 * numbers[:, 0] + rng.normal(0, 0.5, (8, 4))[range(8), codes].sum(axis=1)
    X = pd.DataFrame(np.array(list("abcd"))[codes]).add_prefix("c")
    X = X.join(pd.DataFrame(numbers).add_prefix("n"))
    model = kind(random_state=0).fit(X[:500], (rng.random(800) < expit(logits - 1))[:500])
    real = X[500:]
    for odd in real.where(real != real), real.assign(**{f"c{i}": "new" for i in range(8)}):
        doubt = [model.predict_uncertainty(rows).epistemic for rows in (real, odd)]
        assert roc_auc_score(np.repeat([0, 1], 300), np.concatenate(doubt)) > 0.8


def test_a_new_level_raises_the_same_doubt_in_any_company():
    X, y = frame()
    X.loc[0, "colour"] = "seen once"
    model = lie().fit(X, y)
    rows = pd.DataFrame({"size": [0, None], "colour": ["new", "red"]})
    assert_allclose(model.sample_proba(rows[:1]), model.sample_proba(rows)[:, :1])


def test_a_streams_gaps_stand_for_all_its_rows():
    model = LieGroupBayesClassifier(random_state=0).partial_fit(*logistic(200, 1, 0))
    low, high = model.partial_fit([[2.0]], [True]).predict_interval([[np.nan]])[0, 1]
    assert low < 0.2
    assert high > 0.8
