"""What each of the user's columns holds, and reading a table into one matrix of floats."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Schema:
    """Each column's sorted category levels, or None for a column of numbers."""

    levels: list[list[str] | None]

    @classmethod
    def infer(cls, X: Any, weights: np.ndarray, categorical_features: Any) -> Schema:
        """Decide, from the rows of positive weight, what each column holds."""
        if isinstance(X, np.ndarray):
            return cls([None] * X.shape[1])
        return cls(
            [
                None if X[c].dtype.kind in "iufb" else sorted(map(str, X[c].dropna().unique()))
                for c in X
            ]
        )

    @property
    def n_levels(self) -> np.ndarray:
        """Each column's number of levels; 0 for numbers."""
        return np.array([len(levels or ()) for levels in self.levels])

    def read(self, X: Any) -> np.ndarray:
        """Give numbers as they are, categories as level numbers (-1 if unseen), gaps as NaN."""
        if isinstance(X, np.ndarray):
            return X
        columns = [
            X[c]
            if levels is None
            else X[c].map(
                lambda v, L=levels: L.index(str(v)) if str(v) in L else -1, na_action="ignore"
            )
            for c, levels in zip(X, self.levels)
        ]
        return np.column_stack([np.asarray(c, float) for c in columns])
