"""Rows that are read once, and then predicted many times with one column changed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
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

Fields = dict[Schema, np.ndarray]  # As each schema reads them: (rows, fields).
Change = dict[int, Fields]  # The fields to put in some columns.


class Rows(NamedTuple):
    """The fields of some rows, as each of a posterior's schemas reads them."""

    posterior: Posterior
    matrices: Fields

    @classmethod
    def read(cls, posterior: Posterior, table: Table) -> Rows:
        """Read a table, with the warnings and errors of a prediction."""
        return cls(posterior, {s: s.read(table, judge=True) for s in posterior.schemas})

    def take(self, rows: slice | np.ndarray) -> Rows:
        """Keep some rows."""
        return Rows(self.posterior, {s: matrix[rows] for s, matrix in self.matrices.items()})

    def batches(self, n_variants: int = 1) -> Iterator[slice]:
        """Split the rows so that the `predictions` of a part take little memory."""
        floats_per_row = n_variants * self.posterior.n_draws * self.posterior.n_outputs
        n_rows = len(next(iter(self.matrices.values())))
        return gen_batches(n_rows, max(_FLOATS_PER_BATCH // floats_per_row, 1))

    def fields(self, column: int) -> Fields:
        """Give a copy of a column's fields."""
        return {s: matrix[:, s.fields_of(column)] for s, matrix in self.matrices.items()}

    def predictions(self, changes: Sequence[Change]) -> np.ndarray:
        """Give the probabilities or mean labels (draws, classes or 1, changes, rows)."""
        matrices = {}
        for schema, matrix in self.matrices.items():
            variants = np.tile(matrix, (len(changes), 1, 1))
            for variant, change in zip(variants, changes, strict=True):
                for column, fields in change.items():
                    variant[:, schema.fields_of(column)] = fields[schema]
            matrices[schema] = variants.reshape(-1, matrix.shape[1])
        with threads(one=False):
            parts = [
                predictive.means()[:, None] if isinstance(predictive, Forecast) else predictive
                for _, predictive in self.posterior.blocks(matrices, len(changes))
            ]
            return torch.cat(parts).unflatten(-1, (len(changes), -1)).numpy()


def checked_table(estimator: Any, X: Any) -> Table:
    """Wrap ``X``, if the estimator is a fitted one of this package, and these are its columns."""
    if not isinstance(estimator, PosteriorEstimator):
        raise TypeError(
            f"A {type(estimator).__name__} has no posterior draws; give one of skbayesdisc's "
            "estimators. Of a pipeline, give pipeline[-1] and pipeline[:-1].transform(X); of a "
            "search, its best_estimator_."
        )
    return estimator._check_table(X)
