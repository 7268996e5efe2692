"""What an inference method is given, and what it gives back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._model.coded import CodedDraws, decoded
from skbayesdisc._model.dataset import Dataset, section_floats
from skbayesdisc._model.model import Model
from skbayesdisc._tables.layout import InputLayout

Checkpoint = Mapping[str, np.ndarray]  # All that a member needs in order to go on; empty at first.

_TENSORS_PER_LAYER = 4  # Values before and after the activation, and the derivatives by both.
_MOST_MEMBERS, _FLOATS_PER_BLOCK = 16, 2**23  # Larger blocks outgrow the cache and run slower.


class Problem(NamedTuple):
    """A model, the rows to fit it to, and where its inputs come from."""

    model: Model
    data: Dataset
    layout: InputLayout

    def activation_floats(self, n_networks: int) -> int:
        """Estimate how many floats a gradient of this many networks holds, a section at a time."""
        sizes = self.model.network.sizes[1:]
        section = 2 * section_floats(self.data.inputs.device.type) // (n_networks * max(sizes))
        n_rows = min(self.data.n_rows, max(section, 256))
        return _TENSORS_PER_LAYER * n_networks * n_rows * sum(sizes)


class Result(NamedTuple):
    """One member's run. It holds no tensors."""

    parameters: np.ndarray | CodedDraws  # Equally likely draws.
    checkpoint: Checkpoint
    diagnostics: Mapping[str, Any]

    @property
    def draws(self) -> np.ndarray:
        """The parameters as float32, of shape (draws, n_parameters)."""
        return decoded(self.parameters)


class Inference(ABC):
    """A method that turns a problem into draws; a frozen record of its settings."""

    @abstractmethod
    def run(
        self, problem: Problem, checkpoints: Sequence[Checkpoint], generator: torch.Generator
    ) -> list[Result]:
        """Run one member from each checkpoint, all as one tensor axis, on the data's device."""

    def floats_needed(self, problem: Problem, n_members: int) -> int:
        """Estimate how many floats `run` holds at its peak."""
        return n_members * problem.model.n_parameters + problem.activation_floats(n_members)

    def block_size(self, problem: Problem) -> int:
        """Say how many members gain, on a CPU, from running together."""
        return 1


@dataclass(frozen=True)
class Chained(Inference):
    """The draws of a ``second`` method, which begins where the ``first`` has ended, or goes on."""

    first: Inference
    second: Inference

    def run(
        self, problem: Problem, checkpoints: Sequence[Checkpoint], generator: torch.Generator
    ) -> list[Result]:
        firsts = self.first.run(problem, checkpoints, generator)
        starts = [{**old, **new.checkpoint} for old, new in zip(checkpoints, firsts, strict=True)]
        seconds = self.second.run(problem, starts, generator)
        return [
            Result(
                b.parameters, {**a.checkpoint, **b.checkpoint}, {**a.diagnostics, **b.diagnostics}
            )
            for a, b in zip(firsts, seconds, strict=True)
        ]

    def floats_needed(self, problem: Problem, n_members: int) -> int:
        return max(each.floats_needed(problem, n_members) for each in (self.first, self.second))

    def block_size(self, problem: Problem) -> int:
        return min(self.first.block_size(problem), self.second.block_size(problem))


class DivergedError(ValueError):
    """Training has left the finite numbers."""


def cannot_go_on(setting: str) -> ValueError:
    """Give the error for a setting that has changed since training began."""
    return ValueError(
        f"Training began with {setting} and cannot go on otherwise. To start afresh, call fit "
        "with warm_start=False."
    )


def members_in_cache(floats_per_member: int) -> int:
    """Give a `block_size` for members that each work on so many floats."""
    return max(1, min(_MOST_MEMBERS, _FLOATS_PER_BLOCK // floats_per_member))


def by_member(tensors: Mapping[str, Tensor]) -> list[dict[str, np.ndarray]]:
    """Split tensors along their first axis, into each member's own arrays."""
    arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
    [n_members] = {len(array) for array in arrays.values()}
    return [{name: np.array(array[i]) for name, array in arrays.items()} for i in range(n_members)]


def stacked(checkpoints: Sequence[Checkpoint], name: str, like: Tensor) -> Tensor:
    """Undo `by_member` for one name, with the dtype and device of ``like``."""
    return like.new_tensor(np.stack([checkpoint[name] for checkpoint in checkpoints]))
