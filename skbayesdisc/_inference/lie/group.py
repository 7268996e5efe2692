"""What the learning rule needs from a group."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, NamedTuple

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.distributions import Base

Shapes = tuple[tuple[int, ...], ...]


class Prior(NamedTuple):
    """Independent Gaussians, by tensors that broadcast to (members, n_parameters)."""

    mean: Tensor
    precision: Tensor

    def gradient(self, at: Tensor, out: Tensor | None = None) -> Tensor:
        """Differentiate the negative log density, which is also its mean under symmetric noise."""
        return torch.sub(at, self.mean, out=out).mul_(self.precision)


class Family(NamedTuple):
    """All that fixes a family of distributions but the group.

    Attributes
    ----------
    shapes : tuple of tuple of int
        The shapes of the tensors that lie end to end in a parameter vector.
    unit : Tensor of shape (n_parameters,)
        The size of an ordinary weight in each place.
    base : Base
    noise_scale : float
        The width of a symmetric base, in units.
    signs : {"paired", "weight", "node"}
        How the multiplicative group's magnitudes get their signs.
    """

    shapes: Shapes
    unit: Tensor
    base: Base
    noise_scale: float
    signs: str

    @property
    def n_parameters(self) -> int:
        """The length of a parameter vector."""
        return len(self.unit)

    def matrices(self, parameters: Tensor) -> list[Tensor]:
        """View each tensor of two axes or more as (..., fan_out, fan_in)."""
        parts = parameters.split_with_sizes([math.prod(shape) for shape in self.shapes], dim=-1)
        pairs = zip(parts, self.shapes, strict=True)
        return [part.unflatten(-1, (shape[0], -1)) for part, shape in pairs if len(shape) > 1]


def units(shapes: Shapes, like: Tensor) -> Tensor:
    """Give 1 / sqrt(fan-in) for each entry; a vector has the fan-in of the matrix before it."""
    parts, fan_in = [], 1
    for shape in shapes:
        fan_in = math.prod(shape[1:]) if len(shape) > 1 else fan_in
        parts.append(like.new_full((math.prod(shape),), fan_in**-0.5))
    return torch.cat(parts)


class Group(ABC):
    """The distribution q of ``element`` acting on noise from a base, one for each member.

    The rule lowers E_q[loss - log prior] - entropy(q). A temperature has divided the loss and the
    log prior beforehand, so no group sees it. The prior's and the entropy's gradients are exact;
    only the loss's is sampled. Tangents have the shape of ``element``, whose first axis is members.
    """

    bases: ClassVar[tuple[str, ...]]  # The base distributions that make sense, the default first.
    tempered: ClassVar[bool] = True  # Whether it changes the entropy, which a temperature weighs.
    capturable: ClassVar[bool] = True  # Whether a CUDA graph can record the three operations.

    def __init__(self, element: Tensor, family: Family, prior: Prior) -> None:
        self.element = element
        self.family = family
        self.prior = prior

    @cached_property
    def _workspace(self) -> Tensor:
        """Room for three parameter vectors a member: fresh memory costs page faults."""
        return self.element.new_empty(len(self.element), 3, self.family.n_parameters)

    @staticmethod
    @abstractmethod
    def start(weights: Tensor, family: Family, generator: Generator) -> Tensor:
        """Give an element whose distribution lies near ``weights`` (members, n_parameters)."""

    @property
    def pace(self) -> tuple[float, ...]:
        """Factors of the rate, along the element's axis -2."""
        return (1,)

    @property
    def noise_shape(self) -> tuple[int, ...]:
        """The shape of the noise behind one draw of one member."""
        return (self.family.n_parameters,)

    @abstractmethod
    def act(self, noise: Tensor) -> Tensor:
        """Turn noise (members, draws, *noise_shape) into weights (members, draws, n_parameters)."""

    @abstractmethod
    def direction(self, noise: Tensor, weights: Tensor, gradient: Tensor) -> Tensor:
        """Give the tangent of steepest ascent from the loss's ``gradient`` at `act`'s weights.

        The tangent is dimensionless: a step of 1 changes the distribution markedly. ``noise`` and
        ``gradient`` may be overwritten, and so may the tangent by the next call.
        """

    @abstractmethod
    def move(self, tangent: Tensor) -> None:
        """Multiply the element, in place, by exp(tangent); ``tangent`` may be overwritten."""

    def as_prior(self) -> Prior | None:
        """Give q as the prior for further rows, or None if its width cannot record certainty."""
        return None


def average(values: Tensor) -> Tensor:
    """Average (members, draws, ...) over the draws, without a pass over a single one."""
    return values[:, 0] if values.shape[1] == 1 else values.mean(1)
