"""Which repeated rows are taken for copies."""

import numpy as np
import pytest
from scipy.special import expit

from skbayesdisc._tables.copies import evidence_factor
from skbayesdisc._tables.rows import merge_duplicates


def factor(X, y):
    matrix, _, totals = merge_duplicates(X.astype(float), y.astype(int), np.ones(len(y)))
    return evidence_factor(matrix, totals)


@pytest.mark.parametrize("n_rows", [500, 3000])
def test_rare_flags_with_a_rare_label_recur_by_chance(n_rows):
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, 20)) < 0.08
    assert factor(X, rng.random(n_rows) < expit(X[:, :3] @ [3.5, 3.5, 2] - 7)) == 1


def test_a_small_grid_recurs_by_chance_as_codes_and_as_dummies():
    codes = np.random.default_rng(0).integers(5, size=(2000, 3))
    y = codes.sum(axis=1) > 6
    assert factor(codes, y) == factor(np.eye(5)[codes].reshape(2000, 15), y) == 1


@pytest.mark.parametrize("n_values", [2, 10, 10**6])
def test_a_join_of_varied_rows_makes_copies(n_values):
    rng = np.random.default_rng(0)
    X, y = rng.integers(n_values, size=(100, 20)), rng.random(100) < 0.5
    assert factor(X.repeat(3, axis=0), y.repeat(3)) == pytest.approx(1 / 3)
