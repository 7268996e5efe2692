"""Base distributions: the noise that a group element moves to make the posterior.

With psi the derivative of the log density, the Fisher metric of a symmetric base is diagonal:
E[psi(e)^2] for a shift and E[(1 + e psi(e))^2] for a stretch. It is the same at every group
element, so two numbers hold all of it.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Generator, Tensor

_DEGREES_OF_FREEDOM = 5
_EDGE = 2.0**-25  # Half of float32's step between uniform draws.

Sampler = Callable[[Tensor, Generator | None], Tensor]


class Base(NamedTuple):
    """A distribution; ``fill(out, generator)`` overwrites ``out`` with draws and returns it."""

    fill: Sampler
    mean: float
    mean_square: float
    shift_information: float = math.nan
    stretch_information: float = math.nan


def _unit(out: Tensor, generator: Generator | None) -> Tensor:
    """Draw uniformly between 0 and 1, never either."""
    return out.uniform_(generator=generator).clamp_(_EDGE, 1 - 2 * _EDGE)


def _gaussian(out: Tensor, generator: Generator | None) -> Tensor:
    return out.normal_(generator=generator)


def _uniform(out: Tensor, generator: Generator | None) -> Tensor:
    return out.uniform_(-1, 1, generator=generator)


def _laplace(out: Tensor, generator: Generator | None) -> Tensor:
    return _unit(out, generator).div_(_unit(torch.empty_like(out), generator)).log_()


def _logistic(out: Tensor, generator: Generator | None) -> Tensor:
    return _unit(out, generator).logit_()


def _student_t(out: Tensor, generator: Generator | None) -> Tensor:
    """Take one coordinate of a spherical t distribution in the plane."""
    radius = _unit(out, generator).pow_(-2 / _DEGREES_OF_FREEDOM).sub_(1).mul_(_DEGREES_OF_FREEDOM)
    return radius.sqrt_().mul_(_unit(torch.empty_like(out), generator).mul_(math.pi).cos_())


def _cauchy(out: Tensor, generator: Generator | None) -> Tensor:
    return _unit(out, generator).sub_(0.5).mul_(math.pi).tan_()


def _rayleigh(out: Tensor, generator: Generator | None) -> Tensor:
    return _unit(out, generator).log_().mul_(-2).sqrt_()


def rayleigh(width: float) -> Base:
    """Give the density e exp(-e^2 / 2), whose shape leaves no width to choose."""
    return Base(_rayleigh, math.sqrt(math.pi / 2), 2)


def log_normal(width: float) -> Base:
    """Give the distribution of exp(width z), z standard normal."""

    def fill(out: Tensor, generator: Generator | None) -> Tensor:
        return out.normal_(0, width, generator=generator).exp_()

    return Base(fill, math.exp(width**2 / 2), math.exp(2 * width**2))


def gamma(width: float) -> Base:
    """Give the gamma distribution of mean 1 and standard deviation ``width``."""
    shape = width**-2

    def fill(out: Tensor, generator: Generator | None) -> Tensor:
        # Gamma(k + 1) U^(1/k) is Gamma(k), which spares a case for shapes below 1.
        larger = _marsaglia_tsang(shape + 1, out.flatten(), generator).view_as(out)
        return _unit(out, generator).pow_(1 / shape).mul_(larger).div_(shape)

    return Base(fill, 1, 1 + width**2)


def _marsaglia_tsang(shape: float, like: Tensor, generator: Generator | None) -> Tensor:
    """Draw from Gamma(shape >= 1) by rejection; torch's own sampler takes no generator."""
    d = shape - 1 / 3
    z = _gaussian(torch.empty_like(like), generator)
    v = (1 + z / math.sqrt(9 * d)) ** 3
    accepted = _unit(torch.empty_like(like), generator).log() < z * z / 2 + d * (1 - v + v.log())
    draws, rejected = d * v, ~accepted
    if rejected.any():
        draws[rejected] = _marsaglia_tsang(shape, draws[rejected], generator)
    return draws


SYMMETRIC = {
    "gaussian": Base(_gaussian, 0, 1, 1, 2),
    "laplace": Base(_laplace, 0, 2, 1, 1),
    "logistic": Base(_logistic, 0, math.pi**2 / 3, 1 / 3, (math.pi**2 + 3) / 9),
    "student_t": Base(_student_t, 0, 5 / 3, 6 / 8, 10 / 8),
    "cauchy": Base(_cauchy, 0, math.inf, 1 / 2, 1 / 2),
    # Its support moves, so it has no Fisher metric; a metric sets speeds, never fixed points.
    "uniform": Base(_uniform, 0, 1 / 3, 1, 1),
}
POSITIVE = {"log_normal": log_normal, "rayleigh": rayleigh, "gamma": gamma}


def base_distribution(name: str, width: float) -> Base:
    """Look a base up. Only a positive one takes the width; a group stretches the others to it."""
    return SYMMETRIC[name] if name in SYMMETRIC else POSITIVE[name](width)
