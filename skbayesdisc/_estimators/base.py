"""What all three estimators share: predictions from weight draws, and all-or-nothing fits."""

from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._predictive import Predictive, Uncertainty
from skbayesdisc._tables.table import check_table


class PosteriorClassifier(ClassifierMixin, BaseEstimator, metaclass=ABCMeta):
    """A classifier whose fit ends in equally likely draws of a network's weights."""

    classes_: np.ndarray

    @abstractmethod
    def _predictive(self) -> Predictive:
        """Gather the fitted draws."""

    def _check_table(self, X: ArrayLike) -> Any:
        """Compare the columns with the fitted ones; `_predictive` reads the rows in chunks."""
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
        return hasattr(self, "classes_")

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the most probable class.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from ``classes_``.
        """
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Average the class probabilities over the posterior.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Positive float64 probabilities, in the order of ``classes_``.
        """
        table = self._check_table(X)
        return self._predictive().mean(table)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        """Take the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            Finite log probabilities.
        """
        return np.log(self.predict_proba(X))

    def sample_proba(self, X: ArrayLike) -> np.ndarray:
        """Give the class probabilities under each posterior draw.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.

        Returns
        -------
        ndarray of shape (n_draws, n_samples, n_classes)
            Probabilities whose mean over the first axis is `predict_proba`.
        """
        table = self._check_table(X)
        return self._predictive().samples(table)

    def predict_uncertainty(self, X: ArrayLike) -> Uncertainty:
        """Split each row's uncertainty into noise in the labels and lack of knowledge.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.

        Returns
        -------
        Uncertainty
            A named tuple of ``total``, ``aleatoric`` and ``epistemic``, in nats a row.
        """
        table = self._check_table(X)
        return self._predictive().uncertainty(table)
