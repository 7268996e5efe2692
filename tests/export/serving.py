"""Running an exported model as a user would."""

import onnx
import onnxruntime
import pandas as pd
from numpy.testing import assert_allclose
from sklearn.base import is_classifier

from skbayesdisc import to_onnx

LEVELS = [0.05, 0.5, 0.95]


def session_of(model, **options):
    graph = to_onnx(model, **options)
    onnx.checker.check_model(graph, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), settings)


def run(session, X):
    X = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    feed = {}
    for name, kind in ((each.name, each.type) for each in session.get_inputs()):
        cells = X[[name]].astype(float if kind == "tensor(double)" else "string")
        feed[name] = cells.to_numpy() if kind == "tensor(double)" else cells.fillna("").to_numpy()
    names = [each.name for each in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_same(model, X, session=None):
    served = run(session or session_of(model), X)
    if is_classifier(model):
        expected = {"probabilities": model.predict_proba(X)}
    else:
        expected = {"mean": model.predict(X), "quantiles": model.predict_quantiles(X, LEVELS)}
    assert list(served) == list(expected)
    for name, values in expected.items():
        assert served[name].shape == values.shape
        assert_allclose(served[name], values, rtol=0, atol=1e-4, equal_nan=False)
