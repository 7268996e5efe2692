"""Duersch and Catanach's discretized posterior as a scikit-learn classifier."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from torch import Tensor
from tqdm.auto import tqdm

from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.single import NetworkClassifier, State
from skbayesdisc._inference.mcmc import sampler
from skbayesdisc._inference.report import appendix, posterior, quadrature, start, training
from skbayesdisc._inference.report.conditionals import ForceTable
from skbayesdisc._inference.report.rounding import round_to_code
from skbayesdisc._inference.report.training import Training
from skbayesdisc._inference.report.view import View
from skbayesdisc._inference.start import evidence
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.dataset import Dataset, InputKind
from skbayesdisc._model.prior import Scales

_APPROXIMATIONS = {
    "weak_gradient": posterior.approximate_nlpo,
    "mean_map": appendix.mean_map,
    "power_iteration": appendix.power_iteration,
}
_BLOCKS_PER_EPOCH, _LARGEST_BLOCK = 4, 4096
_VECTORS_IN_A_SKETCH, _VECTORS_IN_A_CHAIN = 300, 12
_MOST_MEMBERS, _FLOATS_PER_BLOCK = 16, 2**23  # Larger blocks outgrow the cache and run slower.
_PATIENCE = 2  # Epochs without a gain of tol.


class _Effort(NamedTuple):
    """What "auto" spends on the report's posterior."""

    n_rounds: int
    rank: int
    max_iter: int


_AS_A_START, _AS_THE_RESULT = _Effort(4, 8, 2), _Effort(6, 24, 8)


