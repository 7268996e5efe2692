"""Raw tables, through each estimator."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skbayesdisc import load, save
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
@pytest.mark.parametrize("container", [pl.DataFrame, pa.table])
def test_a_frame_must_have_the_fitted_columns(make, container, columns):
    X, y = frame()
    model = make().fit(container(X.to_dict("list")), y)
    assert_array_equal(model.feature_names_in_, ["size", "colour"])
    with pytest.raises(ValueError, match="feature names should match"):
        model.predict(container(X[columns].to_dict("list")))


@pytest.mark.parametrize("empty", [np.nan, None])
def test_a_column_empty_at_fit_is_ignored(make, empty):
    X, y = frame()
    with pytest.warns(UserWarning, match="Column 'note' is ignored, since it is empty"):
        model = make().fit(X.assign(note=empty), y)
    expected = fit_proba(make(), X, y)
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
    with pytest.warns(UserWarning, match="Column 'colour' has no level that training knew"):
        unseen = model.predict_proba(X.assign(colour="pink"))
    assert_probabilities(unseen)
    for level in X["colour"].unique():
        assert not np.allclose(unseen, model.predict_proba(X.assign(colour=level)))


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
    with pytest.warns(UserWarning, match="Column 'name' is ignored as an identifier"):
        model = make().fit(named, y, weights)
    assert_allclose(model.predict_proba(named), fit_proba(make(), X, y, sample_weight=weights))
    assert b"patient" not in pickle.dumps(model)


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


def messy(n_rows=60):
    X, y = frame(n_rows)
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n_rows), "D")
    words = [f"word{i}" for i in range(30)]
    X = X.assign(
        id=range(n_rows),
        price=[f"${amount:,.2f}" for amount in rng.lognormal(7, 1, n_rows)],
        day=days.strftime("%d/%m/%Y"),
        note=[" ".join(rng.choice(words, 5)) + " late" * label for label in y],
        unit="ward 3",
    )
    return X, y


def fit_messy(make):
    X, y = messy()
    return make(column_kinds={"id": "ignored"}).fit(X, y), X


def test_one_warning_names_what_was_ignored_or_guessed(make):
    X, y = messy()
    X.loc[3, "price"] = "ask"
    with pytest.warns(UserWarning, match="column_kinds={'id': kind}") as caught:
        model = make().fit(X, y)
    [warning] = caught
    assert re.findall(r"Column '(\w+)'", str(warning.message)) == ["id", "price", "unit"]
    assert warning.filename == __file__
    kinds = ["number", "category", "ignored", "number", "date", "text", "ignored"]
    assert model.column_kinds_.tolist() == kinds


def test_declared_kinds_overrule_the_rules(make):
    X, y = messy()
    kinds = {"id": "number", "size": "ignored", 1: "text"}
    model = make(column_kinds=kinds).fit(X.assign(colour=X["note"]), y)
    assert model.column_kinds_[:3].tolist() == ["ignored", "text", "number"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"column_kinds": {"colour": "date"}}, "Column 'colour' is declared a date, but"),
        ({"column_kinds": {"colour": "words"}}, "'column_kinds' parameter"),
        ({"column_kinds": {"color": "text"}}, "column_kinds lists 'color'"),
        ({"column_kinds": {0: "number"}, "categorical_features": ["size"]}, "also something else"),
        ({"categorical_features": [2]}, "categorical_features lists 2"),
        ({"categorical_features": [True]}, "a boolean for each of the 2"),
    ],
)
def test_bad_declarations(make, parameters, message):
    with pytest.raises(ValueError, match=message):
        make(**parameters).fit(*frame())


def test_a_row_predicts_the_same_alone_and_in_any_container(make):
    model, X = fit_messy(make)
    expected = model.predict_proba(X)
    used = X.drop(columns=["id", "unit"])
    columns = used.to_dict("list")
    for table in used, columns, used.to_dict("records"), pl.DataFrame(columns), pa.table(columns):
        assert_allclose(model.predict_proba(table), expected, rtol=1e-9)
    backwards = dict(reversed(used.iloc[7].to_dict().items()))
    for row in X[7:8], X.iloc[7], backwards, [backwards | {"other": 1}]:
        assert_allclose(model.predict_proba(row), expected[7:8], rtol=1e-9)
    with pytest.raises(ValueError, match=r"lacks the column\(s\) \['price', 'day', 'note'\]"):
        model.predict({"size": 1, "colour": "red"})


def test_dates_money_and_text_are_saved(make, tmp_path):
    model, X = fit_messy(make)
    save(model, tmp_path / "model.zip")
    loaded = load(tmp_path / "model.zip")
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert_array_equal(loaded.column_kinds_, model.column_kinds_)


def test_stray_text_that_first_appears_at_prediction_is_a_gap(make):
    X, y = frame()
    model = make().fit(X, y)
    expected = model.predict_proba(X[:1].assign(size=np.nan))
    assert_array_equal(model.predict_proba(X[:1].assign(size="?")), expected)
    with pytest.warns(UserWarning, match="Column 'size' .* 'lost' count as gaps"):
        assert_array_equal(model.predict_proba(X[:1].assign(size="lost")), expected)


def test_labels_that_look_alike_are_shown(make):
    X, y = frame()
    labels = np.array(["ckd", "notckd"], object)[y]
    labels[0] = "ckd\t"
    with pytest.warns(UserWarning, match=r"'ckd' and 'ckd\\t' look alike"):
        make().fit(X, labels)
