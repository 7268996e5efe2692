"""Extreme numbers, unusual arrays and sizes."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    LieGroupBayesClassifier,
    PosteriorEnsembleClassifier,
)
from tests.common import (
    assert_probabilities,
    blobs,
    discretized,
    each_estimator,
    fit_proba,
    frame,
    lie,
)


@pytest.mark.parametrize(
    "model",
    [
        DiscretizedPosteriorMLPClassifier(random_state=0),
        # Four of them, as the folds of one alone move it by 0.02 from seed to seed.
        PosteriorEnsembleClassifier(LieGroupBayesClassifier(), random_state=0),
        PosteriorEnsembleClassifier(n_estimators=2, random_state=0),
    ],
    ids=["discretized", "lie", "ensemble"],
)
def test_one_huge_cell_barely_moves_the_other_rows(model):
    X, y = blobs(90)
    clean = fit_proba(model, X, y)
    for huge in 1e30, 1e300:
        dirty = X.copy()
        dirty[0, 0] = huge
        assert_probabilities(model.predict_proba(dirty))
        proba = fit_proba(model, dirty, y)
        assert_probabilities(proba)
        assert abs(proba - clean)[1:].mean() < 0.03


@each_estimator
@pytest.mark.parametrize("preprocessing", ["auto", None])
def test_an_infinity_is_refused(make, preprocessing):
    X, y = blobs()
    X = pd.DataFrame(X, columns=["a", "b", "c"])
    model = make(preprocessing=preprocessing).fit(X, y)
    X.loc[5, "b"] = -np.inf
    with pytest.raises(ValueError, match="Column 'b' holds an infinity"):
        model.predict(X)
    with pytest.raises(ValueError, match="Column 1 holds an infinity"):
        model.fit(X.to_numpy(), y)


@each_estimator
@pytest.mark.parametrize("preprocessing", ["auto", None])
def test_memory_layout_and_dtype_do_not_matter(make, preprocessing, tmp_path):
    X, y = blobs(n_columns=6)
    X = (X > 0).astype(float)
    np.save(tmp_path / "X.npy", X)
    model = make(preprocessing=preprocessing)
    expected = fit_proba(model, X.copy(), y)
    for view in [
        X[::-1, ::-1].copy()[::-1, ::-1],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        np.asfortranarray(X),
        X.astype(np.float16),
        X.astype(bool),
    ]:
        assert_array_equal(fit_proba(model, view, y), expected)
        assert_array_equal(model.predict_proba(view[:1][::-1]), model.predict_proba(X[:1]))
        assert_array_equal(view, X)


@each_estimator
def test_a_frame_is_left_unchanged(make):
    X, y = frame()
    X["empty"] = np.nan
    before = X.copy()
    fit_proba(make(column_kinds={"empty": "ignored"}), X, y)
    pd.testing.assert_frame_equal(X, before)


@each_estimator
def test_sparse_rows_are_refused(make):
    X, y = blobs()
    with pytest.raises(TypeError, match=r"Sparse data was passed.*dense data is required"):
        make().fit(sparse.csr_array(X), y)


@each_estimator
@pytest.mark.parametrize(
    "data",
    [blobs(distance=100), (np.tile(blobs()[0], 4), blobs()[1]), blobs(15, n_columns=200)],
    ids=["separable", "duplicate columns", "wide"],
)
def test_degenerate_tables_fit(make, data):
    assert make().fit(*data).score(*data) > 0.8


@pytest.mark.parametrize("together", [False, True])
def test_a_wild_learning_rate_recovers_or_is_named(together):
    model = lie(learning_rate=1e6)
    model = PosteriorEnsembleClassifier(model, random_state=0) if together else model
    X, y = blobs()
    try:
        outcome = model.fit(X, y).score(X, y) > 0.8
    except ValueError as error:
        outcome = "learning_rate" in str(error)
    assert outcome


@each_estimator
@pytest.mark.parametrize("factor", [1e-4, 1e3])
def test_unscaled_columns_without_preprocessing_warn(make, factor):
    X, y = blobs()
    with pytest.warns(UserWarning, match="Column 1, the largest, .* needs values of about 1"):
        make(preprocessing=None).fit(factor * X * [0.1, 1, 0.1], y)


@each_estimator
@pytest.mark.filterwarnings("ignore:.*needs values of about 1")
def test_numbers_that_overflow_in_training_never_give_nan(make):
    X, y = blobs()
    try:
        outcome = np.isfinite(fit_proba(make(preprocessing=None), 1e37 * X, y)).all()
    except ValueError as error:
        outcome = "diverged" in str(error)
    assert outcome


@each_estimator
@pytest.mark.parametrize("width", [10**7, 10**12])
def test_a_network_too_large_for_memory(make, width):
    with pytest.raises(MemoryError, match=rf"[\d,.]+ GB.*Lower .*hidden_layer_sizes=\({width}"):
        make(hidden_layer_sizes=(width, width)).fit(*blobs())


def test_too_many_chains_for_memory():
    with pytest.raises(MemoryError, match=f"n_chains={10**12}"):
        discretized(n_chains=10**12).fit(*blobs())


def test_a_rank_too_large_for_memory():
    with pytest.raises(MemoryError, match="rank=10000000"):
        discretized(hidden_layer_sizes=(3000, 3000), integration="mean", rank=10**7).fit(*blobs())


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("preprocessing", ["auto", None])
def test_prediction_never_copies_the_table(container, preprocessing):
    X, y = blobs(n_columns=30)
    model = lie(preprocessing=preprocessing, n_draws=2).fit(X, y)
    many = np.tile(X.astype(np.float32), (2000, 1))
    table = container(many)
    tracemalloc.start()
    proba = model.predict_proba(table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak - proba.nbytes < many.nbytes / 2
