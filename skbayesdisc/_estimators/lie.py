"""The classifier trained by the Lie-group Bayesian learning rule."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from tqdm.auto import tqdm

from skbayesdisc._dataset import Dataset
from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.single import NetworkClassifier, State
from skbayesdisc._lie import GROUPS, automatic
from skbayesdisc._lie.distributions import POSITIVE, SYMMETRIC, base_distribution
from skbayesdisc._lie.group import Family, Group, Prior, units
from skbayesdisc._lie.multiplicative import SIGNS
from skbayesdisc._lie.training import Plan, draw, train

_SETTINGS = ("learning_rate", "noise_scale", "temperature", "prior_scale")
_DIVERGED = 100  # A run has diverged if it ends at this many times the loss that it began with.
_PARAMETERS_PER_BLOCK = 2**16  # Up to here, the calls of a step cost more than its arithmetic.


class LieGroupBayesClassifier(NetworkClassifier):
    """A Bayesian multilayer perceptron, trained by moving a base distribution with a group."""

    _rules: ClassVar[dict[str, rules.Rule]] = NetworkClassifier._rules | {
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
        hidden_layer_sizes: int | Sequence[int] = (64,),
        *,
        activation: str = "relu",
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
        class_weight: dict | str | None = None,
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
        self.class_weight = class_weight
        self.warm_start = warm_start
        self.device = device
        self.random_state = random_state
        self.verbose = verbose

    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Update the posterior with rows that it has not seen."""
        with self._unchanged_on_error():
            self._check_parameters()
            first = not self.__sklearn_is_fitted__()
            rows = self._prepare(X, y, sample_weight, reset=first, classes=classes)
            if not first:
                self._state = self._state | {"earlier_weight": self._state["weight"]}
            self._fit_alone(rows)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.base_distribution not in ("auto", *GROUPS[self.group].bases):
            pairs = "; ".join(f"{name!r} with {group.bases}" for name, group in GROUPS.items())
            raise ValueError(
                f"group={self.group!r} cannot move base_distribution={self.base_distribution!r}. "
                f"The pairs that make sense are {pairs}."
            )

    def _floats_needed(self, n_rows: int) -> int:
        network = self._network
        activations = 3 * min(n_rows, self._batch_size()) * sum(network.sizes)
        per_sample = 8 * network.n_parameters + activations
        return (12 + int(self.n_draws)) * network.n_parameters + int(self.n_mc_samples) * per_sample

    def _block_size(self, n_rows: int) -> int:
        return max(1, _PARAMETERS_PER_BLOCK // (self._network.n_parameters * self.n_mc_samples))

    def _batch_size(self) -> int:
        return automatic.BATCH_SIZE if self.batch_size == "auto" else int(self.batch_size)

    def _base_name(self) -> str:
        name = self.base_distribution
        return GROUPS[self.group].bases[0] if name == "auto" else name

    def _train(
        self, data: Dataset, states: Sequence[State], generator: torch.Generator
    ) -> list[dict[str, Any]]:
        family = f"group={self.group!r}, base_distribution={self._base_name()!r}"
        family += f", signs={self.signs!r}" if self.group == "multiplicative" else ""
        if states[0] and str(states[0]["family"]) != family:
            raise ValueError(
                f"Training began with {states[0]['family']} and cannot go on otherwise. To start "
                "afresh, call fit with warm_start=False."
            )
        plan, settings = self._plan(data.n_rows)
        group = self._start(states, settings, data.inputs, generator)
        weight, earlier = float(data.weights.sum()), float(states[0].get("earlier_weight", 0))
        if earlier and (posterior := group.as_prior()):
            group.prior = posterior
        elif earlier:
            plan = plan.for_share(weight / (earlier + weight))
        curves = self._run(group, data, plan, generator)
        draws = draw(group, int(self.n_draws), generator)
        shared = {"family": np.array(family), "weight": np.array(earlier + weight)}
        return [
            {
                "_draws": own_draws.numpy(),
                "_state": shared | {"element": element.numpy()},
                "n_iter_": len(curve),
                "loss_curve_": curve.tolist(),
            }
            for own_draws, element, curve in zip(draws, group.element.cpu(), curves.T, strict=True)
        ]

    def _plan(self, n_rows: int) -> tuple[Plan, dict[str, float]]:
        """Resolve every "auto"."""
        tempered = GROUPS[self.group].tempered
        n_batches = math.ceil(n_rows / self._batch_size())
        n_epochs = automatic.n_epochs(n_batches) if self.max_iter == "auto" else int(self.max_iter)
        values = {name: getattr(self, name) for name in _SETTINGS}
        given = {name: float(value) for name, value in values.items() if value != "auto"}
        if not tempered:
            given.pop("temperature", None)
        n_parameters = self._network.n_parameters
        settings = automatic.settings(self.group, n_parameters, n_epochs * n_batches, given)
        if not tempered:
            settings["temperature"] = 1
        plan = Plan(
            n_epochs=n_epochs,
            batch_size=self._batch_size(),
            n_samples=int(self.n_mc_samples),
            learning_rate=settings["learning_rate"],
            momentum=float(self.momentum),
            loss_factor=1 / settings["temperature"],
            tol=float(self.tol),
        )
        return plan, settings

    def _start(
        self,
        states: Sequence[State],
        settings: dict[str, float],
        like: Tensor,
        generator: torch.Generator,
    ) -> Group:
        """Build the group under the tempered prior, at the states' elements or at fresh ones."""
        kind, unit, width = GROUPS[self.group], units(self._network, like), settings["noise_scale"]
        base = base_distribution(self._base_name(), width)
        family = Family(self._network, unit, base, width, self.signs)
        precision = (settings["prior_scale"] * unit) ** -2 / settings["temperature"]
        if states[0]:
            element = like.new_tensor(np.stack([state["element"] for state in states]))
        else:
            weights = like.new_empty(len(states), len(unit)).normal_(generator=generator) * unit
            element = kind.start(weights, family, generator)
        return kind(element, family, Prior(like.new_zeros(()), precision))

    def _run(self, group: Group, data: Dataset, plan: Plan, generator: torch.Generator) -> Tensor:
        """Train, with a progress bar, and give the losses (epochs, members) unless it diverges."""
        batch = data.section(0, plan.batch_size)
        first = draw(group, 1, generator)[:, 0].to(data.inputs.device)
        at_start = (self._network.loss(first, batch) / batch.weights.sum()).cpu()
        rounds = []
        with tqdm(total=plan.n_epochs, unit="epoch", disable=not self.verbose) as bar:
            for losses in train(group, data, plan, generator):
                rounds.append(losses)
                bar.set_postfix(loss=float(losses[-1].mean()), refresh=False)
                bar.update(len(losses))
                if not losses.isfinite().all():
                    break
        if not (rounds[-1].median(0).values < _DIVERGED * at_start.clamp(min=1)).all():
            raise ValueError(
                f"Training diverged at learning_rate={plan.learning_rate:.3g}. Lower it, or else "
                "noise_scale, prior_scale or temperature; if preprocessing=None, scale the columns."
            )
        return torch.cat(rounds)
