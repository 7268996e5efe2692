"""Any table gives probabilities, or a ValueError that names the cause."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from tests.common import assert_probabilities, each_estimator

CAUSES = re.compile(r"Column \d|no usable column|one class|sample_weight is zero")
CELLS = st.none() | st.booleans() | st.floats() | st.sampled_from(["a", "b", "", "2", "1,5"])


@st.composite
def problems(draw):
    n_rows = draw(st.integers(2, 16))

    def column(values):
        return st.lists(values, min_size=n_rows, max_size=n_rows)

    dtypes = st.sampled_from([bool, np.uint8, np.int64, np.float16, np.float32, np.float64])
    columns = st.lists(arrays(dtypes, n_rows) | column(CELLS), min_size=1, max_size=4)
    X = draw(arrays(dtypes, (n_rows, draw(st.integers(1, 20)))) | columns)
    classes = draw(st.sampled_from([(False, True), (-1, 7, 100), ("a", "b", "c", "d")]))
    weights = st.none() | column(st.sampled_from([1, 0, 1e-3, 0.5, 1000]))
    return X, draw(column(st.sampled_from(classes))), draw(weights)


@each_estimator
@pytest.mark.filterwarnings("ignore::UserWarning")  # Of odd weights and cells; NumPy's still fail.
# No shrinking: at a fit a step, it takes minutes, and the cases are small already.
@settings(
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],
)
@given(problem=problems())
@example(problem=([[0.0, 1e-234, 1e300]], [0, 1, 1], [1, 1, 0]))
@example(problem=([[-1.7e308, 1.7e308, 1.7e308, 0.0]], [0, 1, 1, 0], None))
def test_probabilities_or_a_named_cause(make, problem):
    X, y, weights = problem
    if isinstance(X, list):
        X = pd.DataFrame(dict(enumerate(X)))
    try:
        proba = make().fit(X, y, weights).predict_proba(X)
    except ValueError as error:
        if not CAUSES.search(str(error)):
            raise
    else:
        assert proba.shape == (len(X), len(set(y)))
        assert_probabilities(proba)
