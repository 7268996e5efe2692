"""A ladder of posteriors, from one that trusts the rows to one that guesses, and their mixture.

No one temperature or prior suits every table: a cold posterior fits weak signal's noise, and a hot
one blurs a sharp rule. So the rungs are scored on rows that they have not seen, and the draws are
shared among them by those scores. A position between two rungs interpolates them geometrically.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from skbayesdisc._inference.lie import GROUPS, automatic

N_RUNGS = 5

# Where widths are learned, a rung is more cautious by being hotter, which keeps its intervals wide;
# a narrower prior would shrink them along with the weights. Only at variational Bayes does the
# prior narrow, so that the last rung guesses. The rows count several times less on each rung.
_TEMPERATURES = np.array([0.025, 0.07, 0.2, 0.9, 1])
_SHARES_OF_COOLING = np.array([1, 1, 1, 0.5, 0])  # A large network needs cautious rungs too.
_HOT_WIDTHS = np.array([0.9, 0.72, 0.7, 0.85, 0.25])
_WIDTHS = np.array([1.4, 0.8, 0.45, 0.25, 0.1])  # For the rest. At 0.1 the hidden units die out.
# Independent weights count every unit as a parameter, so a hot rung's draws narrow far too slowly
# as the rows grow. The greatest temperature is therefore (50 / rows) ^ 0.55, down to the middle
# rung's. Any colder at 50 rows, and 90% intervals cover only half the truths; with a higher power,
# the bands of an effect miss its peaks.
_HOT_ROWS, _HEAT_POWER, _LEAST_HEAT = 50, 0.55, 0.2
_NARROWING = 0.7  # 0.5 would keep the untempered prior. More makes up for the noise's own caution.

# Two rungs' scores differ by chance with the root of the rows. Dividing by about as much keeps near
# ties mixed, and a mixture of a bold and a cautious rung mostly beats both.
_CHANCE = 0.55
_BOLDNESS = 0.6  # Log odds a rung. Scores come from fewer rows and steps, which favours caution.
_LEAST_LEAD = 6  # Nats. Odds of 400 to 1, as the best of four rungs leads by luck on noise.


class Ladder(NamedTuple):
    """Each rung's temperature, and its factor on the scale of the weights' tempered prior."""

    temperatures: np.ndarray
    widths: np.ndarray

    @classmethod
    def build(
        cls, group: str, base: str, n_parameters: int, weight: float, given: Mapping[str, float]
    ) -> "Ladder":
        """Give the rungs for rows of this total weight; one, if the prior's scale is ``given``."""
        temperature = automatic.scales(group, base, n_parameters, given).temperature
        if "prior_scale" in given:
            return cls(np.array([temperature]), np.ones(1))
        if GROUPS[group].learns_widths and base != "cauchy" and "temperature" not in given:
            hot = _TEMPERATURES * automatic.cooling(n_parameters) ** _SHARES_OF_COOLING
            cooled = hot.clip(max=max((_HOT_ROWS / weight) ** _HEAT_POWER, _LEAST_HEAT))
            return cls(cooled, _HOT_WIDTHS * (cooled / hot) ** _NARROWING)
        return cls(np.full(N_RUNGS, temperature), _WIDTHS)

    def at(self, positions: np.ndarray) -> "Ladder":
        """Give the settings at these positions, which count from 0, the boldest rung."""
        rungs = np.arange(len(self.widths))
        return Ladder(*(np.exp(np.interp(positions, rungs, np.log(values))) for values in self))


def shares(scores: np.ndarray, weight: float) -> np.ndarray:
    """Turn log likelihoods, each summed over held-out rows of this total weight, into shares.

    Until some rung is clearly ahead of the last, which guesses, most goes to the last two.
    """
    rungs = np.arange(len(scores))
    by_score = softmax(scores / (_CHANCE * math.sqrt(weight + 1)) - _BOLDNESS * rungs)
    by_caution = softmax(np.where(rungs >= len(rungs) - 2, 0, -np.inf))
    signal = expit(scores.max() - scores[-1] - _LEAST_LEAD)
    return signal * by_score + (1 - signal) * by_caution


def positions(shares: np.ndarray, n_runs: int) -> np.ndarray:
    """Cut the rungs' shares into equal parts, and give each part's mean position."""
    ends = np.r_[0, shares.cumsum()]
    moments = np.r_[0, (shares * np.arange(len(shares))).cumsum()]
    return n_runs * np.diff(np.interp(np.linspace(0, 1, n_runs + 1), ends, moments))


def allot(shares: np.ndarray, n_draws: int) -> np.ndarray:
    """Give each run its whole number of draws."""
    return np.diff(np.r_[0, (shares.cumsum() * n_draws).round()]).astype(int)
