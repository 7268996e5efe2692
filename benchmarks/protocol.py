"""The tables, splits and scores that the small-table benchmarks share."""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import BaseEstimator
from sklearn.model_selection import StratifiedShuffleSplit

N_SPLITS = 3


class Split(NamedTuple):
    """One division of one table."""

    table: str
    number: int
    X_train: pd.DataFrame
    y_train: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray


def read_tables(folder: Path | None) -> dict[str, pd.DataFrame]:
    """Read the CSV files that have a ``target`` column, or scikit-learn's bundled sets."""
    if folder is None:
        names = ("breast_cancer", "digits", "iris", "wine")
        return {name: getattr(datasets, f"load_{name}")(as_frame=True).frame for name in names}
    frames = {path.name.split(".")[0]: pd.read_csv(path) for path in sorted(folder.glob("*.csv*"))}
    return {name: frame for name, frame in frames.items() if "target" in frame}


def splits(name: str, frame: pd.DataFrame, max_rows: int = 500) -> Iterator[Split]:
    """Yield stratified splits; test rows of a class that training lacks are left out."""
    X, y = frame.drop(columns="target"), frame["target"].to_numpy().astype(str)
    n_train = min(max_rows, 2 * len(y) // 3)
    n_test = min(max(2000, max_rows), len(y) - n_train)
    splitter = StratifiedShuffleSplit(
        N_SPLITS, train_size=n_train, test_size=n_test, random_state=0
    )
    for number, (train, test) in enumerate(splitter.split(X, y)):
        test = test[np.isin(y[test], y[train])]
        yield Split(name, number, X.iloc[train], y[train], X.iloc[test], y[test])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `chosen_splits` reads."""
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--tables", nargs="+", help="only these tables")
    parser.add_argument("--splits", type=int, default=N_SPLITS, help="only the first splits")
    parser.add_argument("--rows", type=int, default=500, help="the most training rows")
    parser.add_argument("--noise", type=int, default=0, help="columns of noise to add")
    parser.add_argument("--shuffle", action="store_true", help="shuffle the labels")


def chosen_splits(arguments: argparse.Namespace) -> Iterator[Split]:
    """Yield the chosen splits of the chosen tables, spoilt as the arguments ask."""
    for folder in arguments.folders or [None]:
        for name, frame in read_tables(folder).items():
            if arguments.tables and name not in arguments.tables:
                continue
            rng = np.random.default_rng(0)
            noise = pd.DataFrame(rng.normal(size=(len(frame), arguments.noise)))
            frame = pd.concat([frame, noise.add_prefix("noise_")], axis=1)
            if arguments.shuffle:
                frame["target"] = rng.permutation(frame["target"])
            yield from islice(splits(name, frame, arguments.rows), arguments.splits)


def clipped_log_loss(y: np.ndarray, proba: np.ndarray, classes: np.ndarray) -> float:
    """Log loss with probabilities clipped at 1e-15, which is what an unseen class gets."""
    given_to_truth = (proba * (y[:, None] == classes)).sum(axis=1)
    return float(-np.log(given_to_truth.clip(min=1e-15)).mean())


def neg_log_loss(model: BaseEstimator, X: np.ndarray, y: np.ndarray) -> float:
    """Score a fold of a search, even one that lacks a rare class."""
    return -clipped_log_loss(y, model.predict_proba(X), model.classes_)


def relative_log_loss(split: Split, proba: np.ndarray) -> float:
    """Test log loss over that of predicting the training class frequencies."""
    classes, counts = np.unique(split.y_train, return_counts=True)
    guess = clipped_log_loss(split.y_test, counts / counts.sum(), classes)
    return clipped_log_loss(split.y_test, proba, classes) / guess
