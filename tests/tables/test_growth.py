"""Later rows add inputs at the end, and leave the earlier ones as they were."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from skbayesdisc._tables.encoder import Encoder
from tests.tables.helpers import infer, table

DAYS = pd.date_range("2020-01-01", periods=12)
CHANGES = {
    "a flag varies": ([0], [0, 1]),
    "a flag flips": ([1], [0]),
    "a constant varies": ([1e6], [3e6, 5e6, 1e6]),
    "a second level": (["a"], ["b"]),
    "a third level": (["a", "b"], ["a", "b", "0"]),
    "more levels": (["b", "c", "d", None], ["a", "b", "e"]),
    "a first gap": ([1.5, 2.5], [1.5, None]),
    "numbers at last": ([None], ["$1", "$2"]),
    "levels at last": ([None], ["a", "b", "c"]),
    "dates at last": ([None], DAYS),
    "hours at last": (DAYS, DAYS[:1].append(DAYS[:1] + pd.Timedelta(hours=9))),
}


def chunk(cells):
    return pd.DataFrame(
        {"c": np.resize(np.array(cells, object), 12), "when": DAYS, "x": [1, 2] * 6}
    )


def start(X):
    schema, _ = infer(X)
    return schema, Encoder.fit(schema, schema.read(table(X)), np.ones(len(X)))


def extend(schema, encoder, X):
    schema = schema.extended(table(X), np.zeros(len(X), int), np.ones(len(X)))
    return schema, encoder.extended(schema, schema.read(table(X)), np.ones(len(X)))


def inputs(schema, encoder, X):
    return encoder.transform(schema.read(table(X)))


@pytest.mark.parametrize(("before", "after"), CHANGES.values(), ids=CHANGES)
def test_what_is_new_gains_inputs_at_the_end(before, after):
    first, second = chunk(before), chunk(after)
    old = start(first)
    new = extend(*old, second)
    n_old = old[1].n_inputs
    both = pd.concat([first.astype(object), second.astype(object)])
    grown = inputs(*new, both)
    assert_array_equal(grown[:, :n_old], inputs(*old, both))
    assert_allclose(grown[:12, n_old:], 0, atol=1e-12)
    assert 0.3 < abs(grown[12:, n_old:]).max() < 6
    assert set(new[1].layout(new[0]).columns[n_old:]) == {0}
    distinct = len(set(map(str, both["c"])))
    assert len(np.unique(grown[:, new[1].layout(new[0]).columns == 0], axis=0)) == distinct
    assert extend(*new, second) == new


@pytest.mark.parametrize("cells", [before for before, _ in CHANGES.values()])
def test_nothing_new_changes_nothing(cells):
    old = start(chunk(cells))
    assert extend(*old, chunk(cells)) == old
