import numpy as np
import pytest
from numpy.testing import assert_allclose

from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.enrichment import enrich
from skbayesdisc._tables.readers.category import Category
from skbayesdisc._tables.schema import Schema


def schema(n_levels):
    return Schema(
        len(n_levels), tuple(Category(i, tuple("abcd"[:n])) for i, n in enumerate(n_levels) if n)
    )


def fit(matrix, n_levels=None, weights=None):
    weights = np.ones(len(matrix)) if weights is None else weights
    plain = Encoder.fit(schema(n_levels or [0] * matrix.shape[1]), matrix, weights)
    return enrich(plain, matrix, weights)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mixed(rng):
    matrix = np.column_stack(
        [rng.normal(size=60), rng.integers(2, size=60), rng.integers(4, size=60)]
    )
    matrix[:5, 0] = np.nan
    return matrix


def test_a_score_is_a_softly_clipped_standard_score(rng):
    x = rng.uniform(size=(200, 1))
    z = (x - x.mean()) / x.std()
    expected = z / np.sqrt(1 + z**2 / 9)
    assert_allclose(fit(x).transform(x)[:, :1], expected - expected.mean(), atol=1e-12)


@pytest.mark.parametrize("factor", [1e-200, 1e-3, 1e200])
def test_units_do_not_matter(rng, factor):
    x = rng.lognormal(size=(100, 3))
    scaled = (x + 5) * factor
    assert_allclose(fit(scaled).transform(scaled), fit(x).transform(x), atol=1e-9)


def test_weights_count_as_repeats(mixed, rng):
    weights = rng.integers(1, 4, len(mixed))
    weighted, repeated = fit(mixed, [0, 2, 4], weights), fit(mixed.repeat(weights, 0), [0, 2, 4])
    assert_allclose(weighted.transform(mixed), repeated.transform(mixed), atol=1e-12)


def test_inputs_are_centred_and_the_unknown_is_neutral(mixed):
    encoder = fit(mixed, [0, 2, 4])
    assert_allclose(encoder.transform(mixed).mean(axis=0), 0, atol=1e-12)
    inputs = encoder.transform(np.array([[0, -1, -1], [0, np.nan, np.nan]]))
    assert not inputs[:, encoder.layout(schema([0, 2, 4])).columns > 0].any()


def test_a_column_that_is_mostly_zero_keeps_its_other_values_apart():
    x = np.concatenate([np.zeros(197), [1, 2, 1e30]])[:, None]
    scores = fit(x).transform(np.array([[0.0], [1.0], [2.0]]))[:, 0]
    assert (np.diff(scores) > 0.3).all()


def test_a_value_that_only_one_of_many_rows_has_is_seen():
    x = np.zeros((5000, 1))
    x[1] = 7
    assert np.ptp(fit(x).transform(x)[:, 0]) > 0.5


def test_a_wide_table_gets_components_that_credit_their_columns(rng):
    factor = rng.normal(size=(30, 1))
    x = rng.normal(size=(30, 100)) + 5 * factor * (np.arange(100) < 40)
    encoder = fit(x)
    first = np.argmax(encoder.layout(schema([0] * 100)).blocks == "components")
    assert abs(np.corrcoef(encoder.transform(x)[:, first], factor[:, 0])[0, 1]) > 0.98
    credit = encoder.attribute(schema([0] * 100), np.eye(encoder.n_inputs)[first])
    assert credit[:40].min() > credit[40:].max()
    assert credit.sum() == pytest.approx(1)
