"""Duersch and Catanach's discretized posterior as a scikit-learn classifier."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Bunch
from torch import Tensor
from tqdm.auto import tqdm

from skbayesdisc._dataset import Dataset
from skbayesdisc._discretized import appendix, posterior, quadrature, sampler, training
from skbayesdisc._discretized.conditionals import ForceTable
from skbayesdisc._discretized.rounding import round_to_code
from skbayesdisc._discretized.scales import Scales
from skbayesdisc._discretized.training import Training
from skbayesdisc._discretized.view import View
from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.single import NetworkClassifier, State

_APPROXIMATIONS = {
    "weak_gradient": posterior.approximate_nlpo,
    "mean_map": appendix.mean_map,
    "power_iteration": appendix.power_iteration,
}
_BLOCKS = 4
_EFFORT = {True: (8, 2, 4), False: (24, 8, 8)}


class DiscretizedPosteriorMLPClassifier(NetworkClassifier):
    """A Bayesian neural network whose prior favours weights that are short to write down."""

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
        n_draws: int = 200,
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
        if states[0]:
            state, curves = _restore(states, data.inputs)
        else:
            learn = self.prior_scale == "evidence"
            state = run.start(len(states), _EFFORT[self.integration == "sample"][2], learn_scales=learn)
            curves = data.inputs.new_empty(len(states), 0)
        n_before = curves.shape[1]
        state, curves = self._iterate(run, state, curves)

        loss, codebook = run.loss(state.log_scales), run.table.codebook
        stiffness = posterior.coordinate_curvature(state.view, state.core)
        code = round_to_code(loss, run.table, state.view.mean, stiffness)
        draws, log_scales, diagnostics = self._integrate(run, state, code)
        importances = run.scales.importances(log_scales)
        bits = codebook.lengths[code].double().sum(-1) / math.log(2)
        log_evidence = -curves[:, -1] * data.weights.sum() - state.view.delta.log1p().sum(-1) / 2
        saved = _flatten(state, curves)
        return [
            {
                "_draws": _array(draws[i]),
                "_state": {name: _array(tensor[i]) for name, tensor in saved.items()},
                "codebook_": Bunch(**{k: _array(v) for k, v in codebook._asdict().items()}),
                "code_": _array(code[i]).astype(np.int16),
                "description_length_": float(bits[i]),
                "log_evidence_": float(log_evidence[i]),
                "feature_importances_": self._by_column(_array(importances[i])),
                "diagnostics_": {name: _array(tensor[i]) for name, tensor in diagnostics.items()},
                "loss_curve_": curves[i].tolist(),
                "n_iter_": curves.shape[1] - n_before,
            }
            for i in range(len(states))
        ]

    def _training(self, data: Dataset, generator: torch.Generator) -> Training:
        """Settle the parameters that depend on the data's shape."""
        gain = 1.0 if self.prior_scale == "evidence" else float(self.prior_scale)
        columns = torch.tensor(self._columns(), device=data.inputs.device)
        batch_size = -(-data.n_rows // _BLOCKS) if self.batch_size == "auto" else self.batch_size
        return Training(
            self._network,
            data,
            ForceTable.bisected(int(self.n_bisections), data.inputs),
            Scales.build(self._network, columns, gain, data.inputs),
            _APPROXIMATIONS[self.approximation],
            *self._subspace(),
            int(batch_size),
            generator,
        )

    def _subspace(self) -> tuple[int, int]:
        """Give the rank and the number of recent states, which must fit in parameter space."""
        room = self._network.n_parameters - 1
        n_history = min(int(self.n_history), room // 2)
        rank = _EFFORT[self.integration == "sample"][0] if self.rank == "auto" else int(self.rank)
        return min(rank, room - n_history), n_history

    def _iterate(
        self, run: Training, state: training.State, curves: Tensor
    ) -> tuple[training.State, Tensor]:
        """Run epochs until no member gains ``tol``, and extend the curves (members, epochs)."""
        first, auto = curves.shape[1], self.max_iter == "auto"
        n_epochs = _EFFORT[self.integration == "sample"][1] if auto else int(self.max_iter)
        for epoch in tqdm(range(first, first + n_epochs), "Posterior", disable=not self.verbose):
            state, objective = run.step(state, epoch)
            per_row = objective / run.data.weights.sum()
            curves = torch.cat([curves, per_row.unsqueeze(1)], dim=1)
            if self.tol and epoch >= first + 2:
                gain = curves[:, first:-2].amin(1) - curves[:, -2:].amin(1)
                if gain.max() < self.tol:
                    break
        return state, curves

    def _integrate(
        self, run: Training, state: training.State, code: Tensor
    ) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """Give weights (members, draws, P), the log scales behind them, and any diagnostics."""
        if self.integration == "sample":
            chains = sampler.sample(
                run.network,
                run.data,
                run.table.codebook,
                run.scales,
                state.view.mean,
                state.log_scales,
                learn_scales=self.prior_scale == "evidence",
                n_chains=self.n_chains,
                n_draws=self.n_draws,
                generator=run.generator,
                verbose=self.verbose,
            )
            diagnostics = chains._asdict()
            return diagnostics.pop("weights"), diagnostics.pop("log_scales"), diagnostics
        if self.integration == "sigma_points":
            view = state.view.truncate(run.rank)
            theta = quadrature.sigma_points(view, quadrature.distances(view))
        elif self.integration == "mean":
            theta = state.view.mean.unsqueeze(1)
        else:
            theta = run.table.codebook.values[code].unsqueeze(1)
        log_scales = state.log_scales.unsqueeze(1)
        return theta * run.scales.expand(log_scales), log_scales, {}

    def _columns(self) -> np.ndarray:
        """Give the user's column behind each of the network's inputs."""
        return np.arange(self._network.sizes[0]) if self._encoder is None else self._encoder.columns

    def _by_column(self, importances: np.ndarray) -> np.ndarray:
        totals = np.bincount(self._columns(), importances, self.n_features_in_)
        return totals / totals.sum()

    def _floats_needed(self, n_rows: int) -> int:
        n_points = 2 * sum(self._subspace()) + 1
        n_draws = self.n_draws if self.integration == "sample" else 0
        return self._network.n_parameters * (8 * n_points + 2 * n_draws)

    def _block_size(self, n_rows: int) -> int:
        return max(1, min(8, 2**23 // self._floats_needed(n_rows)))


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy().copy()


def _flatten(state: training.State, curves: Tensor) -> dict[str, Tensor]:
    tensors = state._asdict() | {"curve": curves}
    return tensors.pop("view")._asdict() | tensors


def _restore(states: Sequence[State], like: Tensor) -> tuple[training.State, Tensor]:
    """Undo `_flatten`, for members saved one by one."""

    def stack(name: str) -> Tensor:
        return torch.from_numpy(np.stack([state[name] for state in states])).to(like)

    view = View(*map(stack, View._fields))
    return training.State(view, *map(stack, training.State._fields[1:])), stack("curve")
