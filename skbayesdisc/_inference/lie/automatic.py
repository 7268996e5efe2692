"""What "auto" stands for, from the numbers of rows, parameters and steps.

The constants were chosen on the first split of the benchmark's tables and on held-out images.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from skbayesdisc._inference.lie import GROUPS

BATCH_SIZE = 200  # As in scikit-learn's networks: enough rows to outweigh a step's calls.
CHEAP_PARAMETERS = 2**16  # In all runs together. Up to here, a step takes about a millisecond.

_LEAST_EPOCHS = 20  # Enough to pass MLPClassifier at 50,000 rows, in less than its time.
_LEAST_STEPS, _FEW_ROWS = 400, 500  # That many steps settle a table of up to that many rows.
# By the least rows. One layer keeps a small fit quick; a second pays from some thousands of rows.
_LAYERS = ((15_000, (128, 64)), (1500, (64, 32)), (0, (64,)))
_MOST_RUNS = 4  # Of one fit: enough to spread over the two or three rungs that score well.
_STREAM_RUNS = 3, 5  # From the best rung and its neighbours, which show a change, to all rungs.
_CHUNK_STEPS = 120  # A chunk starts near its optimum, so it needs a third of a fit's steps.
_LARGE_SHARE = 1 / 3  # Of all the rows. A smaller chunk gets fewer steps, and a lower rate.
_FULL_RATE_STEPS = 600  # A longer run takes a lower rate.
_LARGE = 40_000  # The number of parameters at which the temperature is halved.
_MOST_EPOCHS = 240  # Of so large a network. With more, it overfits in a way that no pilot shows.
_CAUCHY_PARAMETERS = 10  # Among so few Cauchy draws, the largest is still of order 1.


class Choice(NamedTuple):
    """One group's constants, which the functions below scale."""

    learning_rate: float
    noise_scale: float
    tempered_prior_scale: float
    temperature: float


# A rate is relative to the width where that is learned, and else to the unit, three times larger.
# Multiplicative noise is as wide as the weight, so the same temperature would be far hotter there.
FOR_TABLES = {
    "affine": Choice(0.2, 0.3, 1.7, 0.2),
    "natural": Choice(0.2, 0.3, 1.7, 0.2),
    "additive": Choice(0.1, 0.5, 1.7, 0.2),
    "multiplicative": Choice(0.1, 0.4, 1.0, 0.04),
    "stiefel": Choice(0.1, 0.3, 2.6, 0.2),
}
# A module may be deep, and has no ladder to fall back on. At the noise above, a convolutional
# network on photographs never starts to learn, and batch normalisation's statistics fit no draw.
FOR_MODULES = {
    "affine": Choice(0.3, 0.12, 0.5, 0.012),
    "natural": Choice(0.3, 0.12, 0.5, 0.012),
    "additive": Choice(0.07, 0.2, 1.7, 0.2),
    "multiplicative": Choice(0.07, 0.2, 1.0, 0.02),
    "stiefel": Choice(0.07, 0.1, 2.6, 0.2),
}


class Scales(NamedTuple):
    """The width of the noise, the weight of the entropy, and the width of the untempered prior."""

    noise_scale: float
    temperature: float
    prior_scale: float


def hidden_sizes(n_rows: int, before: tuple[int, ...] | None = None) -> tuple[int, ...]:
    """Give the layers that this many distinct rows can inform; a trained network only widens."""
    sizes = next(sizes for least_rows, sizes in _LAYERS if n_rows >= least_rows)
    if before is None:
        return sizes
    return (*map(max, before, sizes), *before[len(sizes) :])


def n_steps(n_rows: int, batch_size: int) -> int:
    """Give few rows enough steps, and many rows enough passes."""
    by_steps = _LEAST_STEPS * math.sqrt(max(n_rows / _FEW_ROWS, 1))
    return max(round(by_steps), _LEAST_EPOCHS * math.ceil(n_rows / batch_size))


def n_chunk_steps(n_rows: int, n_earlier: int, batch_size: int) -> int:
    """Give a chunk its share of the steps for all the rows, so that its cost follows its size."""
    share = n_rows / (n_rows + n_earlier)
    due = n_steps(n_rows + n_earlier, batch_size) * share / _LARGE_SHARE
    most = _CHUNK_STEPS if n_rows < 2 * n_earlier else n_steps(n_rows, batch_size)
    return max(min(round(due), most), _LEAST_EPOCHS * math.ceil(n_rows / batch_size))


def n_epochs(n_steps: int, n_batches: int, n_parameters: int) -> int:
    """Round the steps up to whole epochs, but spare a large network too many over few rows."""
    whole = math.ceil(n_steps / n_batches)
    return min(whole, _MOST_EPOCHS) if n_parameters > _LARGE else whole


def chunk_rate_factor(share: float) -> float:
    """Slow a small chunk, whose noise stays in the prior, but not so that it goes unheard."""
    return min(1, share / _LARGE_SHARE) ** 0.25


def n_runs(n_parameters: int, *, stream: bool) -> int:
    """Give as many runs as are cheap, within what a fit or a stream has use for."""
    least, most = _STREAM_RUNS if stream else (1, _MOST_RUNS)
    return min(max(CHEAP_PARAMETERS // n_parameters, least), most)


def learning_rate(group: str, n_steps: int, choices: Mapping[str, Choice] = FOR_TABLES) -> float:
    """Keep a coordinate's wandering, the rate times the root of the steps, the same in any run."""
    return choices[group].learning_rate * min(1, math.sqrt(_FULL_RATE_STEPS / n_steps))


def cooling(n_parameters: int) -> float:
    """Give the factor on a network's temperature: its weights' noise adds up in the outputs."""
    return 1 / (1 + n_parameters / _LARGE)


def scales(
    group: str,
    base: str,
    n_parameters: int,
    given: Mapping[str, float],
    choices: Mapping[str, Choice] = FOR_TABLES,
) -> Scales:
    """Complete the ``given`` scales. A group that cannot change the entropy has temperature 1.

    The prior widens as the temperature falls, which leaves the tempered prior the same. The largest
    of n Cauchy draws is of order n, so that base starts narrower, and is kept so by the cold.
    """
    choice, tempered = choices[group], GROUPS[group].tempered
    usual = choice.temperature * cooling(n_parameters)
    temperature = given.get("temperature", usual) if tempered else usual
    narrowing = min(1, _CAUCHY_PARAMETERS / n_parameters) if base == "cauchy" else 1
    return Scales(
        given.get("noise_scale", choice.noise_scale * narrowing),
        given.get("temperature", usual * narrowing) if tempered else 1,
        given.get("prior_scale", choice.tempered_prior_scale / math.sqrt(temperature)),
    )
