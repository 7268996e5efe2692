import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.inspection import partial_dependence
from sklearn.pipeline import make_pipeline

from skbayesdisc.inspection import effect
from tests.common import blobs, ensemble, frame, lie, lie_regressor
from tests.inspection.cases import each_of_six, fitted, prediction, table


def by_hand(model, X, column, values):
    return [prediction(model, X.assign(**{column: value})).mean(axis=0) for value in values]


@each_of_six
@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("dose", None),
        ("dose", [-50, 0, None]),
        ("ward", None),
        ("price", ["$5", 80]),
        ("day", ["2020-03-01", pd.Timestamp("2021-05-09 12:00"), pd.NaT]),
    ],
)
def test_the_curve_is_the_mean_prediction_with_the_column_set(make, column, values):
    model, X = fitted(make), table()[0]
    result = effect(model, X, column, values=values, grid_resolution=4)
    tried = result.grid_values if values is None else values
    assert_allclose(result.average, by_hand(model, X, column, tried), atol=1e-9)
    assert_allclose(result.draws.mean(axis=0), result.average, atol=0.05)
    assert result.interval.shape == (*result.average.shape, 2)


def test_the_curve_is_scikit_learns_partial_dependence():
    X, y = blobs()
    model = lie().fit(X, y)
    theirs = partial_dependence(model, X, [1], grid_resolution=5)
    ours = effect(model, X, 1, values=theirs["grid_values"][0])
    assert ours.feature_name == "x1"
    assert_allclose(ours.average, theirs["average"].T)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.floats(-1e6, 1e6), st.floats(0.01, 0.99), st.integers(0, 89))
def test_the_band_of_one_row_is_its_interval(value, coverage, row):
    model, X = fitted(lie), table()[0].iloc[[row]]
    band = effect(model, X, "dose", values=[value], coverage=coverage).interval
    assert_allclose(band, model.predict_interval(X.assign(dose=value), coverage), atol=1e-9)


def test_the_grid_suits_the_kind_of_column():
    model, X = fitted(lie), table()[0]
    *doses, gap = effect(model, X, "dose").grid_values
    assert np.isnan(gap)
    assert_allclose(doses, np.linspace(*X["dose"].quantile([0.02, 0.98], "nearest"), 40))
    assert effect(model, X, "ward").grid_values.tolist() == ["east", "north", "west", None]
    commonest = X["ward"].value_counts().index[:2]
    assert set(effect(model, X.dropna(), "ward", grid_resolution=2).grid_values) == set(commonest)
    assert_array_equal(effect(model, X[:5], "day").grid_values, X["day"][:5].sort_values())


def test_levels_that_are_numbers_are_in_their_order():
    X = pd.DataFrame({"floor": [10, 9, 2] * 20})
    model = lie(categorical_features=["floor"]).fit(X, X["floor"] > 5)
    assert effect(model, X, "floor").grid_values.tolist() == ["2", "9", "10"]


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(["mild", "severe", "critical"]).astype(
            pd.CategoricalDtype(["none", "mild", "severe", "critical"], ordered=True)
        ),
        pl.Series(["mild", "severe", "critical"], dtype=pl.Enum(["mild", "severe", "critical"])),
        pd.Series(["5-9", "10-19", "100+"]),
        pd.Series(["ward 2", "Ward 10", "x"]),
    ],
)
def test_levels_keep_the_order_of_their_dtype_or_of_the_numbers_in_them(column):
    X = column.to_frame("grade")
    X = X[[2, 0, 1] * 20] if isinstance(X, pl.DataFrame) else X.take([2, 0, 1] * 20)
    model = lie(categorical_features=["grade"]).fit(X, [0, 1, 1] * 20)
    assert effect(model, X, "grade").grid_values.tolist() == column.to_list()


def test_on_a_coarse_grid_of_dates_each_row_keeps_its_weekday():
    model, X = fitted(lie_regressor), table()[0]
    result = effect(model, X, "day", grid_resolution=3)
    week = pd.Timedelta(weeks=1)
    days = [X["day"] + ((day - X["day"]) / week).round() * week for day in result.grid_values]
    assert_allclose(result.average, by_hand(model, X, "day", days))


def test_a_bare_number_leaves_each_row_its_second_one():
    rng = np.random.default_rng(0)
    high, low = rng.integers(100, 180, 60), rng.integers(60, 99, 60)
    X = pd.DataFrame({"pressure": [f"{a}/{b}" for a, b in zip(high, low, strict=True)]})
    with pytest.warns(UserWarning, match="2 numbers"):
        model = lie().fit(X, low > 80)
    result = effect(model, X, "pressure", values=[150])
    assert_allclose(result.average, by_hand(model, X, "pressure", [[f"150/{b}" for b in low]]))


def test_free_text_needs_values():
    words = [f"the {mood} visit number {i}" for i, mood in enumerate(["good", "awful"] * 30)]
    X = pd.DataFrame({"note": words})
    model = lie(column_kinds={"note": "text"}).fit(X, np.arange(60) % 2)
    with pytest.raises(ValueError, match="'note' holds free text; say in values"):
        effect(model, X, "note")
    result = effect(model, X, "note", values=["good", "awful"])
    assert_allclose(result.average, by_hand(model, X, "note", ["good", "awful"]))


def test_members_that_read_a_column_differently_each_get_the_level():
    X, y = frame()
    model = ensemble().fit(X, y)
    model.estimators_[1].fit(X.replace("blue", "yellow"), y)
    result = effect(model, X, "colour", values=["green", "red"])
    assert_allclose(result.average, by_hand(model, X, "colour", ["green", "red"]))


def test_many_rows_are_sampled_and_left_as_they_were():
    X, y = blobs(300)
    model, kept = lie().fit(X, y), X.copy()
    some = effect(model, X, 0, values=[0], max_samples=100).average
    assert_array_equal(some, effect(model, X, 0, values=[0], max_samples=100).average)
    assert 0 < abs(some - effect(model, X, 0, values=[0]).average).max() < 0.15
    assert_array_equal(X, kept)


def test_a_polars_frame_gives_the_same():
    model, X = fitted(lie), table()[0]
    assert_allclose(effect(model, pl.from_pandas(X), 2).average, effect(model, X, "day").average)


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("Dose", {}, "one of the 5 columns, such as 'dose' or 0; got 'Dose'"),
        (5, {}, "got 5"),
        ("same", {}, "'same' is ignored"),
        ("dose", {"values": []}, "must be a list"),
        ("dose", {"values": [1, "high"]}, "'dose' is read as numbers, but values holds 'high'"),
        ("dose", {"values": [np.inf]}, "values holds inf"),
        ("ward", {"values": ["eats"]}, "'ward' has no level 'eats'"),
        ("dose", {"coverage": 90}, "coverage"),
        ("dose", {"grid_resolution": 1}, "grid_resolution"),
    ],
)
def test_bad_arguments_are_named(column, options, message):
    with pytest.raises(ValueError, match=message):
        effect(fitted(lie), table()[0], column, **options)


def test_estimators_without_draws_are_refused():
    X, y = blobs()
    with pytest.raises(NotFittedError):
        effect(lie(), X, 0)
    with pytest.raises(TypeError, match=r"give pipeline\[-1\]"):
        effect(make_pipeline(lie()).fit(X, y), X, 0)
    with pytest.raises(ValueError, match="cannot have a gap"):
        effect(lie(preprocessing=None).fit(X, y), X, 0, values=[None])
