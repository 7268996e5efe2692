"""What a column is taken to hold, and the matrix read from it."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

from skbayesdisc._estimators.columns import check_table
from skbayesdisc._tables.schema import Schema


def table(X):
    return check_table(BaseEstimator(), X, reset=True)


def infer(X, weights=None, declared=None, labels=None):
    weights = np.ones(len(X)) if weights is None else weights
    return Schema.infer(table(X), np.zeros(len(X)) if labels is None else labels, weights, declared)


def test_the_matrix():
    schema = infer([[1.5, "b", None], [2, "a", None], [None, "b", None], [4, "a", None]])
    matrix = schema.read(table([[" 7", "b ", 1], [None, "c", "x"], [Decimal("0.5"), None, None]]))
    assert_array_equal(schema.n_levels, [0, 2, 0])
    assert_array_equal(matrix, [[7, 1, np.nan], [np.nan, -1, np.nan], [0.5, np.nan, np.nan]])


@pytest.mark.parametrize(
    "X",
    [
        np.ma.masked_equal([[1], [9]], 9),
        pl.DataFrame({"x": [Decimal(1), None]}),
        pl.DataFrame({"x": [True, None]}),
        pd.DataFrame({"x": pd.arrays.SparseArray([1, np.nan])}),
    ],
)
def test_unusual_containers_keep_their_gaps(X):
    assert_array_equal(infer(X).read(table(X)), [[1], [np.nan]])


def test_spellings_of_one_value():
    schema = infer([["K\u00f6ln", True], ["Ko\u0308ln", " FALSE"]])
    assert schema.levels == {0: ["K\u00f6ln"]}
    assert_array_equal(schema.read(table([["Ko\u0308ln", "true"]])), [[0, 1]])


def test_a_level_must_recur():
    X = [["absent"], ["once"], ["twice"], ["light"], ["light"]]
    assert infer(X[1:], np.array([1, 2, 0.1, 0.1])).levels == {0: ["light", "twice"]}


def test_only_the_commonest_levels_are_kept():
    names = [f"town {i}" for i in range(2000)] * 2 + [f"town {i}" for i in range(1744, 2000)]
    schema = infer(pd.DataFrame({"town": names, "x": range(len(names))}))
    assert schema.levels == {0: [f"town {i}" for i in range(1744, 2000)]}


def test_a_lone_fine_category_is_no_identifier():
    names = [[f"state {i}"] for i in range(50)]
    assert infer(names * 20).n_levels == [50]
    assert infer(names * 2).n_levels == [0]
    assert infer(names * 2, declared=[0]).n_levels == [50]


def test_a_level_whose_rows_differ_in_label_is_no_identifier():
    X = [[f"shop {i}", 1000.0 + i] for i in range(50)] * 4  # The number is a fact about the shop.
    assert infer(X, labels=np.arange(200) % 3).n_levels.tolist() == [50, 0]
    assert infer(X, labels=np.arange(200) % 2).n_levels.tolist() == [0, 0]


@pytest.mark.parametrize(
    "form", ["{},5", "1,{}00", "1.{}00,25", "1 {}00", "${}.50", "{} €", "{}%", "({})", "{} kg"]
)
def test_written_numbers_are_refused_unless_declared(form):
    X = [[form.format(i % 10).replace("1", str(1 + i // 10), 1)] for i in range(40)]
    X += [[str(i)] for i in range(20)]
    with pytest.raises(ValueError, match="Column 0 holds many different numbers"):
        infer(X)
    assert infer([[*row, i] for i, row in enumerate(X * 2)], declared=[0]).n_levels[0] > 20


def test_decimal_commas_are_refused_in_a_tiny_table():
    with pytest.raises(ValueError, match="'0,5' cannot be read"):
        infer([[f"{i},5"] for i in range(6)])


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y"]
)
def test_written_dates_are_refused(form):
    with pytest.raises(ValueError, match="Column 0 holds dates as text"):
        infer([[datetime.date(2020, 3, day).strftime(form)] for day in range(1, 20)])


def test_polars_dates_are_refused():
    with pytest.raises(ValueError, match="Column 'when' holds dates"):
        infer(pl.DataFrame({"when": [datetime.date(2020, 3, 1)]}))


@pytest.mark.parametrize("form", ["A{}", "#{}", "123-45-{:04}", "10.0.0.{}", "1_{}", "{}f3a"])
def test_identifiers_are_not_taken_for_numbers(form):
    assert infer([[form.format(i)] for i in range(40)]).levels == {0: []}


@pytest.mark.parametrize("declared", [["b"], [1], [False, True], np.array([False, True])])
def test_ways_to_declare_a_category(declared):
    X = pd.DataFrame({"a": [1, 1, 2, 2], "b": [3, 3, 4, 4]})
    assert_array_equal(infer(X, declared=declared).n_levels, [0, 2])


def test_a_category_dtype_declares_its_numbers():
    X = pd.DataFrame({"a": pd.Categorical([1, 1, 2, 2]), "b": pd.cut([1, 1, 2, 2], 2)})
    assert_array_equal(infer(X).n_levels, [2, 2])


@pytest.mark.parametrize("declared", [["c"], [2], [True], [True, "a"]])
def test_a_declared_column_must_exist(declared):
    with pytest.raises(ValueError, match="categorical_features"):
        infer(pd.DataFrame({"a": [1], "b": [2]}), declared=declared)
