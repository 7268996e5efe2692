"""What comes out, whatever the labels and weights."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_moons
from sklearn.metrics import log_loss, roc_auc_score

from skbayesdisc import DiscretizedPosteriorMLPClassifier, PosteriorEnsembleClassifier
from tests.common import assert_probabilities, blobs, each_estimator, fit_proba, frame


@each_estimator
def test_ten_classes_of_float32_rows(make):
    X, y = blobs(100, n_classes=10)
    proba = fit_proba(make(), X.astype(np.float32), y)
    assert_probabilities(proba)
    assert log_loss(y, proba) < np.log(10)


@each_estimator
def test_distant_classes_are_never_impossible(make):
    X, y = blobs(distance=1000)
    model = make().fit(X, y)
    assert np.isfinite(model.predict_log_proba(np.vstack([X, 1e6 * X]))).all()


@each_estimator
def test_a_row_does_not_depend_on_its_company(make):
    X, y = blobs(30)
    model = make().fit(X, y)
    X[7] = 1e9
    together, order = model.predict_proba(X), np.random.default_rng(0).permutation(30)
    assert_allclose([model.predict_proba([row])[0] for row in X], together, atol=1e-7)
    assert_allclose(model.predict_proba(X[order]), together[order], atol=1e-7)
    assert_array_equal(model.predict_proba(X), together)


@each_estimator
def test_draws_and_uncertainty_agree_with_the_probabilities(make):
    X, y = frame()
    model = make().fit(X, y)
    proba, uncertainty = model.predict_proba(X), model.predict_uncertainty(X)
    assert_allclose(model.sample_proba(X).mean(axis=0), proba)
    assert_allclose(uncertainty.total, -(proba * np.log(proba)).sum(axis=1))
    assert (uncertainty.epistemic > 0).all()


@pytest.mark.parametrize("kind", [DiscretizedPosteriorMLPClassifier, PosteriorEnsembleClassifier])
def test_epistemic_uncertainty_marks_distant_rows(kind):
    model = kind(random_state=0).fit(*make_moons(200, noise=0.1, random_state=0))
    fresh, _ = make_moons(200, noise=0.1, random_state=1)
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    ring = 10 * np.column_stack([np.cos(angles), np.sin(angles)])
    epistemic = model.predict_uncertainty(np.vstack([fresh, ring])).epistemic
    assert roc_auc_score(np.repeat([0, 1], 200), epistemic) > 0.9


@each_estimator
@pytest.mark.parametrize(
    "classes",
    [
        np.array(["ant", "bee", "cow"]),
        np.array(["ant", "bee", "cow"], object),
        np.array([False, True]),
        np.array([-1, 7, 100]),
        np.array([0, 1, 2], np.int32),
        np.array([3, 200, 255], np.uint8),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_act_as_their_ranks_and_come_back(make, classes):
    X, y = blobs(n_classes=len(classes))
    expected, model = fit_proba(make(), X, y), make().fit(X, classes[y])
    assert_array_equal(model.predict_proba(X), expected)
    assert_array_equal(model.predict(X), classes[expected.argmax(axis=1)], strict=True)


@each_estimator
@pytest.mark.parametrize(
    ("series", "classes"),
    [
        (lambda y: pd.Series(y, dtype="Int64"), [3, 5]),
        (lambda y: pd.Series(y, dtype="boolean"), [False, True]),
        (lambda y: pd.Series(y, dtype="category"), ["a", "b"]),
        (pl.Series, ["a", "b"]),
    ],
)
def test_labels_in_a_series_keep_their_type(make, series, classes):
    X, y = blobs(n_classes=2)
    model = make().fit(X, series([classes[label] for label in y]))
    assert repr(model.classes_.tolist()) == repr(classes)


@each_estimator
def test_a_class_of_one_row_has_its_column(make):
    X, y = blobs(90, distance=4)
    rows = (y != 1) | (np.arange(90) == 1)
    proba = fit_proba(make(), X[rows], y[rows])
    assert_probabilities(proba)
    assert proba.shape == (61, 3)
    assert np.mean(proba.argmax(axis=1) == y[rows]) > 0.9


@each_estimator
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 1, np.nan, 1], "missing label"),
        (["a", "b", None, "b"], "missing label"),
        (["a", "b", np.nan, "b"], "missing label"),
        (pd.Series(["a", "b", pd.NA, "b"], dtype="string"), "missing label"),
        (pd.Series([0, 1, pd.NA, 1], dtype="Int64"), "missing label"),
        (pl.Series(["a", "b", None, "b"]), "missing label"),
        ([0.1, 0.7, 0.3, 1.0], "continuous"),
        (["a", 1, "a", 1], "mixes text"),
        ([1, 1, 1, 1], "one class"),
        ([0, 1, 0], "inconsistent numbers"),
    ],
)
def test_bad_labels_are_refused(make, y, message):
    with pytest.raises(ValueError, match=message):
        make().fit(blobs(4)[0], y)


@each_estimator
@pytest.mark.filterwarnings("ignore:Column .id. is ignored")
def test_weights_count_as_repeats_in_a_raw_table(make):
    X, y = frame()
    X["id"] = [f"row {i}" for i in range(60)]
    X.loc[:2, "colour"] = ["absent", "once", "twice"]
    X.loc[0, "size"] = np.inf
    counts = np.arange(60) % 3
    rows = np.random.default_rng(0).permutation(np.arange(60).repeat(counts))
    weighted, repeated = make().fit(X, y, counts), make().fit(X.iloc[rows], y[rows])
    assert_array_equal(weighted.predict_proba(X[1:]), repeated.predict_proba(X[1:]))


@each_estimator
@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0}])
def test_class_weight_favours_a_rare_class(make, class_weight):
    X, y = blobs(120, n_classes=6, distance=0.2)
    y = np.minimum(y, 1)
    assert fit_proba(make(), X, y)[:, 0].mean() < 0.3
    assert 0.35 < fit_proba(make(class_weight=class_weight), X, y)[:, 0].mean() < 0.65


@each_estimator
def test_a_class_of_weight_zero_keeps_its_column_but_is_never_predicted(make):
    X, y = blobs()
    proba = fit_proba(make(class_weight={1: 0}), X, y)
    assert proba.shape == (60, 3)
    assert proba[:, 1].max() < 1e-12


@each_estimator
@pytest.mark.parametrize(
    ("class_weight", "weight", "message"),
    [
        (None, -1.0, "must not be negative; got -1"),
        (None, np.nan, "sample_weight contains NaN"),
        (None, 0.0, "sample_weight is zero"),
        (None, 1e300, "total weight"),
        ({0: 0, 1: 0, 2: 0}, 1.0, "class_weight is zero"),
        ({"0": 2}, 1.0, r"class_weight lists \['0'\]"),
    ],
)
def test_bad_weights_are_refused(make, class_weight, weight, message):
    with pytest.raises(ValueError, match=message):
        make(class_weight=class_weight).fit(*blobs(), np.full(60, weight))


@each_estimator
@pytest.mark.parametrize(
    ("weight", "message"), [(1 / 20, "count as 1 .* almost nothing"), (812.5, "overconfident")]
)
def test_weights_that_cannot_be_counts_warn(make, weight, message):
    with pytest.warns(UserWarning, match=message):
        make().fit(*blobs(20), np.full(20, weight))
