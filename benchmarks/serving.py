"""Time predictions in Python and in onnxruntime, beside ``MLPClassifier``, on one thread.

python -m benchmarks.serving [--rows 1000000]
"""

import argparse
import timeit
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import onnxruntime
import pandas as pd
import torch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from skbayesdisc import DiscretizedPosteriorMLPClassifier, LieGroupBayesClassifier, to_onnx

Call = Callable[[], object]
OURS = {"discretized": DiscretizedPosteriorMLPClassifier, "lie": LieGroupBayesClassifier}


def tables() -> tuple[np.ndarray, pd.DataFrame, np.ndarray]:
    """Make 500 rows of 20 numbers, and the same with 5% gaps and six columns cut into levels."""
    X, y = make_classification(500, 20, n_informative=10, n_classes=3, random_state=0)
    X /= X.std(axis=0)
    frame = pd.DataFrame(X).add_prefix("column ")
    frame = frame.mask(np.random.default_rng(0).random(X.shape) < 0.05)
    for name in frame.columns[:6]:
        levels = ["lowest", "low", "middle", "high", "highest"]
        frame[name] = pd.qcut(frame[name], 5, levels).astype(object)
    return X, frame, y


def mlp_for_frames() -> object:
    """Make what a user of scikit-learn would write for such a frame."""
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, MLPClassifier(random_state=0))


def served(model: object, rows: np.ndarray | pd.DataFrame) -> Call:
    """Export a model, and give a call that predicts rows which are already in columns."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx(model).SerializeToString(), options)
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows).add_prefix("x")
    frame = frame.fillna(dict.fromkeys(frame.select_dtypes(exclude="number"), ""))
    feed = {name: np.ascontiguousarray(frame[[name]]) for name in frame}
    return partial(session.run, None, feed)


def compare(title: str, peer: object, models: dict, rows: object, repeats: tuple[int, int]) -> None:
    """Print each call's best round. The calls take turns, so that all meet the same machine."""
    calls = {"MLPClassifier": partial(peer.predict_proba, rows)}
    for name, model in models.items():
        calls[f"{name}, Python"] = partial(model.predict_proba, rows)
        calls[f"{name}, onnxruntime"] = served(model, rows)
    n_rounds, number = repeats
    rounds = [[timeit.timeit(c, number=number) for c in calls.values()] for _ in range(n_rounds)]
    seconds = np.min(rounds, axis=0) / number
    if n_rounds == 1:  # The peer's first call also waits for the system to find it memory.
        seconds[0] = min(seconds[0], *timeit.repeat(calls["MLPClassifier"], number=1, repeat=2))
    print(title)
    for name, own in zip(calls, seconds, strict=True):
        print(f"  {name:26}{1000 * own:12.3f} ms{own / seconds[0]:8.2f} times", flush=True)


def main() -> None:
    """Fit the models at their defaults, and time them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    n_rows = parser.parse_args().rows
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    X, frame, y = tables()
    with threadpool_limits(1):
        mlp = MLPClassifier(random_state=0).fit(X, y)
        on_arrays = {name: kind(random_state=0).fit(X, y) for name, kind in OURS.items()}
        on_frames = {name: kind(random_state=0).fit(frame, y) for name, kind in OURS.items()}
        for name, model in on_arrays.items():
            weights = sum(layer.size for layer in model.coef_draws_)
            print(f"{name}: {weights:,} weights, {to_onnx(model).ByteSize() / 1e6:.1f} MB as ONNX")
        print(f"MLPClassifier: {sum(layer.size for layer in mlp.coefs_):,} weights")
        compare("One row of an array", mlp, on_arrays, X[:1], (10, 50))
        compare(
            "One row of a frame", mlp_for_frames().fit(frame, y), on_frames, frame[:1], (10, 20)
        )
        many = np.random.default_rng(0).normal(size=(n_rows, X.shape[1]))
        compare(f"{n_rows:,} rows of an array", mlp, on_arrays, many, (1, 1))


if __name__ == "__main__":
    main()
