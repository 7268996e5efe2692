"""The graph reads a cell as Python does, or the export refuses the column."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skbayesdisc import load, to_onnx
from tests.common import blobs, lie
from tests.export.serving import assert_same, session_of

WORDS = [
    "New York",
    "a",
    "A",
    "none",
    "Inc.",
    "caf\xe9",
    "Stra\xdfe",
    "\u6771\u4eac",
    "a+b (c)",
    "-",
]
CODES = ["031", "0031", "2", "10", "-4", "2.5", "true", "12345678901234567890"]
OTHERS = ["", "nan", "N/A", "?", "unknown", "new", "york", "aab c", "cafe\u0301", "\uff21", "inc"]
NUMERALS = ["31", "00031", "2.0", "+2", "02", "2.50", "-4.", "1", "1.0", "25", "100"]


@cache
def served(levels):
    X = pd.DataFrame({"cell": levels * 12})
    model = lie(categorical_features=["cell"]).fit(X, np.arange(len(X)) % len(levels))
    return model, session_of(model)


margins = st.sampled_from(["", " ", "      ", "\t", "\xa0", "\r\n"])
styles = st.sampled_from([str, str.lower, str.upper, str.swapcase, lambda s: s.replace(" ", "  ")])


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.sampled_from(WORDS + CODES + OTHERS + NUMERALS), styles, margins, margins)
def test_a_level_is_known_however_it_is_spelled(text, style, left, right):
    model, session = served((*WORDS, *CODES))
    assert_same(model, pd.DataFrame({"cell": [left + style(text) + right]}), session)


def test_yes_and_no_are_known_by_any_word():
    model, session = served(("no", "yes"))
    cells = ["yes", "Y", "true", "1", "t", "No", " n", "FALSE", "0.0", "maybe"]
    assert_same(model, pd.DataFrame({"cell": cells}), session)


def test_each_of_many_levels_is_told_from_the_rest():
    X = pd.DataFrame({"shop": [f"Shop no. {i}" for i in range(300)] * 2})
    assert_same(lie(max_iter=5, categorical_features=[0]).fit(X, np.arange(600) % 3), X)


@pytest.mark.parametrize("dtype", [int, float, "category"])
def test_numbers_that_are_levels_go_in_as_text(dtype):
    X = pd.DataFrame({"floor": [1, 2, 30] * 20}).astype(dtype)
    assert_same(lie(categorical_features=["floor"]).fit(X, np.arange(60) % 3), X)


def test_a_model_of_the_first_version_matches_levels_as_it_did():
    model = load(Path(__file__).parents[1] / "version_1" / "discretized.zip")
    levels = model.posterior_.schemas[0].reader(1).levels
    cells = [*levels, f" {levels[0]} ", levels[0].upper(), "N/A", None]
    size, colour, _ = model.feature_names_in_
    assert_same(model, pd.DataFrame({size: 0.0, colour: cells}))


@pytest.mark.filterwarnings("ignore:Column")
def test_one_error_names_each_column_that_cannot_be_read():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = pd.DataFrame(
        {
            "fine": rng.normal(size=60),
            "joined": pd.date_range("2020-01-01", periods=60, freq="5D"),
            "note": [f"a {['good', 'bad'][i % 2]} visit, number {i}" for i in range(60)],
            "weight": [f"{kg}kg" for kg in rng.integers(40, 120, 60)],
            "pressure": [f"{a}/{b}" for a, b in rng.integers(60, 180, (60, 2))],
            "mean": rng.normal(size=60),
        }
    )
    with pytest.raises(ValueError, match="cannot read") as error:
        to_onnx(lie().fit(X, y))
    assert [line.split(".")[0].split(",")[0] for line in str(error.value).splitlines()[1:]] == [
        "Column 'joined' holds dates",
        "Column 'note' holds free text",
        "Column 'weight' holds numbers with units",
        "Column 'pressure' holds several numbers a cell",
        "Column 'mean' needs another name: ONNX takes no empty one",
    ]
    ignored = dict.fromkeys(X.columns[1:], "ignored")
    assert_same(lie(column_kinds=ignored).fit(X, y), X)


def test_no_name_of_a_column_collides_with_one_inside_the_graph():
    X, y = blobs(n_columns=4)
    X = pd.DataFrame(X, columns=["/0", "//1", "cost_$ (\xa3)", "0"])
    assert_same(lie().fit(X, y), X)
