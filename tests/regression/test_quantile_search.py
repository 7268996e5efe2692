"""A few quantiles are searched for, and many are read off a table: both ways must agree."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.common import lie_regressor
from tests.regression.labels import KINDS, simulate


@pytest.mark.parametrize("kind", KINDS)
def test_a_quantile_is_the_same_alone_and_among_many(kind):
    X, y = simulate(kind, 60)
    model, levels = lie_regressor().fit(X, y), np.r_[1e-9, np.arange(1, 40) / 40, 1 - 1e-9]
    among_many = model.predict_quantiles(X, levels)
    assert_allclose(model.predict_quantiles(X, levels[::10]), among_many[:, ::10])
