"""Time what a fitted model is asked to do, in processor time on one thread.

python -m benchmarks.serving calls [--rows 10000]
python -m benchmarks.serving peer [--rows 1000000]
python -m benchmarks.serving draws CLASSIFICATION_FOLDER REGRESSION_FOLDER
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import onnxruntime
import pandas as pd
import torch
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import make_classification
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from benchmarks import protocol, regression
from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
    LieGroupBayesClassifier,
    inspection,
    load,
    metrics,
    plotting,
    save,
    to_onnx,
)

Call = Callable[[], object]
N_TRAIN, N_FEW = 500, 2  # A column cannot be shuffled among fewer than two rows.
N_DRAWS = 128, 32, 16, 8


def tables(n_rows: int) -> tuple[np.ndarray, pd.DataFrame, np.ndarray]:
    """Make rows of 20 numbers, and the same with 5% gaps and six columns cut into levels."""
    X, y = make_classification(n_rows, 20, n_informative=10, n_classes=3, random_state=0)
    X /= X.std(axis=0)
    frame = pd.DataFrame(X).add_prefix("x").mask(np.random.default_rng(0).random(X.shape) < 0.05)
    for name in frame.columns[:6]:
        levels = ["lowest", "low", "middle", "high", "highest"]
        frame[name] = pd.qcut(frame[name], 5, levels).astype(object)
    return X, frame, y


def seconds(call: Call, at_least: float = 0.3) -> float:
    """Give the best of as many runs as take so many seconds together."""
    times = []
    while sum(times) < at_least:
        times.append(timeit.timeit(call, timer=time.process_time, number=1))
    return min(times)


def served(model: object, rows: np.ndarray | pd.DataFrame, **export: object) -> Call:
    """Export a model, and give a call that predicts rows which are already in columns."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(to_onnx(model, **export).SerializeToString(), options)
    frame = rows if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows).add_prefix("x")
    feed = {
        each.name: frame[[each.name]].to_numpy(float, na_value=np.nan).copy()
        if each.type == "tensor(double)"
        else frame[[each.name]].astype("string").to_numpy(object, na_value="")
        for each in session.get_inputs()
    }
    return partial(session.run, None, feed)


def drawn(display: type, *arguments: object) -> None:
    """Make a display, and render its figure."""
    figure = display.from_estimator(*arguments).figure_
    figure.canvas.draw()
    plt.close(figure)


def calls_on_rows(models: dict, X: pd.DataFrame, y: np.ndarray, z: np.ndarray) -> dict[str, Call]:
    """List the calls that take rows, given their classes ``y`` and numeric labels ``z``."""
    calls, classifier, regressor = {}, models["classifier"], models["regressor"]
    more = {"predict_cdf": [z], "predict_quantiles": [np.arange(1, 100) / 100]}
    for kind, model in {"classifier": classifier, "regressor": regressor}.items():
        for name in dir(model):
            if name.startswith(("predict", "sample_")):
                calls[f"{kind}.{name}"] = partial(getattr(model, name), X, *more.get(name, []))
        calls[f"{kind}, onnxruntime"] = served(model, X)
        calls[f"{kind}, effect"] = partial(inspection.effect, model, X, "x10")
        calls[f"{kind}, importance"] = partial(inspection.importance, model, X)
    calls["regressor, onnxruntime, mean"] = served(regressor, X, quantiles=[])
    proba, ends = classifier.predict_proba(X), regressor.predict_interval(X)
    for score in log_loss, metrics.calibration_error, metrics.risk_coverage_auc:
        calls[score.__name__] = partial(score, y, proba, labels=classifier.classes_)
    for score in metrics.crps, metrics.interval_coverage:
        calls[score.__name__] = partial(score, z, ends)
    for display, arguments in {
        plotting.EffectDisplay: (classifier, X, "x10"),
        plotting.ImportanceDisplay: (classifier, X),
        plotting.RiskCoverageDisplay: (classifier, X, y),
        plotting.UncertaintyDisplay: (models["plane"], X[["x10", "x11"]], y),
    }.items():
        calls[display.__name__] = partial(drawn, display, *arguments)
    return calls


def calls_on_model(model: object, path: Path) -> dict[str, Call]:
    """List the calls that take a model alone."""
    return {
        "save, predict_only": partial(save, model, path, predict_only=True),
        "save": partial(save, model, path),
        "load": partial(load, path),
        "to_onnx": partial(to_onnx, model),
        "to_onnx, 16 draws": partial(to_onnx, model, n_draws=16),
        "CodebookDisplay": partial(drawn, plotting.CodebookDisplay, model),
        "FilterDisplay": partial(drawn, plotting.FilterDisplay, model),
    }


def show(columns: dict[str, dict[str, Call]]) -> None:
    """Print a table of milliseconds."""
    times = {key: {k: seconds(c) for k, c in calls.items()} for key, calls in columns.items()}
    print((1000 * pd.DataFrame(times)).round(2).to_string(), flush=True)


