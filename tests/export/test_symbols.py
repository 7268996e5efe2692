"""A function gives the same on symbols, in onnxruntime, as on arrays."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose

from skbayesdisc._io.onnx import graph

FUNCTIONS = {
    "gaps stay": lambda x: x.clip(np.arange(7) / -7, 0.5),
    "gaps go": lambda x: np.fmax(x, 0),
    "booleans count": lambda x: (np.isnan(x) | ~(x > 0)) - 0.5,
    "indices": lambda x: x[:, None, 1:-1][..., 0, [2, 0]],
    "runs": lambda x: np.maximum.reduceat(np.fmax(x, -1), np.array([0, 3, 4]), axis=1),
    "a broken line": lambda x: np.interp(x, np.array([-1, 0, 0, 2]), np.array([5, 1, 1, 3])),
    "sorted": lambda x: np.sort(np.fmax(x, -1), 1),
    "stacked": lambda x: np.stack([x, -x], -1) @ np.array([1, 3]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_of_numpy(name):
    x = np.random.default_rng(0).normal(size=(10, 7))
    x[::3, ::2] = np.nan
    symbol = graph.placeholder(7, np.float64)
    model = graph.model({"x": symbol}, {"y": graph.in_chunks(FUNCTIONS[name], symbol, 4)}, {})
    [y] = onnxruntime.InferenceSession(model.SerializeToString()).run(None, {"x": x})
    assert np.shape(y) == np.shape(FUNCTIONS[name](x))
    assert_allclose(y, FUNCTIONS[name](x), rtol=1e-14)


@pytest.mark.parametrize(
    "function",
    [np.median, np.arctan, len, lambda x: x if x > 0 else -x, lambda x: x[:, ::2], np.asarray],
)
def test_what_cannot_be_recorded_is_an_error_and_no_wrong_graph(function):
    with pytest.raises(TypeError):
        function(graph.placeholder(7, np.float64))
