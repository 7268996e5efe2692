"""Read columns as a fit would, without training anything."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import settings
from sklearn.base import BaseEstimator

from skbayesdisc._estimators.columns import check_table
from skbayesdisc._tables.schema import Schema

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)


def table(X):
    return check_table(BaseEstimator(), X, reset=True)


def infer(X, labels=None, weights=None, declared=None):
    """Give the schema and its notes."""
    rows = table(X)
    labels = np.zeros(len(rows), int) if labels is None else np.asarray(labels)
    weights = np.ones(len(rows)) if weights is None else np.asarray(weights, float)
    return Schema.infer(rows, labels, weights, declared or {})


class Fitted(NamedTuple):
    """One column, fitted beside a column of noise."""

    schema: Schema
    note: str
    fields: np.ndarray

    @property
    def reader(self):
        return self.schema.reader(0)

    @property
    def kind(self):
        return self.reader.column_kind

    @property
    def values(self):
        return self.fields[:, 0]

    def read(self, cells, judge=False):
        matrix = self.schema.read(table(beside_noise(cells)), judge=judge)
        return matrix[:, self.schema.fields_of(0)]


def beside_noise(cells, name="c"):
    cells = pd.Series(cells, dtype=object) if isinstance(cells, list) else cells
    return pd.DataFrame({name: cells, "noise": np.random.default_rng(0).normal(size=len(cells))})


def fit(cells, name="c", labels=None, kind=None):
    X = beside_noise(cells, name)
    schema, notes = infer(X, labels, declared=kind and {0: kind})
    return Fitted(schema, notes.get(0, ""), schema.read(table(X))[:, schema.fields_of(0)])