class DiscretizedPosteriorMLPClassifier(NetworkClassifier):
    """A Bayesian neural network whose prior favours weights that are short to write down.

    Each weight is a scale times one of a few code values. Training approximates the posterior over
    those values by a Gaussian of low-rank precision [1]_, and predictions average over it. By
    default, Markov chains start from that approximation and sample the whole posterior. There is no
    learning rate or penalty to tune.

    Parameters
    ----------
    hidden_layer_sizes : int or sequence of int, default=(32,)
        The number of units in each hidden layer.
    activation : {"mixed", "relu", "silu", "tanh", "logistic", "identity"}, default="mixed"
        The hidden units' function. ``"mixed"`` has sines among SiLU units, so that the draws
        disagree far from the training rows.
    n_bisections : int, default=4
        The depth of the codebook, from 1 to 12; it holds ``2**(n_bisections + 1) - 1`` values.
    prior_scale : "evidence" or float, default="evidence"
        ``"evidence"`` learns scales for the layers and the columns from the data. A number
        fixes them, at that multiple of their starting values; smaller is smoother.
    approximation : {"weak_gradient", "mean_map", "power_iteration"}, default="weak_gradient"
        How the discrete posterior becomes a Gaussian: the report's Algorithm 3, or its appendix
        A.1 or A.2.
    integration : {"sample", "sigma_points", "mean", "code"}, default="sample"
        Which networks predict: ``n_draws`` states of Markov chains; the Gaussian's
        ``2 * rank + 1`` sigma points; its mean; or the one discrete network ``code_``.
    rank : int or "auto", default="auto"
        The number of directions in which the Gaussian is narrower than the prior. ``"auto"`` is 8
        with ``integration="sample"`` and 24 otherwise. A tiny network gets as many as fit.
    n_history : int, default=4
        The number of recent means whose directions are added to those.
    n_chains : int, default=4
        The number of Markov chains. Used with ``integration="sample"``.
    n_draws : int, default=128
        The number of networks to draw, over all chains. Used with ``integration="sample"``, where
        raising it is the way to spend more time on better probabilities.
    max_iter : int or "auto", default="auto"
        The most epochs to run; each passes over the rows twice and updates the posterior once.
        ``"auto"`` is 2 with ``integration="sample"`` and 8 otherwise.
    batch_size : int or "auto", default="auto"
        The number of rows behind each step of exploration. 1 goes case by case, as the report
        does; ``"auto"`` takes a quarter of the rows, up to 4096.
    tol : float, default=1e-3
        Stop when two epochs lower ``loss_curve_`` by less than this; 0 runs all ``max_iter``. A
        ``ConvergenceWarning`` says that a ``max_iter`` you set cut short a run that was still
        improving, unless chains went on from it.
    preprocessing : "auto" or None, default="auto"
        ``"auto"`` takes raw tables, with any scales, categories and gaps. None takes a finite
        matrix as given, whose columns should have a spread near 1.
    categorical_features : sequence of int, str or bool, default=None
        Positions, names or a mask of numeric columns to treat as categories.
    class_weight : dict, "balanced" or None, default=None
        A factor on the weight of each class's rows.
    warm_start : bool, default=False
        Go on from the last fit, with its encoding of the columns. If the rows or the prior have
        changed, its weights and scales are the starting point of a new run.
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
        With ``integration="sample"``: each chain's ``"acceptance"`` and ``"step_size"``, and
        ``"r_hat"``, which is near 1 when the chains agree on the predictions. Otherwise empty.
    codebook_ : dict of ndarray
        The ascending ``"values"``, their ``"lengths"`` in nats and intrinsic ``"variances"``.
    code_ : ndarray of shape (n_parameters,)
        A discrete network near the Gaussian's mean, as indices into the code's values: layer by
        layer, the weights into each unit in turn and then the biases.
    description_length_ : float
        The sum of the lengths of ``code_``, in bits. The scales are not counted.
    log_evidence_ : float
        Laplace's estimate of the log probability of the labels, given the scales. It leaves out
        the directions beyond ``rank``, so compare it only between fits of the same rank.
    loss_curve_ : list of float
        After each epoch, the negative log posterior at the Gaussian's mean, in nats a row.
    n_iter_ : int
        The number of epochs in the last call of `fit`.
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
    (31,)
    """

    loss_curve_: list[float]

    _enrich = True
    _rules: ClassVar[dict[str, rules.Rule]] = NetworkClassifier._rules | {
        "n_bisections": rules.integer(1, 12),
        "prior_scale": rules.one_of("evidence") | rules.POSITIVE,
        "approximation": rules.one_of(*_APPROXIMATIONS),
        "integration": rules.one_of("sample", "sigma_points", "mean", "code"),
        "rank": rules.AUTO | rules.integer(1),
        "n_history": rules.integer(0),
        "n_chains": rules.integer(1),
        "max_iter": rules.AUTO | rules.integer(1),
        "batch_size": rules.AUTO | rules.integer(1),
    }

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (32,),
        *,
        activation: str = "mixed",
        n_bisections: int = 4,
        prior_scale: str | float = "evidence",
        approximation: str = "weak_gradient",
        integration: str = "sample",
        rank: int | str = "auto",
        n_history: int = 4,
        n_chains: int = 4,
        n_draws: int = 128,
        max_iter: int | str = "auto",
        batch_size: int | str = "auto",
        tol: float = 1e-3,
        preprocessing: str | None = "auto",
        categorical_features: Sequence[int | str | bool] | None = None,
        class_weight: dict[Any, float] | str | None = None,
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
        self.rank = rank
        self.n_history = n_history
        self.n_chains = n_chains
        self.n_draws = n_draws
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.tol = tol
        self.preprocessing = preprocessing
        self.categorical_features = categorical_features
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def _train(
        self, data: Dataset, states: Sequence[State], generator: torch.Generator
    ) -> list[dict[str, Any]]:
        run = self._training(data, generator)
        state, objectives = self._iterate(run, self._begin(run, states))
        per_row = (objectives / data.weights.sum()).tolist()
        earlier = self.loss_curve_ if states[0] else []

        loss = run.loss(state.log_scales)
        stiffness = posterior.coordinate_curvature(state.view, state.core)
        code = round_to_code(loss, run.table.codebook, state.view.mean, stiffness, generator)
        draws, log_scales, diagnostics = self._integrate(run, state, code)

        codebook, code = _codebook(int(self.n_bisections)), code.cpu()
        importances = self._importances(run.scales.importances(log_scales), data)
        log_evidence = run.log_evidence(state).tolist()
        return [
            {
                "_draws": _array(draws[i]),
                "_state": {name: _array(tensor[i]) for name, tensor in _flatten(state).items()},
                "codebook_": {name: _array(tensor) for name, tensor in codebook.items()},
                "code_": _array(code[i]).astype(np.int16),
                "description_length_": float(codebook["lengths"][code[i]].sum()) / math.log(2),
                "log_evidence_": log_evidence[i],
                "feature_importances_": importances[i],
                "diagnostics_": {name: _array(tensor[i]) for name, tensor in diagnostics.items()},
                "loss_curve_": earlier + per_row[i],
                "n_iter_": len(per_row[i]),
            }
            for i in range(len(states))
        ]

    def _training(self, data: Dataset, generator: torch.Generator) -> Training:
        """Settle the parameters that depend on the data's shape."""
        gain = 1.0 if self.prior_scale == "evidence" else float(self.prior_scale)
        columns, kinds = torch.tensor(self._inputs_layout(), device=data.inputs.device)
        block = min(-(-data.n_rows // _BLOCKS_PER_EPOCH), _LARGEST_BLOCK)
        return Training(
            self._network,
            data,
            ForceTable.bisected(int(self.n_bisections), data.inputs),
            Scales.build(self._network, columns, gain, data.inputs, kinds),
            _APPROXIMATIONS[self.approximation],
            *self._subspace(),
            block if self.batch_size == "auto" else int(self.batch_size),
            generator,
        )

    def _effort(self) -> _Effort:
        return _AS_A_START if self.integration == "sample" else _AS_THE_RESULT

    def _subspace(self) -> tuple[int, int]:
        """Give the rank and the number of recent states, which must fit in parameter space."""
        room = self._network.n_parameters - 1
        n_history = min(int(self.n_history), room // 2)
        rank = self._effort().rank if self.rank == "auto" else int(self.rank)
        return min(rank, room - n_history), n_history

    def _begin(self, run: Training, states: Sequence[State]) -> training.State:
        """Go on from saved states; if the problem has changed since, start from their means."""
        learn = self.prior_scale == "evidence"
        if states[0]:
            state = _restore(states, run.data.inputs)
            mean, log_scales = state.view.mean, state.log_scales * learn
            objective = run.objective(run.loss(log_scales), mean.unsqueeze(1)).squeeze(1)
            sizes = state.view.rank - run.n_history, state.history.shape[1]
            if sizes == self._subspace() and torch.allclose(objective, state.objective, rtol=1e-4):
                return state
        else:
            mean, log_scales = start.random_point(run, len(states))
            if learn and self.integration != "sample":  # Chains find the layers' ratio themselves.
                log_scales = log_scales + evidence.balanced(run.scales)
        return start.start(run, mean, log_scales, self._effort().n_rounds, learn_scales=learn)

    def _iterate(self, run: Training, state: training.State) -> tuple[training.State, Tensor]:
        """Run epochs until no member gains ``tol``; give the objectives (members, epochs)."""
        n_epochs = self._effort().max_iter if self.max_iter == "auto" else int(self.max_iter)
        least_gain = self.tol * float(run.data.weights.sum())
        curve = state.objective.unsqueeze(1)
        for epoch in tqdm(range(n_epochs), "Posterior", unit="epoch", disable=not self.verbose):
            state = run.step(state)
            curve = torch.cat([curve, state.objective.unsqueeze(1)], dim=1)
            # Exploration may climb at first, so the starting value is no mark to beat.
            if self.tol and epoch >= _PATIENCE and _gain(curve[:, 1:], _PATIENCE) < least_gain:
                return state, curve[:, 1:]
        decisive = self.max_iter != "auto" and self.integration != "sample"
        if decisive and self.tol and _gain(curve, 1) > least_gain:
            warnings.warn(
                f"The loss was still falling by more than tol={self.tol} an epoch when training "
                f"reached max_iter={self.max_iter}. Raise max_iter.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return state, curve[:, 1:]

    def _integrate(
        self, run: Training, state: training.State, code: Tensor
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Give weights (members, draws, P), the log scales behind them, and any diagnostics."""
        if self.integration == "sample":
            chains = sampler.sample(
                run.data,
                run.table.codebook,
                run.scales,
                state.view.mean,
                state.log_scales,
                learn_scales=self.prior_scale == "evidence",
                n_chains=int(self.n_chains),
                n_draws=int(self.n_draws),
                generator=run.generator,
                verbose=self.verbose,
            )
            diagnostics = chains._asdict()
            return diagnostics.pop("weights"), diagnostics.pop("log_scales"), diagnostics
        if self.integration == "sigma_points":
            theta = quadrature.sigma_points(state.view.truncate(run.rank))
        elif self.integration == "mean":
            theta = state.view.mean.unsqueeze(1)
        else:
            theta = run.table.codebook.values[code].unsqueeze(1)
        log_scales = state.log_scales.unsqueeze(1)
        return theta * run.scales.expand(log_scales), log_scales, {}

    def _inputs_layout(self) -> np.ndarray:
        """Give the user's column behind each of the network's inputs, and the inputs' kinds."""
        if self._encoder is None:
            return np.array([(column, InputKind.PLAIN) for column in range(self.n_features_in_)]).T
        return np.array([self._encoder.columns, self._encoder.kinds])

    def _importances(self, squared_scales: Tensor, data: Dataset) -> list[np.ndarray]:
        """Give, for each member, the columns' shares of the variance that reaches a hidden unit."""
        by_input = _array(squared_scales).astype(np.float64)
        if self._encoder is None:
            totals = list(by_input * _array(_variances(data)))
        else:
            totals = [self._encoder.attribute(own, self.n_features_in_) for own in by_input]
        return [own / (own.sum() or 1) for own in totals]

    def _floats_needed(self, n_rows: int) -> int:
        n_points = 2 * sum(self._subspace()) + 1
        vectors = max(8 * n_points, _VECTORS_IN_A_SKETCH)
        if self.integration == "sample":
            vectors = max(vectors, 2 * int(self.n_draws), _VECTORS_IN_A_CHAIN * int(self.n_chains))
        return vectors * self._network.n_parameters + 512 * n_points * sum(self._network.sizes[1:])

    def _block_size(self, n_rows: int) -> int:
        return max(1, min(_MOST_MEMBERS, _FLOATS_PER_BLOCK // self._floats_needed(n_rows)))


def _array(tensor: Tensor) -> np.ndarray:
    return np.array(tensor.cpu().numpy(), order="C")


def _codebook(n_bisections: int) -> dict[str, Tensor]:
    like = torch.empty(0, dtype=torch.float64, device="cpu")
    return Codebook.bisected(n_bisections, like)._asdict()


def _variances(data: Dataset) -> Tensor:
    """Give each input's variance over the weighted rows, summed in float64 a section at a time."""
    total, origin = data.weights.sum(), data.inputs[0].double()
    moments = origin.new_zeros(2, len(origin))
    for rows in data.sections(len(origin)):
        shares, offsets = (rows.weights[0] / total).double(), rows.inputs - origin
        moments += torch.stack([shares @ offsets, shares @ offsets.square()])
    return (moments[1] - moments[0].square()).clamp(min=0)


def _gain(curve: Tensor, n_last: int) -> float:
    """Give the most by which any member's last values beat all its earlier ones."""
    return float((curve[:, :-n_last].amin(1) - curve[:, -n_last:].amin(1)).max())


def _flatten(state: training.State) -> dict[str, Tensor]:
    tensors = state._asdict()
    return tensors.pop("view")._asdict() | tensors


def _restore(states: Sequence[State], like: Tensor) -> training.State:
    """Undo `_flatten`, for members that were saved one by one."""
    saved = {name: torch.from_numpy(np.stack([s[name] for s in states])) for name in states[0]}
    epoch = saved.pop("epoch")
    view = View(*(saved.pop(name).to(like) for name in View._fields))
    return training.State(view, **{name: saved[name].to(like) for name in saved}, epoch=epoch)
