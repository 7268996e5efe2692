"""What all the estimators share: a fitted posterior, and all-or-nothing fits."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._estimators.columns import check_table, column_kinds
from skbayesdisc._posterior import Posterior
from skbayesdisc._tables.table import Table


class PosteriorEstimator(BaseEstimator):
    """An estimator whose fit ends in a `Posterior`, which is all that its predictions use."""

    posterior_: Posterior

    @property
    def column_kinds_(self) -> np.ndarray:
        """What each column is taken for: "number", "category", "date", "text" or "ignored"."""
        check_is_fitted(self)
        pairs = dict.fromkeys((each.schema, each.encoder) for each in self.posterior_.components)
        kinds, *others = (column_kinds(*pair) for pair in pairs)
        for other in others:
            kinds = np.where(kinds == "ignored", other, kinds)
        return kinds

    def _check_table(self, X: ArrayLike) -> Table:
        """Compare the columns with the fitted ones; the posterior reads the rows in chunks."""
        check_is_fitted(self)
        return check_table(self, X, reset=False)

    @contextmanager
    def _unchanged_on_error(self) -> Iterator[None]:
        """Undo a fit that an error or Ctrl-C ends; fits replace attributes, never mutate them."""
        before = vars(self).copy()
        try:
            yield
        except BaseException:
            self.__dict__ = before
            raise

    def __sklearn_is_fitted__(self) -> bool:
        return "posterior_" in vars(self)


def column_names(estimator: PosteriorEstimator) -> list[str]:
    """Give a fitted estimator's columns' names; as in scikit-learn, an array's are x0, x1, ..."""
    if hasattr(estimator, "feature_names_in_"):
        return estimator.feature_names_in_.tolist()
    return [f"x{position}" for position in range(estimator.n_features_in_)]
