"""Time the reading of a mixed table against skrub's, and one row's prediction against an MLP's.

python -m benchmarks.messy_speed [--rows N]

Reading is all that a fit does before it trains: choosing readers, reading, and encoding.
"""

import argparse
import time
import timeit
import tracemalloc
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import gen_batches
from threadpoolctl import threadpool_limits

from benchmarks import messy_data
from skbayesdisc import DiscretizedPosteriorMLPClassifier
from skbayesdisc._estimators.columns import check_table
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.readers import calendar
from skbayesdisc._tables.rows import merge_duplicates
from skbayesdisc._tables.schema import Schema


def mixed(n_rows: int) -> pd.DataFrame:
    """Make 14 numbers, 10 categories, 3 dates, a price as text, an identifier and a sentence."""
    rng = np.random.default_rng(0)
    columns: dict[str, Any] = {f"number {i}": rng.normal(size=n_rows) for i in range(14)}
    for i in range(10):
        columns[f"category {i}"] = rng.choice(messy_data.VOCABULARY[: 3 + 3 * i], n_rows)
    columns["typed date"] = messy_data.times(rng, n_rows)
    columns["ISO time"] = messy_data.times(rng, n_rows).astype(str)
    columns["written day"] = messy_data.times(rng, n_rows).dt.strftime("%d/%m/%Y")
    columns["price"] = [f"${price:,.2f}" for price in rng.lognormal(7, 1, n_rows)]
    columns["customer"] = [f"C{i:07}" for i in range(n_rows)]
    columns["note"] = messy_data.sentences(rng, n_rows)
    return pd.DataFrame(columns)


def read(X: pd.DataFrame) -> np.ndarray:
    """Turn a table into a network's inputs."""
    calendar.readings.cache_clear()
    calendar.parse.cache_clear()
    table, labels, weights = (
        check_table(BaseEstimator(), X, reset=True),
        X.index % 2,
        np.ones(len(X)),
    )
    schema, _ = Schema.infer(table, labels.to_numpy(), weights, {})
    matrix, _, weights = merge_duplicates(schema.read(table), labels.to_numpy(), weights)
    encoder = Encoder.fit(schema, matrix, weights)
    inputs = np.empty((len(matrix), encoder.n_inputs), np.float32)
    for rows in gen_batches(len(matrix), 1024):
        inputs[rows] = encoder.transform(matrix[rows])
    return inputs


def seconds(call: Callable[[], Any]) -> float:
    """Give a call's processor time."""
    start = time.process_time()
    call()
    return time.process_time() - start


def megabytes(call: Callable[[], Any]) -> float:
    """Give the peak of what a call allocates."""
    tracemalloc.start()
    call()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def one_row() -> None:
    """Print the time to predict one row of 14 numbers and 10 categories."""
    X = mixed(300).iloc[:, :24]
    columns = make_column_transformer(
        (StandardScaler(), X.columns[:14]), (OneHotEncoder(handle_unknown="ignore"), X.columns[14:])
    )
    for model in DiscretizedPosteriorMLPClassifier(), make_pipeline(columns, MLPClassifier()):
        predict = partial(model.fit(X, X.index % 2).predict_proba, X[:1])
        best = min(timeit.repeat(predict, timer=time.process_time, number=50)) / 50
        print(f"one row, {type(model).__name__}: {1000 * best:.2f} ms")


def main() -> None:
    """Print the times, and how ours and its memory grow with the rows."""
    from skrub import TableVectorizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    large = mixed(parser.parse_args().rows)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for X in large[: len(large) // 10], large:
            ours = partial(read, X)
            print(f"{len(X):,} rows: {seconds(ours):.2f} s, {megabytes(ours):.0f} MB")
        print(f"skrub: {seconds(partial(TableVectorizer().fit_transform, large)):.2f} s")
        plain = large.drop(columns=["price", "customer", "note"])
        print(f"without the price, identifier and sentence: {seconds(partial(read, plain)):.2f} s")
        print(f"skrub: {seconds(partial(TableVectorizer().fit_transform, plain)):.2f} s")
        one_row()


if __name__ == "__main__":
    main()
