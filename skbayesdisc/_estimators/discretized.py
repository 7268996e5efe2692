"""Duersch and Catanach's discretized posterior as scikit-learn estimators."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning

from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.classifier import NetworkClassifier
from skbayesdisc._estimators.regressor import NetworkRegressor
from skbayesdisc._estimators.single import NetworkEstimator, Task
from skbayesdisc._inference.mcmc.inference import Sampler
from skbayesdisc._inference.protocol import Chained, Inference, Result
from skbayesdisc._inference.report.inference import APPROXIMATIONS, Report
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.hierarchy import Hierarchy, hidden_sizes
from skbayesdisc._model.likelihood import Likelihood
from skbayesdisc._model.prior import Prior
from skbayesdisc._posterior import Component
from skbayesdisc._tables.discriminants import Discriminants, pay, with_discriminants
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.enrichment import enrich, enrich_fully
from skbayesdisc._tables.schema import Schema

# Chains end as well from a rough start as from a fine one.
_AS_A_START: dict[str, Any] = {
    "n_rounds": 4,
    "rank": 8,
    "n_epochs": 2,
    "integration": "mean",
    "balance": False,
}
_CLASSES_A_NUMBER = 5  # A numeric label tells about as many bits as so many class labels do.
_DIAGNOSTICS = ("r_hat", "ess", "standard_error", "n_chains", "n_steps")


class DiscretizedEstimator(NetworkEstimator):
    """The parameters and attributes of the discretized posterior, whatever the labels are."""

    loss_curve_: list[float]

    _rules: ClassVar[dict[str, rules.Rule]] = NetworkEstimator._rules | {
        "hidden_layer_sizes": rules.AUTO | NetworkEstimator._rules["hidden_layer_sizes"],
        "n_bisections": rules.AUTO | rules.integer(1, 12),
        "prior_scale": rules.one_of("evidence") | rules.POSITIVE,
        "approximation": rules.one_of(*APPROXIMATIONS),
        "integration": rules.one_of("sample", "sigma_points", "mean", "code"),
        "init": rules.one_of("auto", "mode", "random"),
        "rank": rules.AUTO | rules.integer(1),
        "n_history": rules.integer(0),
        "n_chains": rules.integer(1),
        "max_iter": rules.AUTO | rules.integer(1),
        "batch_size": rules.AUTO | rules.integer(1),
    }

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] | str = "auto",
        *,
        activation: str = "auto",
        n_bisections: int | str = "auto",
        prior_scale: str | float = "evidence",
        approximation: str = "weak_gradient",
        integration: str = "sample",
        init: str = "auto",
        rank: int | str = "auto",
        n_history: int = 4,
        n_chains: int = 4,
        n_draws: int = 128,
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        tol: float = 1e-3,
        preprocessing: str | None = "auto",
        categorical_features: Sequence[int | str | bool] | None = None,
        column_kinds: dict[str | int, str] | None = None,
        warm_start: bool = False,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.n_bisections = n_bisections
        self.prior_scale = prior_scale
        self.approximation = approximation
        self.integration = integration
        self.init = init
        self.rank = rank
        self.n_history = n_history
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.tol = tol
        self.preprocessing = preprocessing
        self.categorical_features = categorical_features
        self.column_kinds = column_kinds
        self.warm_start = warm_start
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _encoder(self, schema: Schema, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
        plain = super()._encoder(schema, matrix, weights)
        if schema.direct:
            return plain
        return (enrich_fully if self.integration == "sample" else enrich)(plain, matrix, weights)

    def _hidden_sizes(
        self, weights: np.ndarray, likelihood: Likelihood, earlier: Component | None
    ) -> tuple[int, ...]:
        if not isinstance(self.hidden_layer_sizes, str):
            return super()._hidden_sizes(weights, likelihood, earlier)
        if earlier is not None:
            return earlier.model.network.sizes[1:-1]
        n_rows = weights.sum() * (_CLASSES_A_NUMBER if is_regressor(self) else 1)
        return hidden_sizes(n_rows) if self.integration == "sample" else (32,)

    def _automatic_activation(self) -> str:
        # The report's quadratic models need a smooth loss.
        return "hard_mixed" if self.integration == "sample" else "mixed"

    def _inference(self) -> Inference:
        learn, verbose = self.prior_scale == "evidence", bool(self.verbose)
        gain = 1.0 if learn else float(self.prior_scale)
        report = Report(
            Prior(gain=gain, learn_scales=learn, **self._unless_auto(n_bisections="n_bisections")),
            approximation=self.approximation,
            integration=self.integration,
            n_history=int(self.n_history),
            tol=float(self.tol),
            verbose=verbose,
        )
        given = self._unless_auto(rank="rank", batch_size="batch_size")
        if self.integration != "sample":
            given |= self._unless_auto(n_epochs="max_iter")
            if self.init == "random":
                given["n_rounds"] = 0
            return replace(report, **given)
        sampler = Sampler(
            Hierarchy(gain, learn),
            n_chains=int(self.n_chains),
            n_draws=int(self.n_draws),
            verbose=verbose,
            **self._unless_auto(n_bisections="n_bisections", max_stages="max_iter"),
        )
        if self.init == "mode":
            return Chained(replace(report, **_AS_A_START | given), sampler)
        return sampler

    def _unless_auto(self, **parameters: str) -> dict[str, Any]:
        """Give each keyword the value of the named parameter; "auto" leaves it its default."""
        values = {keyword: getattr(self, name) for keyword, name in parameters.items()}
        return {keyword: int(value) for keyword, value in values.items() if value != "auto"}

    def _describe(self, task: Task, result: Result) -> None:
        found = result.diagnostics
        exact = Codebook.exact(int(found["n_bisections"]))
        self.codebook_ = {name: tensor.numpy() for name, tensor in exact._asdict().items()}
        self.code_ = found["coded"].codes[-1].astype(np.int16)
        self.code_scales_ = found["coded"].last_scales()
        self.description_length_ = float(found["description_length"])
        self.log_evidence_ = float(found["log_evidence"])
        losses = found["losses"].tolist()
        self.loss_curve_ = (self.loss_curve_ if self._checkpoint else []) + losses
        self.n_iter_ = len(losses)
        variances = found["squared_scales"] * task.problem.data.variances().numpy()
        by_column = task.encoder.attribute(task.schema, variances)
        self.feature_importances_ = by_column / (by_column.sum() or 1)
        self.diagnostics_ = {name: np.array(found[name]) for name in _DIAGNOSTICS if name in found}
        if not found["converged"]:
            self._warn_of_convergence()

    def _warn_of_convergence(self) -> None:
        if self.integration == "sample":
            message = (
                f"The chains still disagree on some rows after {self.n_iter_} stage(s): R-hat "
                f"reaches {self.diagnostics_['r_hat']:.2f}, and the Monte Carlo error "
                f"{self.diagnostics_['standard_error']:.2f}. Raise max_iter or n_draws."
            )
        elif self.max_iter != "auto":
            message = (
                f"The loss was still falling by more than tol={self.tol} an epoch when training "
                f"reached max_iter={self.max_iter}. Raise max_iter."
            )
        else:
            return
        warnings.warn(message, ConvergenceWarning, stacklevel=6)


class DiscretizedPosteriorMLPClassifier(NetworkClassifier, DiscretizedEstimator):
    """A Bayesian neural network, sampled by Markov chains and stored as short codes.

    By default, Langevin chains sample the weights under a normal prior, along with scales that say
    which columns matter and how much the function bends. Each draw is then rounded to code values,
    a byte a weight, and predictions average over the draws. There is no learning rate or penalty to
    tune. The other values of ``integration`` follow Duersch and Catanach [1]_: there the prior
    itself is discrete, and the posterior is approximated by a Gaussian of low-rank precision.

    Parameters
    ----------
    hidden_layer_sizes : int, sequence of int or "auto", default="auto"
        The number of units in each hidden layer. ``"auto"`` is (32,); for chains it is (32, 16)
        from 1,000 rows, (32, 32) from 3,000 and (64, 32) from 10,000, or from a fifth as many in
        regression.
    activation : str, default="auto"
        The hidden units' function: "relu", "silu", "tanh", "logistic", "identity"; ``"mixed"``,
        where a quarter are sines and the rest SiLU; or ``"hard_mixed"``, with the faster hard swish
        for SiLU. ``"auto"`` is ``"hard_mixed"`` for chains and ``"mixed"`` otherwise.
    n_bisections : int or "auto", default="auto"
        The depth of the codebook, from 1 to 12; it holds ``2**(n_bisections + 1) - 1`` values.
        With ``integration="sample"``, ``"auto"`` is 7, a byte a weight, or 12 if so few would blur
        the predictions; a depth of 4 blurs them by much. Otherwise it is 4.
    prior_scale : "evidence" or float, default="evidence"
        ``"evidence"`` learns scales for the layers and the columns from the data. A number
        fixes them, at that multiple of their starting values; smaller is smoother.
    approximation : {"weak_gradient", "mean_map", "power_iteration"}, default="weak_gradient"
        How the discrete posterior becomes a Gaussian: the report's Algorithm 3, or its appendix
        A.1 or A.2.
    integration : {"sample", "sigma_points", "mean", "code"}, default="sample"
        Which networks predict: ``n_draws`` states of Markov chains; the Gaussian's
        ``2 * rank + 1`` sigma points; its mean; or the one discrete network ``code_``.
    init : {"auto", "mode", "random"}, default="auto"
        Where training begins: near a mode, which gradient steps find while the scales are learned;
        or at random parameters and the starting scales. With ``"mode"``, chains begin at the mean
        of the report's Gaussian. ``"auto"`` is ``"random"`` for chains and ``"mode"`` otherwise.
    rank : int or "auto", default="auto"
        The number of directions in which the Gaussian is narrower than the prior. ``"auto"`` is 24,
        or 8 if it only starts chains. A tiny network gets as many as fit.
    n_history : int, default=4
        The number of the Gaussian's recent means whose directions are added to those.
    n_chains : int, default=4
        The number of Markov chains. Used with ``integration="sample"``.
    n_draws : int, default=128
        The number of networks to draw, over all chains. Used with ``integration="sample"``, where
        raising it is the way to spend more time on better probabilities.
    max_iter : int or "auto", default="auto"
        With ``integration="sample"``, the most stages of ``n_draws`` that the chains run while they
        disagree; ``"auto"`` is 4, and a ``ConvergenceWarning`` says if that was not enough.
        Otherwise the most epochs, each of which passes over the rows twice; ``"auto"`` is 8.
    batch_size : int or "auto", default="auto"
        The number of rows behind each of the Gaussian's steps of exploration. 1 goes case by case,
        as the report does; ``"auto"`` takes a quarter of the rows, up to 4096.
    tol : float, default=1e-3
        Stop the epochs when two lower ``loss_curve_`` by less than this; 0 runs all ``max_iter``. A
        ``ConvergenceWarning`` says that a ``max_iter`` you set cut short epochs that still gained.
    preprocessing : "auto" or None, default="auto"
        ``"auto"`` takes raw tables, with any scales, categories and gaps. None takes a finite
        matrix as given, whose columns should have a spread near 1.
    categorical_features : sequence of int, str or bool, default=None
        Positions, names or a mask of numeric columns to treat as categories.
    column_kinds : dict, default=None
        What to take some columns for, by name or position: "number", "category", "date", "text"
        or "ignored". It overrules a guess, and silences the warning about it.
    class_weight : dict, "balanced" or None, default=None
        A factor on each class's predicted probability, after which they are normalised again.
        ``"balanced"`` predicts as if the classes were equally common.
    warm_start : bool, default=False
        Go on from the last fit, with its encoding of the columns. If the rows or the prior have
        changed, its weights and scales are the starting point of a new run; but the other values of
        ``integration`` cannot start from chains.
    device : str, default="cpu"
        Where torch trains, such as ``"cuda"``. The fitted model holds nothing there.
    random_state : int, RandomState or None, default=None
        The seed of all that is random in a fit.
    verbose : int, default=0
        Whether to show progress bars.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    coef_draws_, intercept_draws_ : list of ndarray
        Each layer's weights (n_networks, fan_in, fan_out) and biases (n_networks, fan_out).
    feature_importances_ : ndarray of shape (n_features,)
        Each column's share of the prior variance of the first layer's values. They sum to 1, unless
        no input varies, and say something only with ``prior_scale="evidence"``.
    diagnostics_ : dict of ndarray
        With ``integration="sample"``: ``"r_hat"`` and ``"ess"`` as ArviZ defines them, and the
        Monte Carlo ``"standard_error"``, each the worst over the probabilities of up to 512
        training labels; ``"n_chains"``, in whose order the draws are; and each chain's
        ``"n_steps"``. Otherwise empty.
    codebook_ : dict of ndarray
        The ascending ``"values"``, their ``"lengths"`` in nats and intrinsic ``"variances"``.
    code_ : ndarray of shape (n_parameters,)
        The last draw, or else a discrete network near the Gaussian's mean, as indices into the
        code's values: layer by layer, the weights into each unit in turn and then the biases.
    code_scales_ : ndarray of shape (n_parameters,)
        Their scales: that network is ``codebook_["values"][code_] * code_scales_``.
    description_length_ : float
        The sum of the lengths of ``code_``, in bits. The scales are not counted.
    log_evidence_ : float
        An estimate of the log probability of the labels, given the scales, from the curvature at
        the chains' last draws or at the Gaussian's mean. It leaves out all but the stiffest
        directions, so compare it only between fits of the same ``integration`` and ``rank``.
    loss_curve_ : list of float
        In nats a row: after each stage, the draws' mean log loss on the monitored rows; or after
        each epoch, the negative log posterior at the Gaussian's mean.
    n_iter_ : int
        The number of stages or epochs in the last call of `fit`.
    column_kinds_ : ndarray of shape (n_features,)
        What each column was taken for.
    n_features_in_ : int
        The number of columns seen in fit.
    feature_names_in_ : ndarray of shape (n_features,)
        The columns' names, if all were strings.

    References
    ----------
    .. [1] J. A. Duersch and T. A. Catanach, "Discretized Posterior Approximation in High
       Dimensions", Sandia report SAND2021-11478, 2021.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbayesdisc import DiscretizedPosteriorMLPClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(X, y)
    >>> model.predict(X[[0, 60, 120]])
    array([0, 1, 2])
    >>> model.codebook_["values"].shape
    (255,)
    """

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] | str = "auto",
        *,
        activation: str = "auto",
        n_bisections: int | str = "auto",
        prior_scale: str | float = "evidence",
        approximation: str = "weak_gradient",
        integration: str = "sample",
        init: str = "auto",
        rank: int | str = "auto",
        n_history: int = 4,
        n_chains: int = 4,
        n_draws: int = 128,
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        tol: float = 1e-3,
        preprocessing: str | None = "auto",
        categorical_features: Sequence[int | str | bool] | None = None,
        column_kinds: dict[str | int, str] | None = None,
        class_weight: dict[Any, float] | str | None = None,
        warm_start: bool = False,
        device: str = "cpu",
        random_state: int | np.random.RandomState | None = None,
        verbose: int = 0,
    ) -> None:
        super().__init__(
            hidden_layer_sizes=hidden_layer_sizes,
            activation=activation,
            n_bisections=n_bisections,
            prior_scale=prior_scale,
            approximation=approximation,
            integration=integration,
            init=init,
            rank=rank,
            n_history=n_history,
            n_chains=n_chains,
            n_draws=n_draws,
            max_iter=max_iter,
            batch_size=batch_size,
            tol=tol,
            preprocessing=preprocessing,
            categorical_features=categorical_features,
            column_kinds=column_kinds,
            warm_start=warm_start,
            device=device,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_weight = class_weight

    def _encode(
        self,
        encoder: Encoder,
        matrix: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        *,
        reset: bool,
    ) -> tuple[Encoder, np.ndarray]:
        """Add discriminants if they pay. A warm start fits them anew, to hold its rows out."""
        had_them = isinstance(encoder.blocks[-1], Discriminants)
        encoder = replace(encoder, blocks=encoder.blocks[:-1]) if had_them else encoder
        encoder, inputs = super()._encode(encoder, matrix, labels, weights, reset=reset)
        if had_them or (reset and self.integration == "sample" and pay(encoder, len(matrix))):
            return with_discriminants(encoder, inputs, labels, weights, len(self.classes_))
        return encoder, inputs


class DiscretizedPosteriorMLPRegressor(NetworkRegressor, DiscretizedEstimator):
    """A Bayesian neural network that predicts the whole distribution of a numeric label.

    The label may be skewed, heavy-tailed, counted, bounded, ordinal or mostly zero, and its noise
    may vary with the inputs: all of that is learned. See :doc:`/regression`.

    It has the parameters and attributes of `DiscretizedPosteriorMLPClassifier`, but for
    ``class_weight`` and ``classes_``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skbayesdisc import DiscretizedPosteriorMLPRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = DiscretizedPosteriorMLPRegressor(random_state=0).fit(X[:300], y[:300])
    >>> low, high = model.predict_interval(X[300:]).T
    >>> bool(0.85 < ((low <= y[300:]) & (y[300:] <= high)).mean() < 0.95)
    True
    """
