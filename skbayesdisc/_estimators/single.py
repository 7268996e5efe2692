"""The path from a table to one network's posterior, which every single estimator takes."""

from __future__ import annotations

from abc import ABCMeta, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._estimators import columns
from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.base import PosteriorEstimator
from skbayesdisc._estimators.weights import check_weights, warn_of_weights
from skbayesdisc._inference.driver import infer
from skbayesdisc._inference.protocol import (
    Checkpoint,
    DivergedError,
    Inference,
    Problem,
    Result,
    cannot_go_on,
)
from skbayesdisc._model.activations import ACTIVATIONS
from skbayesdisc._model.likelihood import Likelihood
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Layer, Network
from skbayesdisc._novelty import Novelty
from skbayesdisc._posterior import Component, Posterior
from skbayesdisc._runtime import check_device, isolated
from skbayesdisc._tables.copies import evidence_factor
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.marginals import Marginals
from skbayesdisc._tables.readers.choice import KINDS
from skbayesdisc._tables.rows import merge_duplicates
from skbayesdisc._tables.schema import Schema, check_size
from skbayesdisc._tables.table import Table

_SIZE_PARAMETERS = ("hidden_layer_sizes", "rank", "n_chains", "n_draws", "n_mc_samples")


class Task(NamedTuple):
    """A problem for an inference method, and how it was made from the user's table."""

    problem: Problem
    schema: Schema
    encoder: Encoder
    marginals: Marginals | None  # Of all rows so far; None if no doubt can be drawn from them.
    earlier: Component | None  # The fit that this one goes on from.


