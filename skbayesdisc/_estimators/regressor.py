"""What makes an estimator a regressor: its predictions, and the likelihood of its labels."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import check_array, check_random_state, check_scalar

from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.base import PosteriorEstimator
from skbayesdisc._estimators.labels import one_label_a_row
from skbayesdisc._estimators.single import NetworkEstimator
from skbayesdisc._model.likelihood import Likelihood
from skbayesdisc._model.warped_logistic import WarpedLogistic
from skbayesdisc._posterior import Component
from skbayesdisc._predictive import numbers as summaries
from skbayesdisc._predictive.uncertainty import Uncertainty
from skbayesdisc._tables.cells import is_missing
from skbayesdisc._trend import Trend

# Along a trend, the draws' own slopes supply the doubt. At full strength this would drown it.
_NOVELTY_ON_A_TREND = 0.2
_SMALLEST, _LARGEST = 1e-100, 1e150  # Squares and ratios of labels must stay within float64.


class PosteriorRegressor(RegressorMixin, PosteriorEstimator):
    """Predictions from a posterior over the distribution of a numeric label."""

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Predict the label's mean.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.
        return_std : bool, default=False
            Whether to give the standard deviation too.

        Returns
        -------
        mean : ndarray of shape (n_samples,)
            The mean of the predictive distribution. For a typical value of a skewed label, or a
            whole one of a count, take the median from `predict_quantiles`.
        std : ndarray of shape (n_samples,)
            Its standard deviation, noise included; only with ``return_std``.
        """
        table = self._check_table(X)
        if not return_std:
            return summaries.mean(self.posterior_, table)
        mean, variances = summaries.uncertainty(self.posterior_, table)
        return mean, np.sqrt(variances.total)

    def predict_quantiles(self, X: ArrayLike, quantiles: ArrayLike) -> np.ndarray:
        """Predict quantiles of the label.

        They never cross, and keep to the values that the label can take.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.
        quantiles : array-like of shape (n_quantiles,)
            The levels, each between 0 and 1.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            The quantiles, in the order of their levels.
        """
        table, levels = self._check_table(X), rules.quantile_levels(quantiles)
        return summaries.quantiles(self.posterior_, table, levels)

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> np.ndarray:
        """Give a central interval for the label, noise included.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.
        coverage : float, default=0.9
            The probability that an interval holds the label. It is more where an end is a value
            that many rows share, as with counts.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The lower and upper ends.
        """
        return self.predict_quantiles(X, rules.central_levels(coverage))

    def predict_cdf(self, X: ArrayLike, y: ArrayLike) -> np.ndarray:
        """Give the probability that the label is at most ``y``.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.
        y : float, or array-like of shape (n_samples,) or (n_samples, n_values)
            One value for all rows, or each row's own.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_values)
            The probabilities.
        """
        table, values = self._check_table(X), np.asarray(y, np.float64)
        if values.ndim > 2 or values.shape[:1] not in ((), (1,), (len(table),)):
            raise ValueError(
                f"y must be one number, or have a row for each of the {len(table)} rows of X; got "
                f"shape {values.shape}."
            )
        if np.isnan(values).any():
            raise ValueError("Input y contains NaN.")
        columns = values if values.ndim == 2 else values.reshape(-1, 1)
        columns = np.broadcast_to(columns, (len(table), columns.shape[1]))
        result = summaries.cdf(self.posterior_, table, columns)
        return result if values.ndim == 2 else result[:, 0]

    def sample_y(
        self,
        X: ArrayLike,
        n_samples: int = 1,
        random_state: int | np.random.RandomState | None = None,
    ) -> np.ndarray:
        """Draw labels, noise included.

        The rows of one sample share one draw of the network, so a sum over them has the right
        spread.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_rows, n_features)
            Rows with the columns seen in fit.
        n_samples : int, default=1
            The number of labels to draw for each row.
        random_state : int, RandomState or None, default=None
            The seed.

        Returns
        -------
        ndarray of shape (n_rows, n_samples)
            The labels.
        """
        table = self._check_table(X)
        check_scalar(n_samples, "n_samples", Integral, min_val=1)
        return summaries.samples(
            self.posterior_, table, n_samples, check_random_state(random_state)
        )

    def predict_uncertainty(self, X: ArrayLike) -> Uncertainty:
        """Split each row's variance into noise in the labels and lack of knowledge.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Rows with the columns seen in fit.

        Returns
        -------
        Uncertainty
            A named tuple of ``total``, ``aleatoric`` and ``epistemic`` variances.
        """
        table = self._check_table(X)
        return summaries.uncertainty(self.posterior_, table)[1]


class NetworkRegressor(PosteriorRegressor, NetworkEstimator):
    """One network's posterior, given numeric labels."""

    def _read_labels(self, y: Any, n_rows: int, *, reset: bool) -> np.ndarray:
        if y is None:
            raise ValueError("A regressor requires y to be passed, but the target y is None.")
        cells = one_label_a_row(np.where(y.mask, np.nan, y) if np.ma.is_masked(y) else y, n_rows)
        if cells.dtype.kind in "mM":
            raise ValueError("y holds dates or durations; convert them to numbers, such as days.")
        if cells.dtype.kind in "OSU":
            if text := [cell for cell in cells.tolist() if isinstance(cell, str | bytes)]:
                raise ValueError(
                    f"y holds text, such as {text[0]!r}, but a regressor needs numbers. Convert "
                    "it, or use a classifier."
                )
            cells = np.array([np.nan if is_missing(cell) else cell for cell in cells.tolist()])
        labels = check_array(cells, ensure_2d=False, dtype=np.float64, input_name="y")
        if abs(labels).max() > _LARGEST:
            raise ValueError(f"y holds {abs(labels).max():g}; labels must be within {_LARGEST:g}.")
        return np.where(abs(labels) < _SMALLEST, 0, labels)

    def _likelihood(
        self, labels: np.ndarray, weights: np.ndarray, earlier: Likelihood | None
    ) -> Likelihood:
        if isinstance(earlier, WarpedLogistic):
            return earlier.continued(labels, weights)
        return WarpedLogistic.fit(labels, weights)

    def _with_trend(self, component: Component, random: np.random.Generator) -> Component:
        model, novelty, marginals = component.model, component.novelty, component.marginals
        assert isinstance(model.likelihood, WarpedLogistic)
        assert novelty is not None
        assert marginals is not None
        fit = component.encoder, model.network, component.draws, marginals
        if (trend := Trend.fit(*fit, model.likelihood, novelty, random)) is None:
            return component
        factors = np.where(np.isin(novelty.fields, trend.fields), _NOVELTY_ON_A_TREND, 1)
        return replace(
            component, novelty=replace(novelty, gains=novelty.gains * factors), trend=trend
        )
