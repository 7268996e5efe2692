"""What makes an estimator a classifier: its predictions, and the likelihood of its labels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.base import PosteriorEstimator
from skbayesdisc._estimators.labels import check_labels, find_classes, number_labels
from skbayesdisc._estimators.single import NetworkEstimator
from skbayesdisc._estimators.weights import class_factors
from skbayesdisc._inference.protocol import cannot_go_on
from skbayesdisc._model.categorical import Categorical
from skbayesdisc._model.likelihood import Likelihood
from skbayesdisc._predictive import classes as summaries
from skbayesdisc._predictive.uncertainty import Uncertainty


class PosteriorClassifier(ClassifierMixin, PosteriorEstimator):
    """Predictions from a posterior over class probabilities."""

    classes_: np.ndarray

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
        return summaries.mean(self.posterior_, table)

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
        return summaries.samples(self.posterior_, table)

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> np.ndarray:
        """Give a central credible interval for each class's probability.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.
        coverage : float, default=0.9
            The posterior probability that an interval holds the true probability.

        Returns
        -------
        ndarray of shape (n_samples, n_classes, 2)
            The lower and upper ends, in the order of ``classes_``.
        """
        table = self._check_table(X)
        return summaries.quantiles(self.posterior_, table, rules.central_levels(coverage))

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
        return summaries.uncertainty(self.posterior_, table)


class NetworkClassifier(PosteriorClassifier, NetworkEstimator):
    """One network's posterior, given class labels."""

    class_weight: Any

    def _read_labels(self, y: Any, n_rows: int, *, reset: bool, classes: Any = None) -> np.ndarray:
        y = check_labels(y, n_rows)
        if classes is not None:
            classes = check_labels(list(classes), len(classes), "classes")
        if reset:
            self.classes_ = find_classes(y if classes is None else classes)
        elif classes is not None and np.unique(classes).tolist() != self.classes_.tolist():
            raise cannot_go_on(f"classes={self.classes_.tolist()}")
        return number_labels(y, self.classes_)

    def _likelihood(
        self, labels: np.ndarray, weights: np.ndarray, earlier: Likelihood | None
    ) -> Likelihood:
        totals = np.bincount(labels, weights, len(self.classes_))
        return Categorical(class_factors(self.class_weight, self.classes_, totals))
