"""Raw tables, through each estimator."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.common import assert_probabilities, each_estimator, fit_proba, frame

pytestmark = each_estimator


def test_every_kind_of_gap_is_the_same(make):
    X, y = frame()
    results = []
    for gap in [None, np.nan, pd.NA, " "]:
        colours = [gap if i % 7 == 0 else colour for i, colour in enumerate(X["colour"])]
        results.append(fit_proba(make(), X.assign(colour=pd.Series(colours, dtype=object)), y))
    for result in results[1:]:
        assert_array_equal(result, results[0])


def test_containers_and_dtypes_do_not_matter(make):
    X, y = frame(40)
    columns = {
        "count": [None if i == 3 else i % 7 for i in range(40)],
        "size": [None, *X["size"][1:]],
        "answer": [None if i == 5 else i % 3 == 0 for i in range(40)],
        "flag": [i % 4 == 0 for i in range(40)],
        "colour": [*X["colour"][:-1], None],
        "shape": ["round", "flat", "flat", None] * 10,
    }
    plain = pd.DataFrame(columns).astype({"answer": float, "flag": float, "colour": object})
    dtypes = ["Int64", "Float64", "boolean", "bool", "string", "category"]
    nullable = pd.DataFrame(columns).astype(dict(zip(columns, dtypes, strict=True)))
    polars = pl.DataFrame(columns, schema_overrides={"shape": pl.Categorical})
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    cells = plain.to_numpy(na_value=np.nan)
    model = make().fit(plain, y)
    expected = model.predict_proba(plain)
    for table in nullable, polars, rows, cells, cells.astype(str):
        assert_array_equal(fit_proba(make(), table, y), expected)
    assert_array_equal(model.predict_proba(polars), expected)


@pytest.mark.parametrize("columns", [["colour", "size"], ["size"]])
def test_a_polars_frame_must_have_the_fitted_columns(make, columns):
    X, y = frame()
    X = pl.DataFrame(X.to_dict("list"))
    model = make().fit(X, y)
    assert_array_equal(model.feature_names_in_, ["size", "colour"])
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(X[columns])


@pytest.mark.parametrize("empty", [np.nan, None])
def test_a_column_empty_at_fit_is_ignored(make, empty):
    X, y = frame()
    model, expected = make().fit(X.assign(note=empty), y), fit_proba(make(), X, y)
    for later in [np.nan, None, 3.5, np.inf, "text"]:
        assert_allclose(model.predict_proba(X.assign(note=later)), expected)


@pytest.mark.parametrize("column", ["size", "colour"])
@pytest.mark.parametrize("gap", [None, np.nan])
def test_gaps_that_first_appear_in_one_row(make, column, gap):
    X, y = frame()
    model = make().fit(X, y)
    alone = model.predict_proba(X[:1].assign(**{column: gap}))
    X.loc[0, column] = gap
    assert_probabilities(alone)
    assert_allclose(alone, model.predict_proba(X)[:1])


def test_levels_match_by_value(make):
    X, y = frame()
    model = make().fit(X.astype({"colour": "category"}), y)
    reordered = X.astype({"colour": pd.CategoricalDtype(["pink", "red", "green", "blue"])})
    assert_array_equal(model.predict_proba(reordered), model.predict_proba(X))
    unseen = model.predict_proba(X.assign(colour="pink"))
    assert_probabilities(unseen)
    for level in X["colour"].unique():
        assert not np.allclose(unseen, model.predict_proba(X.assign(colour=level)))


@pytest.mark.parametrize("stray", ["?", "n/a ", "3,25"])
def test_numbers_left_as_text_are_refused(make, stray):
    X, y = frame()
    X["size"] = [stray, *map(str, X["size"][1:])]
    with pytest.raises(ValueError, match="Column 'size' holds many different numbers") as error:
        make().fit(X, y)
    assert repr(stray.strip()) in str(error.value)


def test_digits_among_a_few_levels_and_declared_codes_are_categories(make):
    X, y = frame()
    expected = fit_proba(make(), X, y)
    doors = X.assign(colour=X["colour"].map({"blue": "2", "green": "4", "red": "more"}))
    model = make().fit(doors, y)
    assert_array_equal(model.predict_proba(doors), expected)
    fours = (doors["colour"] == "4").to_numpy()
    assert_allclose(model.predict_proba(doors[fours].assign(colour=4)), expected[fours])
    codes = X.assign(colour=X["colour"].map({"blue": 1, "green": 2, "red": 7}))
    assert_array_equal(fit_proba(make(categorical_features=["colour"]), codes, y), expected)


@pytest.mark.parametrize("weight", [1, 50])
def test_identifiers_change_nothing_and_are_not_kept(make, weight):
    X, y = frame()
    named = X.assign(name=[f"patient-{i}" for i in [0, *range(59)]])
    weights = np.full(60, weight)
    model = make().fit(named, y, weights)
    assert_allclose(model.predict_proba(named), fit_proba(make(), X, y, sample_weight=weights))
    assert b"patient" not in pickle.dumps(model)


@pytest.mark.parametrize(
    "convert",
    [
        lambda dates: dates,
        lambda dates: dates.tz_localize("UTC"),
        lambda dates: dates.date,
        lambda dates: dates - dates[0],
        lambda dates: dates.strftime("%Y-%m-%d"),
    ],
)
def test_dates_are_refused(make, convert):
    X, y = frame()
    with pytest.raises(ValueError, match="Column 'when' holds dates"):
        make().fit(X.assign(when=convert(pd.date_range("2020-01-01", periods=60))), y)


def test_text_in_a_column_of_numbers_is_refused_at_predict(make):
    X, y = frame()
    with pytest.raises(ValueError, match=r"Column 'size' .* text 'large'"):
        make().fit(X, y).predict(X.assign(size="large"))


def test_a_table_without_a_usable_column_is_refused(make):
    X = pd.DataFrame({"id": [f"row {i}" for i in range(20)], "empty": None, "constant": 1.0})
    with pytest.raises(ValueError, match="no usable column"):
        make().fit(X, np.arange(20) % 2)


def test_without_preprocessing_text_and_gaps_are_refused(make):
    X, y = frame()
    with pytest.raises(ValueError, match=r"Column 'colour' .* text 'green'"):
        make(preprocessing=None).fit(X, y)
    model = make(preprocessing=None).fit(X[["size"]], y)
    for value in np.nan, 1e300:
        with pytest.raises(ValueError, match="Column 'size' holds NaN or a number too large"):
            model.predict(pd.DataFrame({"size": [value]}))


def test_a_lone_column_of_many_small_categories_is_learned(make):
    shop = np.arange(160) % 20
    X, y = pd.DataFrame({"shop": [f"shop {i}" for i in shop]}), shop % 2
    y[:20] = 1 - y[:20]
    assert make().fit(X, y).score(X, y) > 0.8
