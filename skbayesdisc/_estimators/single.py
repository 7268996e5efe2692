"""The path from a table to a trained network, which both single estimators take."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils import Tags, check_random_state, gen_batches
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators import validation
from skbayesdisc._estimators.base import PosteriorClassifier
from skbayesdisc._model.activations import ACTIVATIONS
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.network import Layer, Network
from skbayesdisc._predictive import Predictive
from skbayesdisc._runtime import isolated, one_thread
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.schema import Schema
from skbayesdisc._tables.table import check_table

State = dict[str, np.ndarray]

_THREADED_WORK = 5e6  # Below this many rows times parameters, a second thread gains nothing.
_SIZE_PARAMETERS = ("hidden_layer_sizes", "rank", "n_chains", "n_draws", "n_mc_samples")


class TrainingRows(NamedTuple):
    """Distinct encoded rows, ready to be sent to a worker."""

    inputs: np.ndarray
    labels: np.ndarray
    weights: np.ndarray


class NetworkClassifier(PosteriorClassifier):
    """One network's posterior. A subclass supplies the algorithm, as `_train`."""

    hidden_layer_sizes: Any
    activation: str
    preprocessing: str | None
    categorical_features: Any
    class_weight: Any
    warm_start: bool
    device: str
    random_state: Any

    _schema: Schema
    _encoder: Encoder | None  # None under preprocessing=None.
    _network: Network
    _draws: np.ndarray  # float32, of shape (draws, n_parameters)
    _state: State  # All that training needs in order to go on.

    _enrich: ClassVar[bool] = False  # Extra inputs pay only under a prior that can fade them.
    _rules: ClassVar[dict[str, rules.Rule]] = {
        "hidden_layer_sizes": rules.integer(1) | rules.sequence_of(rules.integer(1)),
        "activation": rules.one_of(*ACTIVATIONS),
        "tol": rules.number(0),
        "n_draws": rules.integer(1),
        "preprocessing": rules.one_of("auto", None),
        "categorical_features": rules.NONE
        | rules.sequence_of(rules.integer(0) | rules.instance_of(str, "a name") | rules.BOOLEAN),
        "class_weight": rules.one_of("balanced", None) | rules.dict_of(rules.number(0)),
        "warm_start": rules.BOOLEAN,
        "device": rules.instance_of(str, "a name such as 'cpu' or 'cuda'"),
        "random_state": rules.RANDOM_STATE,
        "verbose": rules.VERBOSE,
    }

    @abstractmethod
    def _train(
        self, data: Dataset, states: Sequence[State], generator: torch.Generator
    ) -> list[dict[str, Any]]:
        """Train one member from each state (empty for a fresh start), as one tensor axis.

        Returns each member's fitted attributes by name, ``_draws`` and ``_state`` among them,
        holding no tensors.
        """

    @abstractmethod
    def _floats_needed(self, n_rows: int) -> int:
        """Estimate how many floats one member holds at the peak of its training."""

    @abstractmethod
    def _block_size(self, n_rows: int) -> int:
        """Say how many members gain, on a CPU, from training together."""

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
            Class labels.
        sample_weight : array-like of shape (n_samples,), default=None
            How many rows each row counts as. Larger weights make the posterior more certain.

        Returns
        -------
        self
            The fitted estimator. After an error it is as it was before the call.
        """
        with self._unchanged_on_error():
            self._check_parameters()
            resume = self.warm_start and self.__sklearn_is_fitted__()
            self._fit_alone(self._prepare(X, y, sample_weight, reset=not resume))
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
        return self._network.layers(torch.tensor(self._draws, device="cpu"))

    def _check_parameters(self) -> None:
        rules.check_parameters(self, self._rules)
        if self.preprocessing is None and self.categorical_features is not None:
            raise ValueError("categorical_features needs preprocessing='auto'; got None.")
        try:
            torch.empty(1, device=torch.Generator(self.device).device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(
                f"device={self.device!r} is not available to torch here; use 'cpu'."
            ) from error

    def _prepare(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool, classes: Any = None
    ) -> TrainingRows:
        """Check and encode the rows; on ``reset``, first fix the classes, encoder and network."""
        table = check_table(self, X, reset=reset)
        y = validation.check_labels(y, len(table))
        weights = validation.check_weights(sample_weight, len(table))
        if classes is not None:
            classes = validation.check_labels(list(classes), len(classes), "classes")
        if reset:
            self.classes_ = validation.find_classes(y if classes is None else classes)
        else:
            self._check_continuation(classes)
            self._schema.check_declared(table, self.categorical_features)
        labels = validation.number_labels(y, self.classes_)
        totals = np.bincount(labels, weights, len(self.classes_))
        factors = validation.class_factors(self.class_weight, self.classes_, totals)
        present = np.flatnonzero(weights * factors[labels])
        if len(present) < len(table):
            table, labels, weights = table[present], labels[present], weights[present]

        if reset:
            validation.warn_of_weights(weights, len(self.classes_))
            self._schema = (
                Schema(self.n_features_in_, {})
                if self.preprocessing is None
                else Schema.infer(table, labels, weights, self.categorical_features)
            )
        matrix = self._schema.read(table)
        if self.preprocessing is None:
            validation.check_finite(matrix, table)
        matrix, labels, weights = validation.merge_duplicates(matrix, labels, weights)
        if reset:
            self._encoder = None
            if self.preprocessing is not None:
                n_levels = self._schema.n_levels
                self._encoder = Encoder.fit(matrix, weights, n_levels, enrich=self._enrich)
        batches = gen_batches(len(matrix), 1024)
        inputs = np.concatenate([self._encode(matrix[rows]).astype(np.float32) for rows in batches])
        if not inputs.size:
            raise ValueError(
                f"X has no usable column: over its {len(table)} sample(s), each is empty, constant "
                "or text whose values do not recur, such as identifiers."
            )
        if reset:
            self._network = self._architecture(inputs.shape[1])
            self._state = {}
            if self.preprocessing is None:
                validation.warn_of_scale(inputs, table)
        return TrainingRows(inputs, labels, (weights * factors[labels]).astype(np.float32))

    def _architecture(self, n_inputs: int) -> Network:
        hidden = map(int, np.atleast_1d(self.hidden_layer_sizes))
        return Network((n_inputs, *hidden, len(self.classes_)), self.activation)

    def _check_continuation(self, classes: Any) -> None:
        """Refuse to go on training if something that the first fit fixed has changed."""
        network = self._network
        if self._architecture(network.sizes[0]) != network:
            change = f"hidden_layer_sizes={network.sizes[1:-1]}, activation={network.activation!r}"
        elif (self.preprocessing is None) != (self._encoder is None):
            change = f"preprocessing={None if self._encoder is None else 'auto'!r}"
        elif classes is not None and np.unique(classes).tolist() != self.classes_.tolist():
            change = f"classes={self.classes_.tolist()}"
        else:
            return
        raise ValueError(
            f"Training began with {change} and cannot go on otherwise. To start afresh, call fit "
            "with warm_start=False."
        )

    def _fit_alone(self, rows: TrainingRows) -> None:
        small = len(rows.labels) * self._network.n_parameters < _THREADED_WORK
        with one_thread() if small else nullcontext():
            train_together([self], rows)

    def _encode(self, matrix: np.ndarray) -> np.ndarray:
        if self._encoder is None:
            return np.array(matrix, np.float64, order="C")
        return self._encoder.transform(matrix)

    def _inputs(self, table: Any) -> np.ndarray:
        matrix = self._schema.read(table)
        if self._encoder is None:
            validation.check_finite(matrix, table)
        return self._encode(matrix)

    def _predictive(self) -> Predictive:
        return Predictive(self._network, [self._draws], self._inputs)

    def _check_memory(self, n_rows: int, n_members: int) -> None:
        """Ask for, without touching, the memory that training will need."""
        n_floats = n_members * int(self._floats_needed(n_rows))
        try:
            torch.empty(min(n_floats, 2**60), dtype=torch.float32, device=self.device)
        except RuntimeError as error:
            sizes = [f"{n}={getattr(self, n)!r}" for n in _SIZE_PARAMETERS if hasattr(self, n)]
            raise MemoryError(
                f"Training {n_members} network(s) of {self._network.n_parameters:,} parameters "
                f"needs about {4 * n_floats / 1e9:,.1f} GB, more than {self.device!r} has. Lower "
                f"one of {', '.join(sizes)}."
            ) from error


def train_together(members: list[NetworkClassifier], rows: TrainingRows) -> list[NetworkClassifier]:
    """Train prepared estimators that differ only in their seeds; the first one's seeds them all."""
    first = members[0]
    first._check_memory(len(rows.labels), len(members))
    device = torch.device(first.device)
    seed = check_random_state(first.random_state).randint(2**31)
    with isolated(device):
        inputs, labels, weights = (torch.tensor(array, device=device) for array in rows)
        data = Dataset.from_labels(inputs, labels, weights, len(first.classes_))
        states = [member._state for member in members]
        try:
            results = first._train(data, states, torch.Generator(device).manual_seed(int(seed)))
        except torch.linalg.LinAlgError as error:  # What a factorisation makes of NaN.
            raise _diverged(first) from error
    if not all(np.isfinite(attributes["_draws"]).all() for attributes in results):
        raise _diverged(first)
    for member, attributes in zip(members, results, strict=True):
        member.__dict__.update(attributes)
    return members


def _diverged(estimator: NetworkClassifier) -> ValueError:
    rate = "learning_rate, " if hasattr(estimator, "learning_rate") else ""
    columns = ", or the scale of the columns" if estimator.preprocessing is None else ""
    return ValueError(f"Training diverged. Lower {rate}prior_scale or sample_weight{columns}.")
