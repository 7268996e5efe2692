"""What all the estimators share: a fitted posterior, and all-or-nothing fits."""

from collections.abc import Iterator
from contextlib import contextmanager

from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._estimators.columns import check_table
from skbayesdisc._posterior import Posterior
from skbayesdisc._tables.table import Table


class PosteriorEstimator(BaseEstimator):
    """An estimator whose fit ends in a `Posterior`, which is all that its predictions use."""

    posterior_: Posterior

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
