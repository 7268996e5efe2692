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


def run(model: BaseEstimator, split: Split) -> tuple[np.ndarray, float]:
    """Return the test probabilities and the processor seconds to fit and predict."""
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.process_time()
        model.fit(split.X_train, split.y_train)
        proba = model.predict_proba(split.X_test)
        return proba, time.process_time() - start


def run_peer(name: str, split: Split, *, refresh: bool = False) -> tuple[np.ndarray, float]:
    """Run a peer, unless the cache holds its result on these very rows."""
    rows = [pd.util.hash_pandas_object(X).to_numpy() for X in (split.X_train, split.X_test)]
    path = CACHE / f"{name}-{joblib.hash([*rows, split.y_train])}.joblib"
    if refresh or not path.exists():
        CACHE.mkdir(exist_ok=True)
        joblib.dump(run(PEERS[name](split.X_train), split), path)
    return joblib.load(path)