def time_calls(n_rows: int) -> None:
    """Time every public call but fit, on few rows and many, or on a small model and a large one."""
    X, frame, y = tables(N_TRAIN + n_rows)
    z = np.exp(X[:, 10] / 2 + (y == 1) + np.random.default_rng(0).normal(size=len(y)) / 4)
    classifier = partial(DiscretizedPosteriorMLPClassifier, random_state=0)
    known = frame[:N_TRAIN]
    models = {
        "classifier": classifier().fit(known, y[:N_TRAIN]),
        "regressor": DiscretizedPosteriorMLPRegressor(random_state=0).fit(known, z[:N_TRAIN]),
        "plane": classifier().fit(known[["x10", "x11"]], y[:N_TRAIN]),
    }
    parts = {f"{n} rows": slice(N_TRAIN, N_TRAIN + n) for n in (N_FEW, n_rows)}
    show({key: calls_on_rows(models, frame[p], y[p], z[p]) for key, p in parts.items()})
    with tempfile.TemporaryDirectory() as folder:
        columns = {}
        for n_columns in 16, 1024:
            X, y = make_classification(100, n_columns, random_state=0)
            model = classifier(preprocessing=None).fit(X, y)
            columns[f"{n_weights(model):,} weights"] = calls_on_model(model, Path(folder, "model"))
        show(columns)
    for modules in "sklearn.neural_network, torch", "skbayesdisc":
        before = sum(os.times()[2:4])
        subprocess.run([sys.executable, "-c", f"import {modules}"], check=True)
        print(f"import {modules}: {sum(os.times()[2:4]) - before:.1f} s")


def n_weights(model: object) -> int:
    """Count the weights of all draws."""
    return sum(layer.size for layer in model.coef_draws_)


def mlp_for_frames() -> object:
    """Make what a user of scikit-learn would write for such a frame."""
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, MLPClassifier(random_state=0))


def time_beside_peer(n_rows: int) -> None:
    """Time ``predict_proba`` beside ``MLPClassifier``'s, and the machine's matrix products."""
    X, frame, y = tables(N_TRAIN)
    many = np.random.default_rng(0).normal(size=(n_rows, X.shape[1]))
    for train, peer, cases in [
        (X, MLPClassifier(random_state=0), {"array row": X[:1], f"{n_rows:,} rows": many}),
        (frame, mlp_for_frames(), {"frame row": frame[:1]}),
    ]:
        peer.fit(train, y)
        kinds = {"discretized": DiscretizedPosteriorMLPClassifier, "lie": LieGroupBayesClassifier}
        models = {name: kind(random_state=0).fit(train, y) for name, kind in kinds.items()}
        print(*(f"{name}: {n_weights(model):,} weights" for name, model in models.items()))
        for title, rows in cases.items():
            print(title, "in ms, and over MLPClassifier's")
            calls = {}
            for name, model in models.items():
                if len(rows) == 1:  # `time_calls` has Python's time on many.
                    calls[f"{name}, Python"] = partial(model.predict_proba, rows)
                for n in N_DRAWS if name == "discretized" else N_DRAWS[:1]:
                    calls[f"{name}, onnxruntime, {n} draws"] = served(model, rows, n_draws=n)
            # The peer's first calls also wait for the system to find it memory.
            unit = min(seconds(partial(peer.predict_proba, rows)) for _ in range(3))
            print(f"  {'MLPClassifier':36}{1000 * unit:12.3f}")
            for name, call in calls.items():
                own = seconds(call)
                print(f"  {name:36}{1000 * own:12.3f}{own / unit:8.2f}", flush=True)
    for dtype in np.float32, np.float64:
        square = np.ones((1024, 1024), dtype)
        rate = 2 * len(square) ** 3 / seconds(partial(np.matmul, square, square))
        print(f"Products of {dtype.__name__} matrices: {rate / 1e9:.0f} GFLOP/s")


def exports(model: object) -> bool:
    """Tell whether a graph can read a model's columns, and say why not."""
    try:
        to_onnx(model)
    except ValueError as error:
        print(f"A table is left out. {error}")
        return False
    return True


def score_fewer_draws(classification: Path, numeric: Path) -> None:
    """Score graphs of fewer draws, on the first split of each table."""
    losses, scores, levels = [], [], regression.LEVELS
    for name, frame in protocol.read_tables(classification).items():
        split = next(protocol.splits(name, frame))
        model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(split.X_train, split.y_train)
        if exports(model):
            outputs = [served(model, split.X_test, n_draws=n)()[0] for n in N_DRAWS]
            losses.append([protocol.relative_log_loss(split, proba) for proba in outputs])
    print(f"Draws {N_DRAWS}; relative log loss on {len(losses)} tables", np.mean(losses, 0))
    for split in (each for each in regression._small_splits(numeric) if each.number == 0):
        model = DiscretizedPosteriorMLPRegressor(random_state=0).fit(split.X_train, split.y_train)
        if not exports(model):
            continue
        y, guess = split.y_test, np.quantile(split.y_train, levels[:-2])
        unit = metrics.crps(y, np.tile(guess, (len(y), 1)))
        outputs = [served(model, split.X_test, n_draws=n, quantiles=levels)()[1] for n in N_DRAWS]
        scores.append([[metrics.crps(y, q[:, :-2]) / unit for q in outputs]])
        scores[-1].append([metrics.interval_coverage(y, q[:, -2:]) for q in outputs])
    print(f"Relative CRPS and coverage on {len(scores)} tables", *np.mean(scores, 0))


def main() -> None:
    """Run one part, with models at their defaults."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["calls", "peer", "draws"])
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--rows", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    plt.switch_backend("agg")
    with threadpool_limits(1):
        if arguments.part == "calls":
            time_calls(arguments.rows or 10**4)
        elif arguments.part == "peer":
            time_beside_peer(arguments.rows or 10**6)
        else:
            score_fewer_draws(*arguments.folders)


if __name__ == "__main__":
    main()
