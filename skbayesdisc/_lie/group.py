"""What the learning rule needs from a group."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import ClassVar, NamedTuple

import torch
from torch import Generator, Tensor

from skbayesdisc._lie.distributions import Base
from skbayesdisc._network import Network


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
    network : Network
    unit : Tensor of shape (n_parameters,)
        The size of an ordinary weight in each place.
    base : Base
    noise_scale : float
        The width of a symmetric base, in units.
    signs : {"paired", "weight", "node"}
        How the multiplicative group's magnitudes get their signs.
    """

    network: Network
    unit: Tensor
    base: Base
    noise_scale: float
    signs: str


def units(network: Network, like: Tensor) -> Tensor:
    """Give 1 / sqrt(fan-in) for each weight and bias, with the dtype and device of ``like``."""
    unit = like.new_empty(network.n_parameters)
    for weight, bias in network.layers(unit):
        weight.fill_(weight.shape[1] ** -0.5)
        bias.fill_(weight.shape[1] ** -0.5)
    return unit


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
        return self.element.new_empty(len(self.element), 3, self.family.network.n_parameters)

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
        return (self.family.network.n_parameters,)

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