class NetworkEstimator(PosteriorEstimator, metaclass=ABCMeta):
    """One network's posterior. Subclasses supply the likelihood and the inference method."""

    hidden_layer_sizes: Any
    activation: str
    preprocessing: str | None
    categorical_features: Any
    column_kinds: Any
    warm_start: bool
    device: str
    random_state: Any

    _checkpoint: Checkpoint

    _grows: ClassVar[bool] = False  # Whether training can go on with more inputs and units.
    _rules: ClassVar[dict[str, rules.Rule]] = {
        "hidden_layer_sizes": rules.integer(1) | rules.sequence_of(rules.integer(1)),
        "activation": rules.AUTO | rules.one_of(*ACTIVATIONS),
        "tol": rules.number(0),
        "n_draws": rules.integer(1),
        "preprocessing": rules.one_of("auto", None),
        "categorical_features": rules.NONE
        | rules.sequence_of(rules.integer(0) | rules.instance_of(str, "a name") | rules.BOOLEAN),
        "column_kinds": rules.NONE | rules.dict_of(rules.one_of(*KINDS)),
        "class_weight": rules.one_of("balanced", None) | rules.dict_of(rules.number(0)),
        "warm_start": rules.BOOLEAN,
        "device": rules.instance_of(str, "a name such as 'cpu' or 'cuda'"),
        "random_state": rules.RANDOM_STATE,
        "verbose": rules.VERBOSE,
    }

    @abstractmethod
    def _read_labels(self, y: Any, n_rows: int, *, reset: bool) -> np.ndarray:
        """Check the labels, and give them as numbers."""

    @abstractmethod
    def _likelihood(
        self, labels: np.ndarray, weights: np.ndarray, earlier: Likelihood | None
    ) -> Likelihood:
        """Give the likelihood for these labels, which may go on from an ``earlier`` one."""

    @abstractmethod
    def _inference(self) -> Inference:
        """Turn the parameters into an inference method."""

    def _describe(self, task: Task, result: Result) -> None:
        """Turn a run's diagnostics into attributes. The last run's are still there."""

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.preprocessing is not None
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the posterior over the network's weights.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Training rows. With ``preprocessing="auto"`` they may hold text and gaps.
        y : array-like of shape (n_samples,)
            Their labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as: a weight of 2 is the same as the row given twice.
            Rows that are plainly copies count once; see :doc:`/tables`.

        Returns
        -------
        self
            The fitted estimator. After an error it is as it was before the call.
        """
        with self._unchanged_on_error():
            self._check_parameters()
            resume = self.warm_start and self.__sklearn_is_fitted__()
            self._train(self._inference(), self._prepare(X, y, sample_weight, reset=not resume))
        return self

    @property
    def coef_draws_(self) -> list[np.ndarray]:
        """Each layer's weights, of shape (n_draws, fan_in, fan_out)."""
        return [weight.mT.numpy() for weight, _ in self._layers()]

    @property
    def intercept_draws_(self) -> list[np.ndarray]:
        """Each layer's biases, of shape (n_draws, fan_out)."""
        return [bias.numpy() for _, bias in self._layers()]

    def _layers(self) -> list[Layer]:
        check_is_fitted(self)
        [component] = self.posterior_.components
        return component.model.network.layers(torch.tensor(component.draws, device="cpu"))

    def _check_parameters(self) -> None:
        rules.check_parameters(self, self._rules)
        for name in "categorical_features", "column_kinds":
            if self.preprocessing is None and getattr(self, name) is not None:
                raise ValueError(f"{name} needs preprocessing='auto'; got None.")
        check_device(self.device)

    def _prepare(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        *,
        reset: bool,
        fit_encoder: Callable[[Schema, np.ndarray, np.ndarray], Encoder] | None = None,
        **options: Any,
    ) -> Task:
        """Check and encode the rows; on ``reset``, learn afresh how to."""
        table = columns.check_table(self, X, reset=reset)
        labels = self._read_labels(y, len(table), reset=reset, **options)
        weights = check_weights(sample_weight, len(table))
        present = np.flatnonzero(weights)
        if len(present) < len(table):
            table, labels, weights = table[present], labels[present], weights[present]
        earlier = None if reset else self.posterior_.components[0]
        if not reset and "_checkpoint" not in vars(self):
            raise ValueError(
                "This model was saved with predict_only=True, and cannot go on training. To start "
                "afresh, call fit with warm_start=False."
            )
        declared = columns.declared_kinds(table, self.categorical_features, self.column_kinds)
        schema, notes = self._schema(table, labels, weights, declared, earlier)
        matrix = schema.read(table, judge=not reset)
        matrix, labels, totals = merge_duplicates(matrix, labels, weights)
        likelihood = self._likelihood(labels, totals, earlier.model.likelihood if earlier else None)
        factor = evidence_factor(matrix, totals)
        if reset:
            self._checkpoint = {}
            warn_of_weights(weights, factor, likelihood.n_outputs)
        weights = factor * totals
        fit_encoder = fit_encoder or self._encoder
        encoder = earlier.encoder if earlier else fit_encoder(schema, matrix, weights)
        if earlier and self._grows:
            encoder = encoder.extended(schema, matrix, weights)
        if not encoder.n_inputs:
            raise ValueError(
                f"X has no usable column: over its {len(table)} sample(s), each is empty, constant "
                "or text whose values do not recur, such as identifiers."
            )
        check_size(len(matrix), encoder.n_inputs)
        if notes:
            columns.warn_of_columns(table, notes, columns.column_kinds(schema, encoder), declared)
        encoder, inputs = self._encode(encoder, matrix, labels, weights, reset=reset)
        if reset and schema.direct:
            columns.warn_of_scale(inputs, table)

        model = Model(self._network(encoder, weights, likelihood, earlier), likelihood)
        problem = Problem(model, model.dataset(inputs, labels, weights), encoder.layout(schema))
        marginals = self._marginals(schema, matrix, weights, earlier)
        return Task(problem, schema, encoder, marginals, earlier)

    def _schema(
        self,
        table: Table,
        labels: np.ndarray,
        weights: np.ndarray,
        declared: dict[int, str],
        earlier: Component | None,
    ) -> tuple[Schema, dict[int, str]]:
        if earlier is None:
            if self.preprocessing is None:
                return Schema(table.n_columns, direct=True), {}
            return Schema.infer(table, labels, weights, declared)
        if earlier.schema.direct != (self.preprocessing is None):
            raise cannot_go_on(f"preprocessing={None if earlier.schema.direct else 'auto'!r}")
        columns.check_declared(earlier.schema, table, declared)
        if self._grows:
            return earlier.schema.extended(table, labels, weights, declared), {}
        return earlier.schema, {}

    def _encoder(self, schema: Schema, matrix: np.ndarray, weights: np.ndarray) -> Encoder:
        return Encoder.fit(schema, matrix, weights)

    def _encode(
        self,
        encoder: Encoder,
        matrix: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        *,
        reset: bool,
    ) -> tuple[Encoder, np.ndarray]:
        """Give the training inputs, and the encoder with any inputs that the labels shape."""
        inputs = np.empty((len(matrix), encoder.n_inputs), np.float32)
        for rows in gen_batches(len(matrix), 1024):
            inputs[rows] = encoder.transform(matrix[rows])
        return encoder, inputs

    def _marginals(
        self, schema: Schema, matrix: np.ndarray, weights: np.ndarray, earlier: Component | None
    ) -> Marginals | None:
        before = earlier.marginals if earlier else None
        # In the second case these rows may be a chunk, and nothing is known of the others.
        if schema.direct or (earlier and not before and self._grows):
            return None
        return Marginals.of(matrix, weights, schema.n_levels > 0, before)

    def _hidden_sizes(
        self, weights: np.ndarray, likelihood: Likelihood, earlier: Component | None
    ) -> tuple[int, ...]:
        return tuple(map(int, np.atleast_1d(self.hidden_layer_sizes)))

    def _automatic_activation(self) -> str:
        return "relu"

    def _activation(self, earlier: Component | None) -> str:
        if self.activation != "auto":
            return self.activation
        return earlier.model.network.activation if earlier else self._automatic_activation()

    def _network(
        self,
        encoder: Encoder,
        weights: np.ndarray,
        likelihood: Likelihood,
        earlier: Component | None,
    ) -> Network:
        hidden = self._hidden_sizes(weights, likelihood, earlier)
        activation = self._activation(earlier)
        if earlier is not None:
            sizes, before = earlier.model.network.sizes[1:-1], earlier.model.network.activation
            widens = self._grows and isinstance(self.hidden_layer_sizes, str)
            if before != activation or (sizes != hidden and not widens):
                raise cannot_go_on(f"hidden_layer_sizes={sizes}, activation={before!r}")
        return Network((encoder.n_inputs, *hidden, likelihood.n_outputs), activation)

    def _train(self, inference: Inference, task: Task) -> None:
        seed = self._seed()
        with self._advice_on_failure():
            checkpoints = [self._checkpoint]
            [result] = infer(inference, task.problem, checkpoints, seed=seed, device=self.device)
        self._adopt(task, result, seed)

    def _seed(self) -> int:
        return int(check_random_state(self.random_state).randint(2**31))

    @contextmanager
    def _advice_on_failure(self) -> Iterator[None]:
        """Add to an inference method's error the parameters that bear on it."""
        try:
            yield
        except DivergedError as error:
            names = [n for n in ("learning_rate", "noise_scale", "prior_scale") if hasattr(self, n)]
            columns = ", or the scale of the columns" if self.preprocessing is None else ""
            advice = f"Lower {', '.join(names)} or sample_weight{columns}."
            raise ValueError(f"{error} {advice}") from error
        except MemoryError as error:
            sizes = [f"{n}={getattr(self, n)!r}" for n in _SIZE_PARAMETERS if hasattr(self, n)]
            raise MemoryError(f"{error} Lower one of {', '.join(sizes)}.") from error

    def _adopt(self, task: Task, result: Result, seed: int) -> None:
        """Become the fitted estimator of one run."""
        component = Component(task.schema, task.encoder, task.problem.model, result.parameters)
        with isolated(torch.device("cpu"), one_thread=True):
            self._describe(task, result)
            if task.marginals is not None and len(component.draws) > 1:
                component = self._extrapolating(component, task.marginals, seed)
        self.posterior_, self._checkpoint = Posterior.of(component), result.checkpoint

    def _extrapolating(self, component: Component, marginals: Marginals, seed: int) -> Component:
        """Add what the draws say of values that training never saw."""
        schema, encoder, model = component.schema, component.encoder, component.model
        random = np.random.default_rng(seed)
        novelty = Novelty.fit(schema, encoder, model.network, component.draws, marginals, random)
        return self._with_trend(replace(component, novelty=novelty, marginals=marginals), random)

    def _with_trend(self, component: Component, random: np.random.Generator) -> Component:
        """Carry trends on beyond the training rows, where the label is such as to have them."""
        return component
