import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

from skbayesdisc.inspection import importance
from tests.common import blobs, discretized, lie
from tests.inspection.cases import each_of_six, fitted, prediction, table


@each_of_six
def test_of_two_rows_it_is_the_change_when_they_swap_a_cell(make):
    model, X = fitted(make), table()[0].iloc[[3, 20]]
    result = importance(model, X, n_samples=10)
    assert_array_equal(result.feature_names, X.columns)
    for name, average in zip(X.columns, result.average, strict=True):
        changes = prediction(model, X.assign(**{name: X[name].array[::-1]})) - prediction(model, X)
        squares = (changes**2).sum(axis=1) / 2 if is_classifier(model) else changes**2
        assert average == pytest.approx(np.sqrt(squares.mean()), abs=1e-9)


@each_of_six
def test_intervals_hold_their_averages_and_widen_with_coverage(make):
    model, X = fitted(make), table()[0]
    wide, narrow = (importance(model, X, n_samples=100, coverage=c) for c in (0.9, 0.3))
    ends = [wide.interval[:, 0], narrow.interval[:, 0], wide.average, narrow.interval[:, 1]]
    assert (np.diff([np.zeros(5), *ends, wide.interval[:, 1]], axis=0) >= 0).all()
    assert not wide.interval[-1].any()  # The constant column.


def test_each_draw_has_its_own_importance():
    model, X = fitted(lie), table()[0].iloc[[3, 20]]
    changes = model.sample_proba(X.assign(dose=X["dose"].array[::-1])) - model.sample_proba(X)
    expected = np.sqrt((changes**2).sum(axis=2).mean(axis=1) / 2)
    assert_allclose(importance(model, X, n_samples=2).draws[:, 0], expected)


def test_one_draw_has_no_doubt():
    X, y = blobs()
    result = importance(discretized(integration="mean").fit(X, y), X)
    assert result.average.all()
    assert_allclose(result.interval.T, [result.average] * 2)


def test_one_row_cannot_be_shuffled():
    with pytest.raises(ValueError, match="X has 1 row"):
        importance(fitted(lie), table()[0][:1])
