"""Every container gives the same matrix."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from tests.tables.helpers import infer, table

START = datetime.datetime(2020, 3, 1, 8, 30)
COLUMNS = {
    "count": [1, None, 3, 4, 2],
    "size": [0.5, 1.5, None, 2.5, 0.5],
    "flag": [True, False, True, None, False],
    "always": [True, False, True, True, False],
    "price": [Decimal("1.25"), None, Decimal("2.50"), Decimal("3.00"), Decimal("1.25")],
    "colour": ["red", "blue", "red", "blue", None],
    "when": [None, *(START + datetime.timedelta(hours=31 * i) for i in range(4))],
    "day": [*(START.date() + datetime.timedelta(i) for i in range(4)), None],
    "hour": [*(datetime.time(3 * i, 5) for i in range(4)), None],
    "wait": [*(datetime.timedelta(minutes=i) for i in range(4)), None],
    "nothing": [None] * 5,
}


def arrow_with_a_dictionary(columns):
    return pa.table(columns | {"colour": pa.array(columns["colour"]).dictionary_encode()})


@pytest.mark.parametrize(
    "container",
    [
        pd.DataFrame,
        lambda columns: pd.DataFrame(columns).convert_dtypes().astype({"colour": "category"}),
        lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
        lambda columns: pd.DataFrame(columns).to_dict(),
        lambda columns: pd.DataFrame(columns).to_records(index=False),
        pl.DataFrame,
        lambda columns: pl.DataFrame(columns, schema_overrides={"colour": pl.Categorical}),
        pa.table,
        arrow_with_a_dictionary,
        lambda columns: pd.DataFrame(columns).to_dict("records"),
        lambda columns: pd.DataFrame(columns).to_numpy(),
        lambda columns: [list(row) for row in zip(*columns.values(), strict=True)],
    ],
)
def test_containers_do_not_matter(container):
    schema, _ = infer(COLUMNS)
    expected, rows = schema.read(table(COLUMNS)), table(container(COLUMNS))
    kinds = [schema.reader(column).column_kind for column in range(len(COLUMNS))]
    assert kinds == ["number"] * 5 + ["category"] + ["date"] * 3 + ["number", "ignored"]
    assert_array_equal(schema.read(rows, judge=True), expected)
    assert_array_equal(infer(container(COLUMNS))[0].read(rows), expected)
    assert_array_equal(np.vstack(list(schema.batches(rows, 2))), expected)
    assert_array_equal(schema.read(rows[np.array([4, 1])]), expected[[4, 1]])


@pytest.mark.parametrize(
    "X",
    [
        np.ma.masked_equal([[1], [9]], 9),
        np.array([[b"1"], [b""]]),
        pl.DataFrame({"x": [True, None]}),
        pl.DataFrame({"x": [1, None]}),
        pa.table({"x": [1, None]}),
        pd.DataFrame({"x": pd.array([1, None])}),
        pd.DataFrame({"x": pd.arrays.SparseArray([1, np.nan])}),
        pd.DataFrame({"x": np.array([1, np.nan], np.float16)}),
    ],
)
def test_unusual_containers_keep_their_gaps(X):
    assert_array_equal(infer(X)[0].read(table(X)), [[1], [np.nan]])


@pytest.mark.parametrize("dtype", ["Int64", "Float32", "double[pyarrow]", "int8[pyarrow]"])
def test_nullable_numbers_beside_plain_ones_keep_their_gaps(dtype):
    X = pd.DataFrame({"x": pd.array([1, None], dtype), "z": [0.5, 1.5]})
    assert_array_equal(infer(X)[0].read(table(X)), [[1, 0.5], [np.nan, 1.5]])


@pytest.mark.parametrize("container", [pl.DataFrame, pa.table])
def test_a_zone_of_one_library_serves_for_the_frames_of_another(container):
    instants = [START.replace(tzinfo=datetime.UTC) + datetime.timedelta(i) for i in range(3)]
    local = pd.DataFrame({"when": pd.Series(instants).dt.tz_convert("+05:30")})
    schema, _ = infer(local)
    later = container({"when": instants})
    assert_array_equal(schema.read(table(later)), schema.read(table(local)))


def test_a_column_named_by_a_number_is_also_given_its_position():
    with pytest.raises(ValueError, match=r"Column 2 \(at position 1\) holds an infinity"):
        infer(pd.DataFrame({1: ["03/04/2015", "05/06/2015"], 2: [1, np.inf]}))


def test_one_error_names_every_bad_column():
    X = {"a": [1, np.inf], "fine": [1, 2], "b": ["03/04/2015", "05/06/2015"], "c": [1j, 2]}
    with pytest.raises(ValueError, match=r"Column 'a' .*\nColumn 'b' .*\nColumn 'c' "):
        infer(X)


def test_a_long_table_is_judged_as_a_whole():
    schema, _ = infer({"x": [0.5, 1.5]})
    cells = np.full((2**20 + 6, 1), "1", object)
    cells[-6:] = "oops"
    with pytest.warns(UserWarning, match="6 cell") as caught:
        assert sum(map(len, schema.batches(table(cells), 1024))) == len(cells)
    assert len(caught) == 1
