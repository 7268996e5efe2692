"""The Lie-group rule as an inference method: a prior's width, a run, and draws."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from skbayesdisc._inference.lie import GROUPS, automatic, selection
from skbayesdisc._inference.lie.distributions import base_distribution
from skbayesdisc._inference.lie.group import Family, Group, Prior, units
from skbayesdisc._inference.lie.training import Plan, draw, train
from skbayesdisc._inference.protocol import Checkpoint, DivergedError, Inference, Problem, Result
from skbayesdisc._model.model import Model

_DIVERGED = 100  # A run has diverged if it ends at this many times the loss that it began with.
_PARAMETERS_PER_BLOCK = 2**16  # Up to here, the calls of a step cost more than its arithmetic.


@dataclass(frozen=True)
class LieRule(Inference):
    """Kiral, Möllenhoff and Khan's rule.

    ``given`` holds those of the learning rate, noise scale, temperature and prior scale that are
    not automatic. If ``incremental``, the rows come on top of those that the checkpoint has seen.
    The diagnostics are the epochs' ``losses`` a row.
    """

    group: str = "affine"
    base: str = "gaussian"
    signs: str = "paired"
    given: Mapping[str, float] = field(default_factory=dict)
    momentum: float = 0.9
    n_samples: int = 1
    n_epochs: int | None = None
    batch_size: int = automatic.BATCH_SIZE
    tol: float = 1e-4
    n_draws: int = 64
    incremental: bool = False
    verbose: bool = False

    def run(
        self, problem: Problem, checkpoints: Sequence[Checkpoint], generator: torch.Generator
    ) -> list[Result]:
        model, data, _ = problem
        before = checkpoints[0]
        family = self._check_family(before)
        # With one seed for all calls, the same errors would recur and add up.
        n_fits = int(before.get("n_fits", 0))
        generator.manual_seed(generator.initial_seed() + n_fits)
        plan, settings = self._plan(problem)
        start = partial(self._start, model, settings, generator)
        kept = [1.0] if "prior_scale" in self.given else before.get("width", [1.0])
        width = data.inputs.new_tensor(kept)
        # Only a fresh fit selects: a first chunk says little about what all the rows will need.
        if self._selects_width(problem) and not before and not self.incremental:
            width = selection.choose_width(start, model, data, plan, generator)
        group = start(width.expand(len(checkpoints)), [c["element"] for c in checkpoints if c])
        weight = float(data.weights.sum())
        earlier = float(before.get("weight", 0)) if self.incremental else 0
        if earlier:
            share = weight / (earlier + weight)
            plan = plan._replace(learning_rate=plan.learning_rate * share)
            if posterior := group.as_prior():
                group.prior = posterior
            else:
                plan = plan._replace(loss_factor=plan.loss_factor / share)
        curves = self._train(group, problem, plan, generator)
        draws = draw(group, self.n_draws, generator)
        history = {
            "family": family,
            "width": width.tolist(),
            "n_fits": n_fits + 1,
            "weight": earlier + weight,
        }
        shared = {name: np.array(value) for name, value in history.items()}
        return [
            Result(own.numpy(), shared | {"element": element.numpy()}, {"losses": curve.numpy()})
            for own, element, curve in zip(draws, group.element.cpu(), curves.T, strict=True)
        ]

    def floats_needed(self, problem: Problem, n_members: int) -> int:
        n_parameters, sizes = problem.model.n_parameters, problem.model.network.sizes
        activations = 3 * min(problem.data.n_rows, self.batch_size) * sum(sizes)
        one_run = 12 * n_parameters + self.n_samples * (8 * n_parameters + activations)
        n_runs = len(selection.WIDTHS) if self._selects_width(problem) else 1
        return n_members * (n_runs * one_run + self.n_draws * n_parameters)

    def block_size(self, problem: Problem) -> int:
        return max(1, _PARAMETERS_PER_BLOCK // (problem.model.n_parameters * self.n_samples))

    def _check_family(self, checkpoint: Checkpoint) -> str:
        """Name the family of distributions, refusing a checkpoint that belongs to another."""
        family = f"group={self.group!r}, base_distribution={self.base!r}"
        family += f", signs={self.signs!r}" if self.group == "multiplicative" else ""
        if str(checkpoint.get("family", family)) != family:
            raise ValueError(
                f"Training began with {checkpoint['family']} and cannot go on otherwise. To start "
                "afresh, call fit with warm_start=False."
            )
        return family

    def _selects_width(self, problem: Problem) -> bool:
        return "prior_scale" not in self.given and problem.data.n_rows <= selection.MOST_ROWS

    def _plan(self, problem: Problem) -> tuple[Plan, dict[str, float]]:
        """Resolve all that is automatic."""
        tempered = GROUPS[self.group].tempered
        n_batches = math.ceil(problem.data.n_rows / self.batch_size)
        n_epochs = self.n_epochs or automatic.n_epochs(n_batches)
        given = dict(self.given)
        if not tempered:
            given.pop("temperature", None)
        sizes = problem.model.n_parameters, n_epochs * n_batches
        settings = automatic.settings(self.group, self.base, *sizes, given)
        if not tempered:
            settings["temperature"] = 1
        plan = Plan(
            n_epochs=n_epochs,
            batch_size=self.batch_size,
            n_samples=self.n_samples,
            learning_rate=settings["learning_rate"],
            momentum=self.momentum,
            loss_factor=1 / settings["temperature"],
            tol=self.tol,
        )
        return plan, settings

    def _start(
        self,
        model: Model,
        settings: dict[str, float],
        generator: torch.Generator,
        widths: Tensor,
        elements: Sequence[np.ndarray] = (),
    ) -> Group:
        """Build the group under the tempered prior, at the given elements or at fresh ones.

        ``widths`` holds each member's factor on the scale of its weights' prior.
        """
        kind, noise = GROUPS[self.group], settings["noise_scale"]
        shapes = (*model.network.tensor_shapes, (model.likelihood.n_parameters,))
        unit = units(shapes, widths)
        family = Family(shapes, unit, base_distribution(self.base, noise), noise, self.signs)
        scale = (settings["prior_scale"] * unit).repeat(len(widths), 1)
        for weight in model.network.weights(scale):
            weight.mul_(widths[:, None, None])
        if elements:
            element = unit.new_tensor(np.stack(elements))
        else:
            weights = torch.empty_like(scale).normal_(generator=generator) * unit
            element = kind.start(weights, family, generator)
        return kind(element, family, Prior(unit.new_zeros(()), scale**-2 / settings["temperature"]))

    def _train(
        self, group: Group, problem: Problem, plan: Plan, generator: torch.Generator
    ) -> Tensor:
        """Train, with a progress bar, and give the losses (epochs, members) unless it diverges."""
        model, data, _ = problem
        batch = data.section(0, plan.batch_size)
        first = draw(group, 1, generator)[:, 0].to(data.inputs.device)
        at_start = (model.loss(first, batch) / batch.weights.sum()).cpu()
        rounds = []
        with tqdm(total=plan.n_epochs, unit="epoch", disable=not self.verbose) as bar:
            for losses in train(group, model, data, plan, generator):
                rounds.append(losses)
                bar.set_postfix(loss=float(losses[-1].mean()), refresh=False)
                bar.update(len(losses))
                if not losses.isfinite().all():
                    break
        settled = rounds[-1].median(0).values < _DIVERGED * at_start.clamp(min=1)
        if not (settled.all() and group.element.isfinite().all()):
            raise DivergedError(f"Training diverged at learning_rate={plan.learning_rate:.3g}.")
        return torch.cat(rounds)
