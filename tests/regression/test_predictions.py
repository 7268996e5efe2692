"""What the regressors' methods promise, whatever the quality of the fit."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import sem
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbayesdisc import load, save
from skbayesdisc.metrics import crps, interval_coverage
from tests.common import (
    discretized_regressor,
    each_regressor,
    ensemble_regressor,
    frame,
    lie_regressor,
)
from tests.regression.labels import KINDS, simulate

LEVELS = (np.arange(400) + 0.5) / 400


@pytest.mark.parametrize("kind", KINDS)
def test_the_methods_describe_one_distribution(kind):
    X, y = simulate(kind, 120)
    model, X = lie_regressor().fit(X, y), X[:5]
    quantiles, samples = model.predict_quantiles(X, LEVELS), model.sample_y(X, 40_000, 0)
    assert (np.diff(quantiles) >= 0).all()
    assert (model.predict_cdf(X, quantiles) > LEVELS - 0.005).all()
    assert (model.predict_cdf(X, quantiles - 1e-6) < LEVELS + 0.005).all()
    median = quantiles[:, 200]
    assert_allclose((samples <= median[:, None]).mean(1), model.predict_cdf(X, median), atol=0.01)
    mean, std = model.predict(X, return_std=True)
    assert_allclose(mean, model.predict(X))
    assert (abs(samples.mean(axis=1) - mean) < 0.03 * std).all()
    squares = (samples - mean[:, None]) ** 2  # Under a long tail their mean is itself noisy.
    assert (abs(squares.mean(axis=1) - std**2) < 0.1 * std**2 + 3 * sem(squares, axis=1)).all()
    total, aleatoric, epistemic = model.predict_uncertainty(X)
    assert_allclose([total, aleatoric + epistemic], [std**2] * 2)
    assert_array_equal(model.predict_interval(X, 0.5), model.predict_quantiles(X, [0.25, 0.75]))


@pytest.mark.parametrize(
    ("kind", "possible"),
    [
        ("count", lambda q: (q >= 0) & (q % 1 == 0)),
        ("share", lambda q: (q >= 0) & (q <= 1)),
        ("capped", lambda q: q <= 100),
        ("mostly zero", lambda q: q >= 0),
        ("ordinal", lambda q: np.isin(q, [1, 2, 5, 10])),
        ("two values", lambda q: np.isin(q, [0, 2.5])),
    ],
)
@each_regressor
def test_only_possible_labels_are_predicted_even_far_out(make, kind, possible):
    X, y = simulate(kind, 120)
    model, X = make().fit(X, y), np.vstack([X, 20 * X])
    assert possible(model.predict_quantiles(X, [1e-9, 0.1, 0.5, 0.999])).all()
    assert possible(model.sample_y(X, 3, 0)).all()


@each_regressor
@pytest.mark.parametrize("constant", [0, -3.7, 1e20])
def test_a_constant_label_is_predicted(make, constant):
    X, _ = frame()
    model = make().fit(X, np.full(60, constant))
    assert_array_equal(model.predict(X, return_std=True), [[constant] * 60, [0] * 60])
    assert_array_equal(model.predict_interval(X), constant)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, -1e6), (1e100, 0)])
def test_the_labels_units_do_not_matter(scale, offset):
    X, y = simulate("normal", 100)
    expected = lie_regressor().fit(X, y).predict_interval(X)
    found = lie_regressor().fit(X, scale * y + offset).predict_interval(X)
    assert_allclose((found - offset) / scale, expected, atol=0.05)


@each_regressor
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([1, 2, np.nan, 4], "contains NaN"),
        ([1, 2, None, 4], "contains NaN"),
        (pd.Series([1, 2, pd.NA, 4], dtype="Int64"), "contains NaN"),
        ([1, 2, np.inf, 4], "infinity"),
        ([1, 2, 1e200, 4], "must be within"),
        (["1", "2", "many", "4"], "holds text"),
        (pd.date_range("2020", periods=4), "dates"),
        ([1, 2, 3], "inconsistent numbers"),
        (np.ones((4, 2)), "1d array"),
    ],
)
def test_bad_labels_are_refused(make, y, message):
    with pytest.raises(ValueError, match=message):
        make().fit(simulate("normal", 4)[0], y)


def test_bad_requests_are_refused():
    X, y = simulate("normal", 30)
    model = lie_regressor().fit(X, y)
    for call, message in [
        (lambda: model.predict_quantiles(X, [5, 95]), "above 0 and below 1"),
        (lambda: model.predict_interval(X, 90), "between 0 and 1"),
        (lambda: model.predict_cdf(X, y[:7]), "each of the 30 rows"),
        (lambda: model.sample_y(X, 0), "n_samples"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize(
    "model",
    [discretized_regressor(integration=name) for name in ("sigma_points", "mean", "code")]
    + [lie_regressor(group=name) for name in ("additive", "multiplicative", "stiefel", "natural")],
    ids=lambda model: getattr(model, "group", None) or model.integration,
)
def test_every_integration_and_group_learns(model):
    X, y = simulate("normal", 600)
    assert model.fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.7


@each_regressor
def test_a_raw_table_is_saved_and_goes_on(make, tmp_path):
    X, classes = frame()
    y = np.exp(X["size"]) * classes
    model = make().set_params(warm_start=True).fit(X, y)
    save(model, tmp_path / "model.zip")
    loaded = load(tmp_path / "model.zip")
    assert b"torch" not in pickle.dumps(model)
    assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))
    more = {"n_estimators": 3} if hasattr(model, "estimators_") else {}
    first, second = (m.set_params(**more).fit(X, 2 * y).predict(X) for m in (model, loaded))
    assert_array_equal(first, second)


def test_a_stream_gives_up_bounds_that_later_labels_break():
    X, y = simulate("normal", 400)
    model = lie_regressor().partial_fit(X[:30], np.round(abs(y[:30])))
    low = model.partial_fit(X[30:], y[30:]).predict_quantiles(X, [0.1])
    assert low.min() < -1
    assert (low % 1).any()


def test_the_metrics_are_scorers():
    X, y = simulate("normal", 120)
    pipeline = make_pipeline(StandardScaler(), lie_regressor())
    scores = cross_validate(pipeline, X, y, cv=2, scoring={"c": crps, "i": interval_coverage})
    assert (scores["test_c"] > -0.45).all()
    assert (scores["test_i"] > 0.7).all()
    search = GridSearchCV(lie_regressor(), {"prior_scale": [1e-4, "auto"]}, scoring=crps, cv=2)
    assert search.fit(X, y).best_params_ == {"prior_scale": "auto"}
    assert crps(search, X, y) == search.score(X, y) < 0


def test_a_stream_refuses_labels_far_off_its_scale_unless_it_had_none():
    X, y = simulate("normal", 200)
    with pytest.raises(ValueError, match="Start afresh"):
        lie_regressor().partial_fit(X, y).partial_fit(X, y + 1000)
    model = lie_regressor().partial_fit(X[:2], [0.001, 0.002]).partial_fit(X, y)
    assert model.score(X, y) > 0.5


def test_a_grown_ensemble_is_its_members_mixture():
    X, y = simulate("mostly zero", 100)
    model = ensemble_regressor().set_params(warm_start=True).fit(X, y)
    model.set_params(n_estimators=3).fit(X, y)
    members = [member.predict_cdf(X, 0) for member in model.estimators_]
    assert_allclose(model.predict_cdf(X, 0), np.mean(members, axis=0))
