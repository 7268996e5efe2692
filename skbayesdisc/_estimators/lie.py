"""The estimators trained by the Lie-group Bayesian learning rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.classifier import NetworkClassifier
from skbayesdisc._estimators.regressor import NetworkRegressor
from skbayesdisc._estimators.single import NetworkEstimator, Task
from skbayesdisc._inference.lie import GROUPS, automatic
from skbayesdisc._inference.lie.distributions import POSITIVE, SYMMETRIC
from skbayesdisc._inference.lie.history import n_rows_seen
from skbayesdisc._inference.lie.inference import LieRule
from skbayesdisc._inference.lie.multiplicative import SIGNS
from skbayesdisc._inference.lie.runs import Recipe
from skbayesdisc._inference.protocol import Result
from skbayesdisc._model.likelihood import Likelihood
from skbayesdisc._posterior import Component
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.enrichment import enrich_fully, with_ramps
from skbayesdisc._tables.gross import without_gross_cells
from skbayesdisc._tables.schema import Schema

_SETTINGS = ("learning_rate", "noise_scale", "temperature", "prior_scale")


class LieEstimator(NetworkEstimator):
    """The parameters and attributes of the Lie-group rule, whatever the labels are."""

    _grows = True
    _rules: ClassVar[dict[str, rules.Rule]] = NetworkEstimator._rules | {
        "hidden_layer_sizes": rules.AUTO | NetworkEstimator._rules["hidden_layer_sizes"],
        "group": rules.one_of(*GROUPS),
        "base_distribution": rules.one_of("auto", *SYMMETRIC, *POSITIVE),
        "noise_scale": rules.AUTO | rules.POSITIVE,
        "signs": rules.one_of(*SIGNS),
        "temperature": rules.AUTO | rules.POSITIVE,
        "prior_scale": rules.AUTO | rules.POSITIVE,
        "learning_rate": rules.AUTO | rules.POSITIVE,
        "momentum": rules.number(0, 1),
        "n_mc_samples": rules.integer(1),
        "max_iter": rules.AUTO | rules.integer(1),
        "batch_size": rules.AUTO | rules.integer(1),
    }

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] | str = "auto",
        *,
        activation: str = "auto",
        group: str = "affine",
        base_distribution: str = "auto",
        noise_scale: float | str = "auto",
        signs: str = "paired",
        temperature: float | str = "auto",
        prior_scale: float | str = "auto",
        learning_rate: float | str = "auto",
        momentum: float = 0.9,
        n_mc_samples: int = 1,
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        tol: float = 1e-4,
        n_draws: int = 64,
        preprocessing: str | None = "auto",
        categorical_features: ArrayLike | None = None,
        column_kinds: dict[str | int, str] | None = None,
        warm_start: bool = False,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.group = group
        self.base_distribution = base_distribution
        self.noise_scale = noise_scale
        self.signs = signs
        self.temperature = temperature
        self.prior_scale = prior_scale
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.n_mc_samples = n_mc_samples
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.tol = tol
        self.n_draws = n_draws
        self.preprocessing = preprocessing
        self.categorical_features = categorical_features
        self.column_kinds = column_kinds
        self.warm_start = warm_start
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.base_distribution not in ("auto", *GROUPS[self.group].bases):
            pairs = "; ".join(f"{name!r} with {group.bases}" for name, group in GROUPS.items())
            raise ValueError(
                f"group={self.group!r} cannot move base_distribution={self.base_distribution!r}. "
                f"The pairs that make sense are {pairs}."
            )

    def _encoder(
        self, schema: Schema, matrix: np.ndarray, weights: np.ndarray, *, stream: bool = False
    ) -> Encoder:
        plain = super()._encoder(schema, matrix, weights)
        if schema.direct or not GROUPS[self.group].elementwise:  # Rotations cannot fade an input.
            return plain
        if stream:  # The directions of a first chunk are mostly its noise, and would stay for good.
            return with_ramps(plain, matrix, weights)
        return enrich_fully(plain, without_gross_cells(matrix, weights), weights)

    def _hidden_sizes(
        self, weights: np.ndarray, likelihood: Likelihood, earlier: Component | None
    ) -> tuple[int, ...]:
        if not isinstance(self.hidden_layer_sizes, str):
            return super()._hidden_sizes(weights, likelihood, earlier)
        n_rows = max(len(weights), n_rows_seen(self._checkpoint))
        return automatic.hidden_sizes(
            n_rows, earlier.model.network.sizes[1:-1] if earlier else None
        )

    def _automatic_activation(self) -> str:
        # Sines and smooth units suit a table's columns. A matrix as it stands is often an image.
        return "relu" if self.preprocessing is None else "hard_mixed"

    def _inference(self) -> LieRule:
        base = self.base_distribution
        base = GROUPS[self.group].bases[0] if base == "auto" else base
        settings = {name: getattr(self, name) for name in _SETTINGS}
        given = {name: float(value) for name, value in settings.items() if value != "auto"}
        return LieRule(
            Recipe(self.group, base, self.signs, given),
            momentum=float(self.momentum),
            n_samples=int(self.n_mc_samples),
            n_epochs=None if self.max_iter == "auto" else int(self.max_iter),
            batch_size=automatic.BATCH_SIZE if self.batch_size == "auto" else int(self.batch_size),
            tol=float(self.tol),
            n_draws=int(self.n_draws),
            verbose=bool(self.verbose),
        )

    def _describe(self, task: Task, result: Result) -> None:
        self.loss_curve_ = result.diagnostics["losses"].tolist()
        self.n_iter_ = len(self.loss_curve_)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, **options: Any) -> Self:
        with self._unchanged_on_error():
            self._check_parameters()
            first, encoder = not self.__sklearn_is_fitted__(), partial(self._encoder, stream=True)
            task = self._prepare(X, y, sample_weight, reset=first, fit_encoder=encoder, **options)
            self._train(replace(self._inference(), incremental=True), task)
        return self


class LieGroupBayesClassifier(NetworkClassifier, LieEstimator):
    """A Bayesian multilayer perceptron, trained by moving a base distribution with a group.

    The posterior is a fixed base distribution, shifted, stretched or rotated by an element of a
    Lie group. Each step draws weights, backpropagates a minibatch and moves the element along the
    group's exponential map (Kiral, Möllenhoff and Khan). A step costs little more than one of
    Adam, so this is the estimator for many rows, large networks and data that arrives in parts.

    Scales are in units of ``1 / sqrt(fan_in)``, so that one value suits every layer.

    Parameters
    ----------
    hidden_layer_sizes : int, sequence of int or "auto", default="auto"
        The width of each hidden layer. "auto" grows with the rows, from (64,) to (128, 64).
    activation : str, default="auto"
        The hidden units' function, as in `DiscretizedPosteriorMLPClassifier`. "auto" is
        "hard_mixed", or "relu" with ``preprocessing=None``.
    group : {"affine", "additive", "multiplicative", "stiefel", "natural"}, default="affine"
        What is learned for each weight: its location and width ("affine"), its location
        ("additive"), or its magnitude ("multiplicative"). "stiefel" rotates orthogonal hidden
        weights. "natural" is no group but Khan and Rue's rule for a diagonal Gaussian.
    base_distribution : str, default="auto"
        For "affine" and "additive", one of "gaussian", "laplace", "logistic", "student_t" (5
        degrees of freedom), "cauchy" and "uniform". For "multiplicative", one of "log_normal",
        "rayleigh" and "gamma". For the others, "gaussian". "auto" is the first that is listed.
    noise_scale : float or "auto", default="auto"
        The base distribution's width: fixed for "additive" and "stiefel", and the starting value
        for "affine" and "natural". For "multiplicative" it is relative to the weight: the
        standard deviation of a log-normal's logarithm, or of a gamma of mean 1. The Rayleigh
        distribution has no width to set.
    signs : {"paired", "weight", "node"}, default="paired"
        For "multiplicative" alone. A weight is the difference of two magnitudes, or keeps its own
        first sign, or shares the sign of the excitatory or inhibitory unit that it leaves.
    temperature : float or "auto", default="auto"
        The weight of the entropy. 1 is variational Bayes, whatever the number of rows and the
        batch size. "auto" is chosen along with an automatic prior, and is otherwise colder than 1.
        "additive" and "stiefel" cannot change the entropy and ignore it.
    prior_scale : float or "auto", default="auto"
        The standard deviation of the Gaussian prior on weights and biases. Under the affine group
        a Cauchy base has a Cauchy prior of this scale. "auto" fades the inputs that do not matter,
        and mixes bolder and more cautious posteriors by how well they predict unseen rows.
    learning_rate : float or "auto", default="auto"
        The peak of a cosine schedule. It is dimensionless, about the most that a step moves a
        coordinate, and lies between 0.01 and 0.3 for every group. "auto" is lower for longer runs.
    momentum : float, default=0.9
        The decay of the average of directions, which is kept in the Lie algebra.
    n_mc_samples : int, default=1
        The draws of the weights in each step.
    max_iter : int or "auto", default="auto"
        The epochs over which the rate falls to zero, in each call of `fit` or `partial_fit`.
        "auto" is 20, and more for few rows.
    batch_size : int or "auto", default="auto"
        The most rows in a step. "auto" is 200.
    tol : float, default=1e-4
        Once the training loss has stayed within ``tol`` for three rounds of at least 50 steps,
        the schedule ends within three more. 0 runs every epoch.
    n_draws : int, default=64
        The draws of the weights that are kept for prediction.
    preprocessing : "auto" or None, default="auto"
        "auto" takes raw tables: any scale, categories and gaps. None takes a finite matrix as it
        is, which should be of order 1.
    categorical_features : sequence of int, str or bool, default=None
        Columns, by position, name or mask, whose numbers are categories.
    column_kinds : dict, default=None
        What to take some columns for, by name or position: "number", "category", "date", "text"
        or "ignored". It overrules a guess, and silences the warning about it.
    class_weight : dict, "balanced" or None, default=None
        A factor on each class's predicted probability, after which they are normalised again.
        ``"balanced"`` predicts as if the classes were equally common.
    warm_start : bool, default=False
        Start `fit` from the last fit's distribution, under the original prior, with a new schedule.
    device : str, default="cpu"
        Where torch trains, such as "cuda". The fitted model holds nothing there.
    random_state : int, RandomState or None, default=None
        The source of the first weights, the batches and the noise.
    verbose : int, default=0
        Whether to show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coef_draws_ : list of ndarray of shape (n_draws, fan_in, fan_out)
        Each layer's weights.
    intercept_draws_ : list of ndarray of shape (n_draws, fan_out)
        Each layer's biases.
    loss_curve_ : list of float
        Each epoch's mean log loss on the training rows, at weights drawn from the posterior.
    n_iter_ : int
        The epochs that the last call of `fit` or `partial_fit` ran.
    column_kinds_ : ndarray of shape (n_features,)
        What each column was taken for.
    n_features_in_ : int
        The number of columns seen in fit.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if all were strings.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skbayesdisc import LieGroupBayesClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = LieGroupBayesClassifier(random_state=0).fit(X[:600], y[:600])
    >>> model.predict(X[1200:1202])
    array([7, 7])

    Further rows make it more certain:

    >>> before = model.predict_uncertainty(X[1200:]).epistemic.mean()
    >>> model = model.partial_fit(X[600:1200], y[600:1200])
    >>> bool(model.predict_uncertainty(X[1200:]).epistemic.mean() < before)
    True
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] | str = "auto",
        *,
        activation: str = "auto",
        group: str = "affine",
        base_distribution: str = "auto",
        noise_scale: float | str = "auto",
        signs: str = "paired",
        temperature: float | str = "auto",
        prior_scale: float | str = "auto",
        learning_rate: float | str = "auto",
        momentum: float = 0.9,
        n_mc_samples: int = 1,
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        tol: float = 1e-4,
        n_draws: int = 64,
        preprocessing: str | None = "auto",
        categorical_features: ArrayLike | None = None,
        column_kinds: dict[str | int, str] | None = None,
        class_weight: dict | str | None = None,
        warm_start: bool = False,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            hidden_layer_sizes=hidden_layer_sizes,
            activation=activation,
            group=group,
            base_distribution=base_distribution,
            noise_scale=noise_scale,
            signs=signs,
            temperature=temperature,
            prior_scale=prior_scale,
            learning_rate=learning_rate,
            momentum=momentum,
            n_mc_samples=n_mc_samples,
            max_iter=max_iter,
            batch_size=batch_size,
            tol=tol,
            n_draws=n_draws,
            preprocessing=preprocessing,
            categorical_features=categorical_features,
            column_kinds=column_kinds,
            warm_start=warm_start,
            device=device,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_weight = class_weight

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Update the posterior with rows that it has not seen.

        Training runs on the new rows, while synthetic ones, labelled by the posterior so far, stand
        in for the earlier rows. No row is kept, and a row that comes twice counts twice. Chunks may
        have any size and order.

        The first call fixes the classes and the columns' scales. A level, a gap or a change in a
        constant column that first shows later gets inputs of its own.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            New rows.
        y : array-like of shape (n_samples,)
            Their labels.
        classes : array-like of shape (n_classes,), default=None
            Every label that will occur. None means those of the first call's rows.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        self
            The updated estimator. After an error it is as it was before the call.
        """
        if self.class_weight == "balanced":
            raise ValueError(
                "partial_fit cannot take class_weight='balanced', as a chunk does not show the "
                "classes' shares; pass a dict."
            )
        return self._partial_fit(X, y, sample_weight, classes=classes)


class LieGroupBayesRegressor(NetworkRegressor, LieEstimator):
    """The Lie-group learning rule for a numeric label, for many rows and for streams.

    It predicts the label's whole distribution, as `DiscretizedPosteriorMLPRegressor` does. It has
    the parameters and attributes of `LieGroupBayesClassifier`, but for ``class_weight`` and
    ``classes_``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skbayesdisc import LieGroupBayesRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = LieGroupBayesRegressor(random_state=0).fit(X[:200], y[:200])
    >>> model = model.partial_fit(X[200:300], y[200:300])
    >>> bool(model.score(X[300:], y[300:]) > 0.4)
    True
    """

    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Update the posterior with rows that it has not seen.

        It works as `LieGroupBayesClassifier.partial_fit` does. The first call sets the label's
        scale. Later labels may show that a bound was none. Far outside the first ones' range they
        are learned slowly, and beyond 20 times that range they are refused.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            New rows.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as.

        Returns
        -------
        self
            The updated estimator. After an error it is as it was before the call.
        """
        return self._partial_fit(X, y, sample_weight)
