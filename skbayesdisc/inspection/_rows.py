"""Rows that are read once, and then predicted many times with one column changed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from sklearn.utils import gen_batches

from skbayesdisc._estimators.base import PosteriorEstimator
from skbayesdisc._model.forecast import Forecast
from skbayesdisc._posterior import Posterior
from skbayesdisc._runtime import threads
from skbayesdisc._tables.schema import Schema
from skbayesdisc._tables.table import Table

_FLOATS_PER_BATCH = 2**18  # Of draws times outputs times rows: 1,024 rows of a default model.


class Rows(NamedTuple):
    """The fields of some rows, as each of a posterior's schemas reads them."""

    posterior: Posterior
    matrices: dict[Schema, np.ndarray]

    @classmethod
    def read(cls, posterior: Posterior, table: Table) -> Rows:
        """Read a table, with the warnings and errors of a prediction."""
        return cls(posterior, {s: s.read(table, judge=True) for s in posterior.schemas})

    def take(self, rows: slice | np.ndarray) -> Rows:
        """Keep some rows."""
        return Rows(self.posterior, {s: matrix[rows] for s, matrix in self.matrices.items()})

    def batches(self) -> Iterator[slice]:
        """Split the rows so that the `predictions` of a part take little memory."""
        size = _FLOATS_PER_BATCH // (self.posterior.n_draws * self.posterior.n_outputs)
        return gen_batches(len(next(iter(self.matrices.values()))), max(size, 1))

    def fields(self, schema: Schema, column: int) -> np.ndarray:
        """Give a copy of a column's fields (rows, fields)."""
        return self.matrices[schema][:, schema.fields_of(column)]

    def replaced(self, column: int, fields: Callable[[Schema, int], np.ndarray]) -> Rows:
        """Give the rows with other `fields` in one column."""
        matrices = {schema: matrix.copy() for schema, matrix in self.matrices.items()}
        for schema, matrix in matrices.items():
            matrix[:, schema.fields_of(column)] = fields(schema, column)
        return Rows(self.posterior, matrices)

    def predictions(self) -> np.ndarray:
        """Give each draw's probabilities or mean label, of shape (draws, classes or 1, rows)."""
        with threads(one=False):
            parts = [
                predictive.means()[:, None] if isinstance(predictive, Forecast) else predictive
                for _, predictive in self.posterior.blocks(self.matrices)
            ]
            return torch.cat(parts).numpy()


def checked_table(estimator: Any, X: Any) -> Table:
    """Wrap ``X``, if the estimator is a fitted one of this package, and these are its columns."""
    if not isinstance(estimator, PosteriorEstimator):
        raise TypeError(
            f"A {type(estimator).__name__} has no posterior draws; give one of skbayesdisc's "
            "estimators. Of a pipeline, give pipeline[-1] and pipeline[:-1].transform(X); of a "
            "search, its best_estimator_."
        )
    return estimator._check_table(X)
