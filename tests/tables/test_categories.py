"""Levels, their spellings, and the columns that only name rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from tests.tables.helpers import fit, infer, seeded


def kinds(X, **options):
    schema, _ = infer(X, **options)
    return [schema.reader(column).column_kind for column in range(schema.n_columns)]


def test_case_and_spacing_do_not_matter_at_prediction():
    column = fit(["yes", "no", "not sure", "K\u00f6ln"] * 3)
    later = ["Yes", " NO", "Not  Sure", "Ko\u0308ln", "maybe", "n/a", "-", "yes.", "\uff4eo\u200b"]
    assert_array_equal(column.read(later).ravel(), [3, 1, 2, 0, -1, np.nan, np.nan, 3, 1])


@seeded
@given(st.lists(st.text("abAB 01.", min_size=1, max_size=3), min_size=1, max_size=8))
def test_a_cell_reads_alone_as_among_others(levels):
    cells = ["z", *levels] * 2
    column = fit(cells, kind="category")
    assert_array_equal(np.vstack([column.read([cell]) for cell in levels]), column.read(levels))
    assert not (column.values < 0).any()


def test_a_rare_spelling_joins_its_level():
    column = fit(["a"] * 50 + ["A"] * 3 + ["b"] * 10)
    assert (column.reader.levels, column.note) == (("a", "b"), "")


@pytest.mark.parametrize("levels", [("A", "a"), ("AA", "Aa", "aa"), ("A", "B", "a", "b")])
def test_short_codes_in_two_cases_stay_apart(levels):
    assert fit(list(levels) * 10).reader.levels == levels


def test_initials_of_words_are_one_level_in_either_case():
    assert fit(["Y", "y", "N", "n"] * 10).reader.levels == ("N", "Y")


@pytest.mark.parametrize("levels", [("no", "yes"), ("N", "Y"), ("f", "t")])
def test_yes_and_no_match_in_any_spelling(levels):
    column = fit(list(levels) * 3)
    later = [True, "Yes", "y", "T", 1, False, "NO", "n", "false", "0", "maybe"]
    assert_array_equal(column.read(later).ravel(), [1] * 5 + [0] * 5 + [-1])


def test_many_spellings_of_yes_and_no_are_two_levels():
    column = fit(["yes", "Y", "TRUE", "1", "no", "N", "false", "0"] * 10)
    assert_array_equal(column.values != column.values[-1], ([True] * 4 + [False] * 4) * 10)
    assert len(column.reader.levels) == 2


@pytest.mark.parametrize("levels", [("f", "n", "t", "y"), ("0", "1", "maybe", "no")])
def test_levels_that_only_resemble_answers_stay_apart(levels):
    assert fit(list(levels) * 10).reader.levels == levels


def test_words_in_two_cases_stay_apart_if_the_labels_or_the_user_say_so():
    cells = ["MALE", "Male", "female"] * 30
    careless = fit(cells, labels=np.arange(90) % 2)
    assert careless.reader.levels == ("MALE", "female")
    assert "'MALE' and 'Male'" in careless.note
    assert len(fit(cells, labels=(np.arange(90) % 3 == 0).astype(int)).reader.levels) == 3
    assert len(fit(cells, labels=np.arange(90) % 3 + 0.5).reader.levels) == 3
    assert len(fit(cells, kind="category").reader.levels) == 3


@pytest.mark.parametrize("dtype", [object, "category"])
def test_zero_padded_codes_are_levels_of_their_own(dtype):
    column = fit(pd.Series(["031", "0031", "200", "0045"] * 3, dtype=dtype))
    assert column.reader.levels == ("0031", "0045", "031", "200")
    assert_array_equal(column.read([45, 200.0, "045"]).ravel(), [1, 3, -1])


def test_one_leading_zero_makes_codes_only_among_values_of_one_length():
    assert fit([*map(str, range(5, 500, 5)), "07"] * 2).kind == "number"
    assert fit([*map(str, range(10115, 10215)), "02134"] * 2).kind == "category"


def test_equal_numbers_are_one_level():
    assert fit([2, 2.0, " 2", "2.0", "more", "more"]).reader.levels == ("2", "more")


def test_a_mark_that_may_be_a_level_is_one():
    assert fit(["NA", "EU", "none", "?"] * 3).reader.levels == ("EU", "NA", "none")


def test_no_known_level_over_many_rows_brings_a_warning():
    column = fit(["left", "right"] * 3)
    column.read(["L", "R"] * 9, judge=True)
    column.read(["L", "R"] * 20 + ["left"], judge=True)
    with pytest.warns(UserWarning, match="Column 'c' has no level that training knew .* 'L'"):
        column.read(["L", "R"] * 10, judge=True)


def test_a_level_must_recur():
    X = [["once"], ["twice"], ["light"], ["light"]]
    assert infer(X, weights=[1, 2, 0.1, 0.1])[0].reader(0).levels == ("light", "twice")


def test_only_the_commonest_levels_are_kept():
    common = [f"town {i}" for i in range(2000, 3024)]
    column = fit([f"town {i}" for i in range(2000)] * 2 + common * 3)
    assert column.reader.levels == tuple(common)
    assert "1024 commonest of its 3024" in column.note


def test_a_category_dtype_declares_its_numbers():
    X = pd.DataFrame({"a": pd.Categorical([1, 1, 2, 2]), "b": pd.cut([1, 1, 2, 2], 2)})
    assert_array_equal(infer(X)[0].n_levels, [2, 2])


def test_a_lone_fine_category_is_no_identifier():
    names = [[f"state {i}"] for i in range(50)]
    assert kinds(names * 20) == ["category"]
    assert kinds(names * 2) == ["ignored"]
    assert kinds(names * 2, declared={0: "category"}) == ["category"]


def test_a_level_whose_rows_differ_in_label_is_no_identifier():
    X = [[f"shop {i}", 1000.5 + i] for i in range(50)] * 4  # The number is a fact about the shop.
    assert kinds(X, labels=np.arange(200) % 3) == ["category", "number"]
    assert kinds(X, labels=np.arange(200) % 2) == ["ignored", "number"]


@pytest.mark.parametrize(
    "form", ["A{}", "#{}", "123-45-{:04}", "10.0.0.{}", "1_{}", "{}f3a", "{:06}", "(555) 123-{:04}"]
)
def test_identifiers_as_text_are_ignored(form):
    column = fit([form.format(i) for i in range(40)], labels=np.arange(40) // 20)
    assert column.kind == "ignored"
    assert "identifier" in column.note


@pytest.mark.parametrize("name", ["id", "PassengerId", "userid", "row_no", "Unnamed: 0", "index"])
@pytest.mark.parametrize("convert", [int, float, str])
def test_a_count_named_as_an_identifier_is_ignored(name, convert):
    ids = pd.Series(np.random.default_rng(0).permutation(300)[:200] + 1000).map(convert)
    assert fit(ids, name).kind == "ignored"
    assert_array_equal(fit(ids, name, kind="number").values, ids.astype(float))


def test_an_identifier_is_still_one_after_a_join_repeats_its_rows():
    X = pd.DataFrame({"id": range(50), "size": np.arange(50) / 7})
    assert kinds(pd.concat([X] * 3)) == ["ignored", "number"]


def test_a_count_by_another_name_is_a_number():
    assert fit(pd.Series(range(100)), "x")[1] == ""
    column = fit(pd.Series(range(100)), "entry")
    assert (column.kind, "count rows" in column.note) == ("number", True)


@pytest.mark.parametrize("name", ["amount_paid", "price_index", "phone_calls", "lines_of_code"])
def test_amounts_with_such_a_name_are_numbers(name):
    column = fit(pd.Series(np.random.default_rng(0).integers(10**6, size=100)), name)
    assert (column.kind, column.note) == ("number", "")


@pytest.mark.parametrize("name", ["store_id", "zip", "PostCode"])
def test_whole_numbers_named_as_codes_are_categories(name):
    column = fit(pd.Series([10115, 80331, 20095] * 9), name)
    assert (column.kind, "name says codes" in column.note) == ("category", True)


def test_long_numbers_of_one_length_named_as_serials_are_identifiers():
    numbers = pd.Series(np.random.default_rng(0).integers(10**9, 10**10, 100))
    assert [fit(numbers, name).kind for name in ("account_no", "seconds")] == ["ignored", "number"]


def test_a_category_dtype_does_not_hide_dates_or_amounts_that_do_not_recur():
    days = pd.Series(pd.date_range("2020-01-01", periods=30).astype(str)).repeat(3)
    amounts = pd.Series([f"${i}.50" for i in range(90)])
    columns = days.reset_index(drop=True), amounts, pd.concat([amounts[:30]] * 3, ignore_index=True)
    assert [fit(c.astype("category")).kind for c in columns] == ["date", "number", "category"]


def test_none_beside_gaps_is_a_level():
    assert fit(["none", None] * 5).reader.levels == ("none",)
