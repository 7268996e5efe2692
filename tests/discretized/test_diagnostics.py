import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from skbayesdisc._inference.mcmc import diagnostics

with warnings.catch_warnings():
    warnings.simplefilter("ignore")
    arviz = pytest.importorskip("arviz")


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    n_chains=st.integers(2, 5),
    n_draws=st.integers(8, 70),
    correlation=st.floats(-0.9, 0.99),
    shift=st.sampled_from([0, 0.5, 3]),
    decimals=st.sampled_from([0, 12]),
    seed=st.integers(0, 100),
)
def test_r_hat_and_ess_equal_arvizs(n_chains, n_draws, correlation, shift, decimals, seed):
    noise = np.random.default_rng(seed).normal(size=(3, n_chains, n_draws))
    values = lfilter([1], [1, -correlation], noise).round(decimals)
    values[:, 0] += shift
    np.testing.assert_allclose(diagnostics.r_hat(values), [arviz.rhat(v) for v in values])
    expected = [arviz.ess(v) for v in values]
    np.testing.assert_allclose(diagnostics.effective_sample_size(values), expected)


def test_the_standard_error_is_the_spread_of_the_mean():
    values = lfilter([1], [1, -0.5], np.random.default_rng(0).normal(size=(2000, 4, 64)))
    error = np.sqrt(np.mean(diagnostics.standard_error(values) ** 2))
    assert error == pytest.approx(values.mean((1, 2)).std(), rel=0.07)
