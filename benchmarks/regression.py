"""The regressors against their peers, and against published errors.

    python -m benchmarks.regression tables FOLDER [--models ...]   # CSV files with a `target`.
    python -m benchmarks.regression uci FOLDER [--splits N]        # With NAME.splits.npz.
    python -m benchmarks.regression tabarena FOLDER                # With `is_test`, and index.csv.
    python -m benchmarks.regression time FOLDER                    # Over the classifier's.

Times are processor seconds on one thread.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import ShuffleSplit
from threadpoolctl import threadpool_limits

from benchmarks.protocol import Split, read_tables
from benchmarks.regression_peers import PEERS, Prediction
from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
    LieGroupBayesRegressor,
    PosteriorEnsembleRegressor,
)
from skbayesdisc.metrics import crps, interval_coverage

LEVELS = np.r_[(np.arange(100) + 0.5) / 100, 0.05, 0.95]  # For the CRPS, then the 90% interval.
N_SPLITS = 2


def _ours(kind: type, split: Split, levels: np.ndarray) -> Prediction:
    model = kind(random_state=split.number).fit(split.X_train, split.y_train)
    return model.predict(split.X_test), model.predict_quantiles(split.X_test, levels)


MODELS = {
    "discretized": partial(_ours, DiscretizedPosteriorMLPRegressor),
    "lie": partial(_ours, LieGroupBayesRegressor),
    "ensemble": partial(_ours, PosteriorEnsembleRegressor),
} | PEERS


def _split(name: str, number: int, frame: pd.DataFrame, train: object, test: object) -> Split:
    X, y = frame.drop(columns="target"), frame["target"].to_numpy(float)
    return Split(name, number, X.iloc[train], y[train], X.iloc[test], y[test])


def _small_splits(folder: Path) -> Iterator[Split]:
    for name, frame in read_tables(folder).items():
        n_train = min(500, 2 * len(frame) // 3)
        sizes = {"train_size": n_train, "test_size": min(2000, len(frame) - n_train)}
        for number, rows in enumerate(ShuffleSplit(N_SPLITS, random_state=0, **sizes).split(frame)):
            yield _split(name, number, frame, *rows)


def _score(name: str, split: Split) -> dict[str, object]:
    start = time.process_time()
    mean, quantiles = MODELS[name](split, LEVELS)
    seconds = time.process_time() - start
    known, y = split.y_train, split.y_test
    quantiles = quantiles.clip(min=0) if known.min() >= 0 else quantiles
    guess = np.tile(np.quantile(known, LEVELS[:-2]), (len(y), 1))
    return {
        "model": name,
        "table": split.table,
        "crps": crps(y, quantiles[:, :-2]) / crps(y, guess),
        "rmse": root_mean_squared_error(y, mean) / np.sqrt(np.mean((y - known.mean()) ** 2)),
        "coverage": interval_coverage(y, quantiles[:, -2:]),
        "seconds": seconds,
    }


def tables(options: argparse.Namespace) -> None:
    """Print each table's relative CRPS, and each model's means."""
    splits = _small_splits(options.folder)
    scores = pd.DataFrame([_score(name, split) for split in splits for name in options.models])
    by_table = scores.groupby(["model", "table"], sort=False).mean()
    print(by_table["crps"].unstack(0).round(3).to_string())
    by_model = by_table.groupby("model", sort=False)
    summary = by_model.mean().assign(seconds=by_model["seconds"].median())
    print(summary.assign(least_coverage=by_model["coverage"].min()).round(3).to_string())


def _rmse(split: Split) -> float:
    model = DiscretizedPosteriorMLPRegressor(random_state=split.number)
    predicted = model.fit(split.X_train, split.y_train).predict(split.X_test)
    return root_mean_squared_error(split.y_test, predicted)


def uci(options: argparse.Namespace) -> None:
    """Print the mean RMSE over Gal's splits, with its standard error."""
    for name, frame in read_tables(options.folder).items():
        tests = np.load(options.folder / f"{name}.splits.npz")["test"][: options.splits]
        errors = [
            _rmse(_split(name, i, frame, np.setdiff1d(np.arange(len(frame)), test), test))
            for i, test in enumerate(tests)
        ]
        error = np.std(errors) / np.sqrt(len(errors))
        print(f"{name:10}{np.mean(errors):10.4g} +- {error:.2g}", flush=True)


def tabarena(options: argparse.Namespace) -> None:
    """Print the RMSE on each regression task, beside TabPFN-3's published one."""
    index = pd.read_csv(options.folder / "index.csv", index_col="name").query("metric == 'rmse'")
    frames, ratios = read_tables(options.folder), []
    for name, published in index["TabPFN-3"].items():
        is_test = frames[name].pop("is_test").to_numpy(bool)
        error = _rmse(_split(name, 0, frames[name], ~is_test, is_test))
        ratios.append(error / published)
        print(f"{name:14}{error:8.4g}{published:8.4g}", flush=True)
    print(f"geometric mean of the ratios: {np.exp(np.log(ratios).mean()):.3f}")


def time_ratio(options: argparse.Namespace) -> None:
    """Print the regressor's time to fit over the classifier's, on the label cut at its mean."""
    ratios = []
    for split in _small_splits(options.folder):
        if split.number == 0:
            y, clock = split.y_train, [time.process_time()]
            DiscretizedPosteriorMLPClassifier(random_state=0).fit(split.X_train, y > y.mean())
            clock.append(time.process_time())
            DiscretizedPosteriorMLPRegressor(random_state=0).fit(split.X_train, y)
            ratios.append((time.process_time() - clock[1]) / (clock[1] - clock[0]))
    print(f"median {np.median(ratios):.2f}, greatest {max(ratios):.2f}")


def main() -> None:
    """Run the part that the command line names."""
    parts = {"tables": tables, "uci": uci, "tabarena": tabarena, "time": time_ratio}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["discretized", *PEERS])
    parser.add_argument("--splits", type=int, default=20)
    options = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        parts[options.part](options)


if __name__ == "__main__":
    main()
