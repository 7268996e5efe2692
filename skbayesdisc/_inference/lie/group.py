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
    """Independent Gaussians, by tensors that broadcast to (members, n_parameters).

    A ``width_precision`` takes the place of ``precision`` where the prior bears on q's widths.
    """

    mean: Tensor
    precision: Tensor
    width_precision: Tensor | None = None

    @property
    def on_widths(self) -> Tensor:
        """The precision that bears on q's widths."""
        return self.precision if self.width_precision is None else self.width_precision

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
    has_output : bool
        Whether the last matrix is the output layer, which rotations leave free.
    """

    shapes: Shapes
    unit: Tensor
    base: Base
    noise_scale: float
    signs: str
    has_output: bool = True

    @property
    def n_parameters(self) -> int:
        """The length of a parameter vector."""
        return len(self.unit)

    def matrices(self, parameters: Tensor) -> list[Tensor]:
        """View each tensor of two axes or more as (..., fan_out, fan_in)."""
        parts = parameters.split_with_sizes([math.prod(shape) for shape in self.shapes], dim=-1)
        pairs = zip(parts, self.shapes, strict=True)
        return [part.unflatten(-1, (shape[0], -1)) for part, shape in pairs if len(shape) > 1]


def fan_ins(shapes: Shapes) -> list[int]:
    """Give each tensor's fan-in; a vector has that of the matrix before it."""
    result, fan_in = [], 1
    for shape in shapes:
        fan_in = max(math.prod(shape[1:]), 1) if len(shape) > 1 else fan_in
        result.append(fan_in)
    return result


def units(shapes: Shapes, like: Tensor) -> Tensor:
    """Give 1 / sqrt(fan-in) for each entry of a parameter vector."""
    pairs = zip(shapes, fan_ins(shapes), strict=True)
    return torch.cat([like.new_full((math.prod(shape),), n**-0.5) for shape, n in pairs])


class Group(ABC):
    """The distribution q of ``element`` acting on noise from a base, one for each member.

    The rule lowers E_q[loss - log prior] - entropy(q). A temperature has divided the loss and the
    log prior beforehand, so no group sees it. The prior's and the entropy's gradients are exact;
    only the loss's is sampled. Tangents have the shape of ``element``, whose first axis is members.
    """

    bases: ClassVar[tuple[str, ...]]  # The base distributions that make sense, the default first.
    tempered: ClassVar[bool] = True  # Whether it changes the entropy, which a temperature weighs.
    learns_widths: ClassVar[bool] = False  # Whether a weight's width is free of its location.
    elementwise: ClassVar[bool] = True  # Whether the element's last axis is that of the parameters.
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
    def relative_rates(self) -> tuple[float, ...]:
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

    def anchor(self, firmness: Tensor) -> None:
        """Change the prior so that, without a loss, the element rests where it is.

        Widths take q as their prior, which is Bayes' rule. Where q has a precision, that of the
        locations moves towards it by the share ``firmness`` (members, 1).
        """
        self.prior = self.prior._replace(mean=self.centre())

    def by_coordinate(self, values: Tensor) -> Tensor:
        """Lay values (n_parameters,), constant in each tensor, along the element's last axis."""
        return values

    def centre(self) -> Tensor:
        """Give the weights (members, n_parameters) at the base's mean."""
        mean = self.element.new_full((), self.family.base.mean)
        return self.act(mean.expand(len(self.element), 1, *self.noise_shape))[:, 0]


def average(values: Tensor) -> Tensor:
    """Average (members, draws, ...) over the draws, without a pass over a single one."""
    return values[:, 0] if values.shape[1] == 1 else values.mean(1)
