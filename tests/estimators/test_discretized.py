import math

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_classification, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss

from skbayesdisc import DiscretizedPosteriorMLPClassifier

X_MOONS, Y_MOONS = make_moons(700, noise=0.25, random_state=0)
TRAIN, TEST = (X_MOONS[:200], Y_MOONS[:200]), (X_MOONS[200:], Y_MOONS[200:])


def default(**parameters):
    return DiscretizedPosteriorMLPClassifier(random_state=0, **parameters)


def gaussian(**parameters):
    """The report's method, whose own parameters some tests are about."""
    return default(**{"integration": "sigma_points"} | parameters)


both_methods = pytest.mark.parametrize("make", [default, gaussian])


def held_out_loss(model, X=TEST[0], y=TEST[1]):
    return log_loss(y, model.predict_proba(X))


@pytest.mark.parametrize(
    "parameters",
    [
        {"integration": "sample"},
        {"integration": "sample", "init": "mode"},
        {"approximation": "weak_gradient"},
        {"approximation": "mean_map"},
        {"approximation": "power_iteration"},
        {"batch_size": 1, "max_iter": 2, "tol": 0, "rank": 8},
        {"hidden_layer_sizes": (12, 8), "activation": "tanh"},
        {"n_bisections": 2, "integration": "code"},
        {"n_bisections": 7, "integration": "code"},
        {"rank": 1, "n_history": 0},
        {"rank": 1000, "n_history": 1000, "hidden_layer_sizes": 8},
    ],
    ids=str,
)
def test_every_variant_learns_two_moons(parameters):
    assert held_out_loss(gaussian(**parameters).fit(*TRAIN)) < 0.25  # A line scores 0.33.


@pytest.mark.parametrize(
    ("integration", "n_networks"), [("sample", 12), ("sigma_points", 11), ("mean", 1), ("code", 1)]
)
def test_integration_chooses_the_networks(integration, n_networks):
    model = gaussian(integration=integration, rank=5, n_draws=12).fit(*TRAIN)
    assert len(model.sample_proba(TEST[0])) == n_networks
    expected = (
        {"r_hat", "ess", "standard_error", "n_chains", "n_steps"}
        if integration == "sample"
        else set()
    )
    assert set(model.diagnostics_) == expected
    assert -150 < model.log_evidence_ < -log_loss(TRAIN[1], model.predict_proba(TRAIN[0])) * 200


def test_the_coded_network_is_discrete_and_nearly_as_good_as_the_mean():
    model = gaussian(integration="code", prior_scale=2.0).fit(*TRAIN)
    values, last = model.codebook_["values"][model.code_], model.coef_draws_[-1][0].T.ravel()
    coded = values[-2 - len(last) : -2]
    np.testing.assert_allclose(last, coded * (last @ coded) / (coded @ coded), rtol=1e-5)
    nats = model.codebook_["lengths"][model.code_].sum()
    assert model.description_length_ == pytest.approx(nats / math.log(2), rel=1e-12)
    mean = gaussian(integration="mean", prior_scale=2.0).fit(*TRAIN)
    assert held_out_loss(model) < 1.1 * held_out_loss(mean)


@both_methods
def test_the_evidence_prefers_true_labels_to_shuffled_ones(make):
    shuffled = np.random.default_rng(0).permutation(TRAIN[1])
    true, noise = (make().fit(TRAIN[0], y).log_evidence_ for y in (TRAIN[1], shuffled))
    assert true > noise + 30
    assert noise == pytest.approx(200 * math.log(1 / 2), abs=15)


@pytest.mark.parametrize("n_columns", [5, 300])
def test_random_labels_are_not_learned(n_columns):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1200, n_columns)), rng.integers(2, size=1200)
    model = default().fit(X[:200], y[:200])
    assert held_out_loss(model, X[200:], y[200:]) < 1.03 * math.log(2)


@both_methods
def test_informative_columns_lead_the_importances(make):
    X, y = make_classification(
        300, 20, n_informative=3, n_redundant=0, shuffle=False, random_state=0
    )
    importances = make().fit(X, y).feature_importances_
    assert set(importances.argsort()[-3:]) == {0, 1, 2}
    assert importances.sum() == pytest.approx(1)


def test_a_constant_column_has_no_importance_without_preprocessing():
    X = np.column_stack([TRAIN[0], np.zeros(200), np.full(200, 0.7)])
    importances = default(preprocessing=None).fit(X, TRAIN[1]).feature_importances_
    assert importances[2:].tolist() == [0, 0]
    assert importances.sum() == pytest.approx(1)


def test_importances_are_zero_when_no_input_varies():
    model = default(preprocessing=None).fit(np.ones((10, 1)), [0, 1] * 5)
    assert model.feature_importances_.tolist() == [0]


def test_tol_stops_a_long_run_and_zero_does_not():
    assert gaussian(max_iter=1000).fit(*TRAIN).n_iter_ < 20
    model = gaussian(max_iter=21, tol=0, rank=4).fit(*TRAIN)
    assert model.n_iter_ == len(model.loss_curve_) == 21


@pytest.mark.filterwarnings("ignore:.*needs values of about 1")
def test_a_run_cut_short_warns():
    X, y = load_wine(return_X_y=True)  # Unscaled, so the start is far from a mode.
    with pytest.warns(ConvergenceWarning, match="max_iter=4"):
        gaussian(preprocessing=None, max_iter=4, tol=1e-4).fit(X, y)


@both_methods
def test_progress_is_shown_only_when_verbose(make, capsys):
    make(n_draws=8).fit(*TRAIN)
    assert capsys.readouterr().err == ""
    make(n_draws=8, verbose=1).fit(*TRAIN)
    assert "%" in capsys.readouterr().err


def test_warm_start_goes_on_where_it_stopped():
    """With all rows in one block, an epoch depends on nothing but the state."""
    parameters = {"batch_size": 200, "tol": 0, "rank": 6}
    whole = gaussian(max_iter=4, **parameters).fit(*TRAIN)
    halves = gaussian(max_iter=2, warm_start=True, **parameters).fit(*TRAIN).fit(*TRAIN)
    assert halves.loss_curve_ == pytest.approx(whole.loss_curve_, rel=1e-3)
    np.testing.assert_allclose(
        halves.predict_proba(TEST[0]), whole.predict_proba(TEST[0]), atol=0.01
    )


@both_methods
def test_warm_start_follows_new_rows(make):
    model = make(warm_start=True).fit(TRAIN[0], 1 - TRAIN[1])
    assert held_out_loss(model.fit(*TRAIN)) < 0.25


@pytest.mark.parametrize(
    "change",
    [{"rank": 30}, {"rank": 3}, {"n_history": 0}, {"n_bisections": 2}, {"prior_scale": 2.0}],
    ids=str,
)
def test_warm_start_follows_new_parameters(change):
    model = gaussian(rank=8, warm_start=True).fit(*TRAIN).set_params(**change).fit(*TRAIN)
    assert len(model.sample_proba(TEST[0])) == 2 * model.rank + 1
    assert held_out_loss(model) < 0.25


def test_a_warm_start_may_change_the_method_and_the_number_of_chains():
    model = default(n_draws=32, warm_start=True).fit(*TRAIN)
    for change in {"n_chains": 3}, {"integration": "mean"}, {"integration": "sample"}:
        assert held_out_loss(model.set_params(**change).fit(*TRAIN)) < 0.25
