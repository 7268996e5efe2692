"""Fit one model on one split, on one thread, and remember what the peers predicted."""

import time
import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from benchmarks.peers import PEERS
from benchmarks.protocol import Split

CACHE = Path(".benchmark_cache")


def run(model: BaseEstimator, split: Split, caught: set | None = None) -> tuple[np.ndarray, float]:
    """Give the test probabilities and the processor seconds; add kinds of warning to ``caught``."""
    with threadpool_limits(1), warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        start = time.process_time()
        model.fit(split.X_train, split.y_train)
        proba = model.predict_proba(split.X_test)
        seconds = time.process_time() - start
    if caught is not None:
        caught.update(warning.category for warning in seen)
    return proba, seconds


def run_peer(name: str, split: Split, *, refresh: bool = False) -> tuple[np.ndarray, float]:
    """Run a peer, unless the cache holds its result on these very rows."""
    rows = [pd.util.hash_pandas_object(X).to_numpy() for X in (split.X_train, split.X_test)]
    path = CACHE / f"{name}-{joblib.hash([*rows, split.y_train])}.joblib"
    if refresh or not path.exists():
        CACHE.mkdir(exist_ok=True)
        joblib.dump(run(PEERS[name](split.X_train), split), path)
    return joblib.load(path)
