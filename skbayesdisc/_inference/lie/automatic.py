"""What "auto" stands for, from the sizes of the network and the run."""

import math
from typing import NamedTuple

BATCH_SIZE = 200

_STEPS = 600
_EPOCHS = 20
_LARGE = 40_000  # The number of parameters at which the temperature is halved.


class Choice(NamedTuple):
    """One group's constants, which `settings` scales."""

    learning_rate: float
    noise_scale: float
    tempered_prior_scale: float
    temperature: float


_CHOICES = {
    "affine": Choice(0.25, 0.3, 1.7, 0.2),
    "natural": Choice(0.25, 0.3, 1.7, 0.2),
    "additive": Choice(0.1, 0.5, 1.7, 0.2),
    "multiplicative": Choice(0.1, 0.4, 1.0, 0.04),
    "stiefel": Choice(0.1, 0.3, 2.6, 0.2),
}


def n_epochs(n_batches: int) -> int:
    """Give few rows enough steps, and many rows enough passes."""
    return max(_EPOCHS, math.ceil(_STEPS / n_batches))


def settings(
    group: str, base: str, n_parameters: int, n_steps: int, given: dict[str, float]
) -> dict[str, float]:
    """Complete the ``given`` learning rate, noise scale, temperature and prior scale.

    Noise in the gradient makes each coordinate wander by the rate times the root of the number of
    steps, so a longer run takes a lower rate. The noise of independent weights adds up in the
    output, so a larger network is kept colder. The prior widens as the temperature falls, which
    leaves the tempered prior the same. The largest of n Cauchy draws is of order n, so that base
    starts narrower, and is kept so by a colder temperature.
    """
    choice = _CHOICES[group]
    temperature = given.get("temperature", choice.temperature / (1 + n_parameters / _LARGE))
    narrowing = min(1, 10 / n_parameters) if base == "cauchy" else 1
    return {
        "learning_rate": choice.learning_rate * min(1, math.sqrt(_STEPS / n_steps)),
        "noise_scale": choice.noise_scale * narrowing,
        "temperature": temperature * narrowing,
        "prior_scale": choice.tempered_prior_scale / math.sqrt(temperature),
    } | given
