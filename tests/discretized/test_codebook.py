import math

import numpy as np
import pytest
from scipy import stats

from skbayesdisc._model.codebook import Codebook
from tests.discretized.problems import CODEBOOK, DOUBLE


@pytest.mark.parametrize("n_bisections", [0, 1, 3, 6])
def test_each_code_is_the_median_and_variance_of_its_interval(n_bisections):
    expected = []
    for depth in range(n_bisections + 1):
        edges = stats.norm.ppf(np.linspace(0, 1, 2**depth + 1))
        intervals = stats.truncnorm(edges[:-1], edges[1:])
        length = np.full(2**depth, math.log(2**depth * (n_bisections + 1)))
        expected += zip(intervals.median(), length, intervals.var(), strict=True)

    codebook = Codebook.bisected(n_bisections, DOUBLE)

    np.testing.assert_allclose(np.transpose(codebook), sorted(expected), atol=1e-9)
    assert (-codebook.lengths).exp().sum() == pytest.approx(1)


def test_the_reports_31_codes():
    values, lengths, variances = CODEBOOK
    bits = lengths / math.log(2)
    assert len(values) == 31
    assert values[[15, 23, 30]].tolist() == pytest.approx([0, 0.674490, 1.862732], abs=1e-6)
    assert variances[[15, 23]].tolist() == pytest.approx([1, 0.363380], abs=1e-6)
    assert CODEBOOK.variance == pytest.approx(0.588417, abs=1e-6)
    assert 2**-bits @ bits == pytest.approx(4.321928, abs=1e-6)
    assert bits[15] == pytest.approx(math.log2(5))
