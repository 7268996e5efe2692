"""Runs of the rule on one problem, each at its own position on the ladder, as one tensor axis."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie import GROUPS, automatic, prior
from skbayesdisc._inference.lie.distributions import base_distribution
from skbayesdisc._inference.lie.group import Family, Group, Prior, units
from skbayesdisc._inference.lie.ladder import N_RUNGS, Ladder
from skbayesdisc._inference.lie.rehearsal import DIAGONAL_SHARE, Rehearsal, fidelity
from skbayesdisc._inference.lie.summary import Summary
from skbayesdisc._inference.lie.training import Objective, Plan, train
from skbayesdisc._inference.protocol import Problem
from skbayesdisc._model.activations import n_sines
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network

# In units. Weights out of a new hidden unit must not upset a trained network. Those out of a new
# input meet zeros in all earlier rows, and a magnitude or gain that began near 0 would grow slowly.
_FROM_NEW_UNIT, _FROM_NEW_INPUT = 0.05, 0.5


class Recipe(NamedTuple):
    """The names of a family of distributions, and the rate and scales that are not automatic."""

    group: str
    base: str
    signs: str
    given: Mapping[str, float]

    @property
    def family(self) -> str:
        """The settings that further training must keep, as a user writes them."""
        signs = f", signs={self.signs!r}" if self.group == "multiplicative" else ""
        return f"group={self.group!r}, base_distribution={self.base!r}{signs}"

    @property
    def n_rungs(self) -> int:
        """The length of the `ladder`."""
        return N_RUNGS if self.adaptive else 1

    @property
    def adaptive(self) -> bool:
        """Whether the prior adapts to the rows, by the ladder and the inputs' relevance."""
        return "prior_scale" not in self.given

    def learning_rate(self, n_steps: int) -> float:
        """Give the peak rate for a run of this length."""
        return self.given.get("learning_rate", automatic.learning_rate(self.group, n_steps))

    def scales(self, model: Model) -> automatic.Scales:
        """Give the scales for a model of this size, before the ladder varies them."""
        return automatic.scales(self.group, self.base, model.n_parameters, self.given)

    def ladder(self, model: Model, weight: float) -> Ladder:
        """Give the rungs for a model of this size, and rows of this total weight."""
        return Ladder.build(self.group, self.base, model.n_parameters, weight, self.given)


