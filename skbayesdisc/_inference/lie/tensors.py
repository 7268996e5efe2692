"""The learning rule on a module's tensors, which autograd differentiates.

The tensors are laid end to end, as a network's are in the estimators, so that a step makes as many
calls for a hundred of them as for one.
"""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from skbayesdisc._inference.lie import GROUPS
from skbayesdisc._inference.lie.descent import Descent
from skbayesdisc._inference.lie.distributions import base_distribution
from skbayesdisc._inference.lie.group import Family, Prior
from skbayesdisc._inference.lie.noise import N_OFFSETS, STEPS_PER_POOL, NoisePool


class TensorRule:
    """The distribution of some tensors on one device, and the draws that wait for the next step.

    All that outlasts a step is kept in ``state``, so a rule built anew from it goes on exactly.
    That holds ``units``, ``has_output`` and ``seed`` from the start, and the rest is added here.
    """

    def __init__(
        self, tensors: Sequence[Tensor], settings: Mapping[str, Any], state: dict[str, Any]
    ) -> None:
        self.tensors, self._state = tensors, state
        self._lengths = [tensor.numel() for tensor in tensors]
        kind, noise_scale = GROUPS[settings["group"]], settings["noise_scale"]
        temperature = settings["temperature"] if kind.tempered else 1
        weights = self.read()
        family = Family(
            shapes=tuple(tuple(tensor.shape) for tensor in tensors),
            unit=self._spread(state["units"], weights),
            base=base_distribution(settings["base_distribution"], noise_scale),
            noise_scale=noise_scale,
            signs=settings["signs"],
            has_output=state["has_output"],
        )
        precision = (settings["prior_scale"] * family.unit) ** -2 / temperature
        self._generator = torch.Generator(weights.device).manual_seed(state["seed"])
        if "element" not in state:
            state.update(element=kind.start(weights[None], family, self._generator), n_draws=0)
        self._group = kind(state["element"], family, Prior(weights.new_zeros(()), precision))
        self._descent = descent = Descent(self._group, settings["momentum"])
        descent.first_moment = state.setdefault("first_moment", descent.first_moment)
        descent.second_moment = state.setdefault("second_moment", descent.second_moment)

        self._loss_factor = settings["n_rows"] / temperature  # A batch's mean stands for all rows.
        self._pool = NoisePool(family.base, (1, 1, *self._group.noise_shape), weights)
        self._offsets: list[Tensor] = []
        self._drawn: tuple[Tensor, Tensor] | None = None  # The noise and the weights.
        self._direction: Tensor | None = None
        self._n_directions, self._used = 0, [False] * len(tensors)

    def read(self) -> Tensor:
        """Copy the tensors' values into one vector."""
        return _joined(self.tensors)

    def write(self, values: Tensor, chosen: Sequence[bool] | None = None) -> None:
        """Put a vector's values into the tensors, or into the ``chosen`` ones."""
        parts = values.view(-1).split_with_sizes(self._lengths)
        for i, (tensor, part) in enumerate(zip(self.tensors, parts, strict=True)):
            if chosen is None or chosen[i]:
                tensor.copy_(part.view_as(tensor))
        torch.clear_autocast_cache()  # Or an enclosing autocast would go on using the old values.

    def sample(self) -> Tensor:
        """Draw weights from fresh noise of torch's global generator, leaving training's alone."""
        group = self._group
        noise = group.element.new_empty(1, 1, *group.noise_shape)
        return group.act(group.family.base.fill(noise, None))

    def draw(self) -> Tensor:
        """Take in the last draw's gradient, clear it, and draw the weights for the next."""
        self.observe()
        for tensor in self.tensors:
            tensor.grad = None
        if self._direction is not None:
            self._direction = self._direction.clone()  # It may lie in memory that a draw reuses.
        pool_number, position = divmod(self._state["n_draws"], STEPS_PER_POOL)
        if position == 0 or not self._offsets:
            self._refill(pool_number)
        self._state["n_draws"] += 1
        noise = self._pool.window(self._offsets[position])
        self._drawn = noise, self._group.act(noise)
        return self._drawn[1]

    def observe(self) -> None:
        """Turn the tensors' gradients, if they belong to a draw, into a direction."""
        drawn, self._drawn = self._drawn, None
        if drawn is None or not self.has_gradient:
            return
        used = [tensor.grad is not None for tensor in self.tensors]
        self._used = [a or b for a, b in zip(self._used, used, strict=True)]
        parts = [torch.zeros_like(t) if t.grad is None else t.grad.to_dense() for t in self.tensors]
        direction = self._group.direction(
            *drawn, _joined(parts).mul_(self._loss_factor)[None, None]
        )
        self._n_directions += 1
        if self._direction is not None:
            direction = self._direction.lerp_(direction, 1 / self._n_directions)
        self._direction = direction

    def drop_draw(self) -> None:
        """Let no gradient count for the last draw."""
        self._drawn = None

    def forget(self) -> None:
        """Drop all draws since the last step."""
        self._drawn = self._direction = None
        self._n_directions, self._used = 0, [False] * len(self.tensors)

    @property
    def has_gradient(self) -> bool:
        """Whether any of the tensors holds a gradient."""
        return any(tensor.grad is not None for tensor in self.tensors)

    @property
    def has_direction(self) -> bool:
        """Whether a gradient has been observed since the last step."""
        return self._direction is not None

    def step(self, rate: float) -> None:
        """Move the tensors that had gradients against the mean of the observed directions."""
        if self._direction is None:
            return
        group = self._group
        if all(self._used):
            group.move(self._descent.step(self._direction, rate))
        else:
            mask = group.by_coordinate(self._spread(self._used, group.element))
            group.move(self._descent.step(self._direction.mul_(mask), rate).mul_(mask))
        self.write(group.centre(), self._used)
        self.forget()

    def _spread(self, values: Sequence[float], like: Tensor) -> Tensor:
        """Repeat each tensor's value for all its entries."""
        pairs = zip(self._lengths, values, strict=True)
        return torch.cat([like.new_full((length,), value) for length, value in pairs])

    def _refill(self, pool_number: int) -> None:
        generator = self._generator
        generator.manual_seed(derive_seed(self._state["seed"], pool_number))
        self._pool.refill(generator)
        shape = (STEPS_PER_POOL, 1)
        offsets = torch.randint(N_OFFSETS, shape, generator=generator, device=generator.device)
        self._offsets = list(offsets)


def working_dtype(dtype: torch.dtype) -> torch.dtype:
    """Give at least single precision, as halves would lose small steps."""
    return torch.promote_types(dtype, torch.float32)


def derive_seed(seed: int, number: int) -> int:
    """Give the seed of a stream that is unrelated to those of neighbouring seeds and numbers."""
    return random.Random(f"{seed} {number}").getrandbits(63)


def _joined(tensors: Sequence[Tensor]) -> Tensor:
    vector = torch.cat([tensor.reshape(-1) for tensor in tensors])
    return vector.to(working_dtype(vector.dtype))
