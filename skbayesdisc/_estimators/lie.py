"""The classifier trained by the Lie-group Bayesian learning rule."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from tqdm.auto import tqdm

from skbayesdisc._dataset import Dataset
from skbayesdisc._estimators import parameters as rules
from skbayesdisc._estimators.single import NetworkClassifier, State
from skbayesdisc._lie import GROUPS, Affine, Group, Natural
from skbayesdisc._lie.distributions import POSITIVE, SYMMETRIC, base_distribution
from skbayesdisc._lie.group import Family, Prior
from skbayesdisc._lie.multiplicative import SIGNS
from skbayesdisc._lie.training import Plan, draw, train


class _Automatic(NamedTuple):
    """What "auto" stands for."""

    learning_rate: float
    noise_scale: float
    prior_scale: float
    temperature: float


_AUTOMATIC = {
    "affine": _Automatic(0.2, 0.3, 3.0, 0.2),
    "natural": _Automatic(0.2, 0.3, 3.0, 0.2),
    "additive": _Automatic(0.1, 0.5, 3.0, 1.0),
    "multiplicative": _Automatic(0.05, 0.4, 3.0, 0.03),
    "stiefel": _Automatic(0.1, 0.3, 3.0, 1.0),
}
_TEMPERED = ("affine", "multiplicative", "natural")
_AUTO_STEPS = 600
_AUTO_EPOCHS = 20
_DIVERGED = 100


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
        activations = 3 * min(n_rows, self._setting_batch()) * sum(network.sizes)
        per_sample = 8 * network.n_parameters + activations
        return (12 + self.n_draws) * network.n_parameters + self.n_mc_samples * per_sample

    def _block_size(self, n_rows: int) -> int:
        return max(1, 2**16 // (self._network.n_parameters * self.n_mc_samples))

    def _setting_batch(self) -> int:
        return 200 if self.batch_size == "auto" else int(self.batch_size)

    def _setting(self, name: str) -> float:
        value = getattr(self, name)
        return getattr(_AUTOMATIC[self.group], name) if value == "auto" else float(value)

    def _train(
        self, data: Dataset, states: Sequence[State], generator: torch.Generator
    ) -> list[dict[str, Any]]:
        kind, network = GROUPS[self.group], self._network
        unit = data.inputs.new_empty(network.n_parameters)
        for weight, bias in network.layers(unit):
            weight.fill_(weight.shape[1] ** -0.5)
            bias.fill_(weight.shape[1] ** -0.5)
        noise_scale = self._setting("noise_scale")
        name = kind.bases[0] if self.base_distribution == "auto" else self.base_distribution
        family = Family(
            network, unit, base_distribution(name, noise_scale), noise_scale, self.signs
        )
        temperature = self._setting("temperature") if self.group in _TEMPERED else 1
        prior = Prior(unit.new_zeros(()), (self._setting("prior_scale") * unit) ** -2 / temperature)
        if states[0]:
            element = torch.tensor(np.stack([s["element"] for s in states]), device=unit.device)
        else:
            weights = unit.new_empty(len(states), len(unit)).normal_(generator=generator) * unit
            element = kind.start(weights, family, generator)
        group: Group = kind(element, family, prior)

        n_batches = math.ceil(data.n_rows / self._setting_batch())
        n_epochs = max(_AUTO_EPOCHS, math.ceil(_AUTO_STEPS / n_batches))
        plan = Plan(
            n_epochs if self.max_iter == "auto" else int(self.max_iter),
            self._setting_batch(),
            self.n_mc_samples,
            self._setting("learning_rate"),
            self.momentum,
            1 / temperature,
            self.tol,
        )
        weight = float(data.weights.sum())
        total = weight + float(states[0].get("earlier_weight", 0))
        if total > weight:
            if isinstance(group, Affine | Natural):
                group.prior = group.as_prior()
            else:
                plan = plan._replace(
                    loss_factor=plan.loss_factor * total / weight,
                    learning_rate=plan.learning_rate * weight / total,
                )
        curves = self._run(group, data, plan, generator)
        draws = draw(group, self.n_draws, generator)
        return [
            {
                "_draws": own.numpy(),
                "_state": {"element": element.cpu().numpy(), "weight": np.array(total)},
                "n_iter_": len(curve),
                "loss_curve_": curve.tolist(),
            }
            for own, element, curve in zip(draws, group.element, curves.T, strict=True)
        ]

    def _run(self, group: Group, data: Dataset, plan: Plan, generator: torch.Generator) -> Tensor:
        rounds = []
        with tqdm(total=plan.n_epochs, unit="epoch", disable=not self.verbose) as bar:
            for losses in train(group, data, plan, generator):
                rounds.append(losses)
                bar.set_postfix(loss=float(losses[-1].mean()), refresh=False)
                bar.update(len(losses))
                if not losses.isfinite().all():
                    break
        curves = torch.cat(rounds)
        limit = _DIVERGED * curves[0].clamp(min=1)
        if not (group.element.isfinite().all() and (rounds[-1].median(0).values < limit).all()):
            raise ValueError(f"Training diverged; lower learning_rate={plan.learning_rate:g}.")
        return curves