class Runs:
    """A ``group`` with one element for each position, at first near a random network.

    ``summary`` describes the inputs of all the rows so far.
    """

    def __init__(
        self,
        recipe: Recipe,
        problem: Problem,
        summary: Summary,
        generator: Generator,
        positions: np.ndarray,
    ) -> None:
        self._model = model = problem.model
        self._generator, unit = generator, prior.unit(problem)
        noise, temperature, scale = recipe.scales(model)
        ladder, adaptive = recipe.ladder(model, summary.weight), recipe.adaptive
        self._temperatures, widths = map(unit.new_tensor, ladder.at(positions))
        self._relevance = prior.Relevance(problem, unit, summary.variances()) if adaptive else None
        tempered_scale = scale * math.sqrt(temperature)
        precision = prior.deviations(model, unit, tempered_scale, widths, free=adaptive) ** -2
        # The likelihood's standard normal prior is tempered with the loss, to keep its say.
        model.likelihood_parameters(precision).copy_(1 / self._temperatures[:, None])
        self._first_precision = model.network.weights(precision)[0].clone()

        kind, base = GROUPS[recipe.group], base_distribution(recipe.base, noise)
        family = Family(prior.shapes(model), unit, base, noise, recipe.signs)
        self._start = torch.empty_like(precision).normal_(generator=generator) * unit
        model.likelihood_parameters(self._start).zero_()
        element = kind.start(self._start.clone(), family, generator)
        self._earlier: Rehearsal | None = None
        self.group: Group = kind(element, family, Prior(unit.new_zeros(()), precision))

    def resume(self, elements: Tensor, sizes: tuple[int, ...]) -> None:
        """Go on from the elements of a network whose layers had these sizes, or smaller ones."""
        group, network = self.group, self._model.network
        if sizes == network.sizes:
            group.element.copy_(elements)
            return
        if self._relevance:
            self._relevance.n_known = sizes[0]
        smaller = Model(Network(sizes, network.activation), self._model.likelihood)
        shapes = prior.shapes(smaller)
        family = group.family._replace(shapes=shapes, unit=units(shapes, elements))
        kept_units = _kept_units(smaller.network, network)
        kept = _embedding(kept_units, self._model, elements.device)
        weights = self._padding(kept_units)
        weights[:, kept] = type(group)(elements, family, group.prior).centre()
        group.element.copy_(group.start(weights, group.family, self._generator))
        if group.elementwise:
            group.element[..., kept] = elements

    def remember(self, summary: Summary, chunk: Dataset, likeness: float) -> None:
        """Keep what the runs have learned from the summarised rows, while they train on a chunk.

        Only a chunk that is like those rows can show that the synthetic ones are not.
        """
        model, group, generator = self._model, self.group, self._generator
        self._weigh_inputs()
        self._relevance = None  # The anchor's precision must stay as it is.
        distrust = likeness * (1 - fidelity(summary, model, group.centre(), chunk, generator))
        group.anchor(DIAGONAL_SHARE * distrust[:, None])
        factors = (1 - distrust) / self._temperatures
        self._earlier = Rehearsal(summary, model, group, factors, generator)

    def train(self, data: Dataset, plan: Plan) -> Iterator[Tensor]:
        """Train the runs, yielding each round's losses (epochs, runs)."""
        objective = Objective(self._model, data, self._temperatures, self._earlier)
        self._weigh_inputs()
        for losses in train(self.group, objective, plan, self._generator):
            self._weigh_inputs()
            yield losses

    def draw(self, n_draws: int, runs: slice | list[int] = slice(None)) -> Tensor:
        """Draw parameters (runs, n_draws, n_parameters), in mirrored pairs if the base allows."""
        group = type(self.group)(self.group.element[runs], self.group.family, self.group.prior)
        element, base = group.element, group.family.base
        noise = element.new_empty(len(element), 1, *group.noise_shape)
        draws = element.new_empty(len(element), n_draws, group.family.n_parameters)
        for i, out in enumerate(draws.unbind(1)):
            mirrored = i % 2 and base.mean == 0
            noise = noise.neg_() if mirrored else base.fill(noise, self._generator)
            out.copy_(group.act(noise)[:, 0])
        return draws

    def _padding(self, kept: list[list[int]]) -> Tensor:
        """Give parameters whose part outside the ``kept`` units can join a trained network."""
        parameters = self._start.clone()
        for depth, weight in enumerate(self._model.network.weights(parameters)):
            from_new = _FROM_NEW_UNIT if depth else _FROM_NEW_INPUT
            factors = weight.new_full(weight.shape[-1:], from_new)
            factors[kept[depth]] = 1
            weight *= factors
        return parameters

    def _weigh_inputs(self) -> None:
        if self._relevance:
            first = self._model.network.weights(self.group.prior.precision)[0]
            torch.div(self._first_precision, self._relevance(self.group.centre()), out=first)


Start = Callable[[np.ndarray], Runs]  # Makes fresh runs at the given positions.


def _kept_units(smaller: Network, larger: Network) -> list[list[int]]:
    """Give each layer's places, in the larger network, for the smaller one's units.

    Sines lead a hidden layer, so the other units move up to make room for more of them.
    """
    places = [list(range(n_units)) for n_units in smaller.sizes]
    for kept, n_units in zip(places[1:-1], larger.sizes[1:-1], strict=True):
        before, after = (n_sines(larger.activation, n) for n in (len(kept), n_units))
        kept[before:] = range(after, after + len(kept) - before)
    return places


def _embedding(kept: list[list[int]], model: Model, device: torch.device) -> Tensor:
    """Give the places, in the model's parameter vector, of those between the ``kept`` units."""
    places, parts = torch.arange(model.n_parameters, device=device), []
    for (weight, bias), (sources, targets) in zip(
        model.network.layers(places), pairwise(kept), strict=True
    ):
        parts += [weight[targets][:, sources].flatten(), bias[targets]]
    return torch.cat([*parts, model.likelihood_parameters(places)])
