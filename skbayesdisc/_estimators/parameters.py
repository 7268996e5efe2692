"""Rules for constructor parameters, each able to say what it allows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


@dataclass(frozen=True)
class Rule:
    """The values that a parameter may take; ``a | b`` allows those of either."""

    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: Rule) -> Rule:
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def one_of(*options: str | None) -> Rule:
    """Allow the listed strings, or None."""
    listed = ", ".join(map(repr, options))
    return Rule(
        listed if len(options) == 1 else f"one of {listed}",
        lambda value: isinstance(value, str | None) and value in options,
    )


def integer(low: int, high: float = math.inf) -> Rule:
    """Allow the integers from ``low`` to ``high``."""
    return Rule(
        f"an integer >= {low}" if high == math.inf else f"an integer from {low} to {high}",
        lambda value: _is(value, Integral) and low <= value <= high,
    )


def number(low: float, high: float = math.inf, *, include_low: bool = True) -> Rule:
    """Allow the numbers from ``low`` up to, but not including, ``high``."""
    return Rule(
        f"a number in {'[' if include_low else '('}{low}, {high})",
        lambda value: _is(value, Real) and low <= value < high and (include_low or value != low),
    )


def sequence_of(item: Rule) -> Rule:
    """Allow a tuple, list or array whose items all follow a rule."""
    return Rule(
        f"a sequence with each item {item.description}",
        lambda value: np.ndim(np.asarray(value, object)) == 1 and all(map(item.accepts, value)),
    )


def dict_of(item: Rule) -> Rule:
    """Allow a dict whose values all follow a rule."""
    return Rule(
        f"a dict with each value {item.description}",
        lambda value: isinstance(value, dict) and all(map(item.accepts, value.values())),
    )


def instance_of(kind: type, description: str) -> Rule:
    """Allow the instances of a class."""
    return Rule(description, lambda value: isinstance(value, kind))


def _is(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


NONE = one_of(None)
AUTO = one_of("auto")
POSITIVE = number(0, include_low=False)
BOOLEAN = Rule("a boolean", lambda value: isinstance(value, bool | np.bool_))
VERBOSE = BOOLEAN | integer(0)
RANDOM_STATE = NONE | integer(0, 2**32 - 1) | instance_of(np.random.RandomState, "a RandomState")


def check_parameters(estimator: BaseEstimator, rules: Mapping[str, Rule]) -> None:
    """Raise a ValueError that shows the first bad value and the allowed ones."""
    for name, value in estimator.get_params(deep=False).items():
        if name in rules and not rules[name].accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {type(estimator).__name__} must be "
                f"{rules[name].description}; got {value!r}."
            )


def quantile_levels(quantiles: Any) -> np.ndarray:
    """Check the levels of some quantiles."""
    levels = np.atleast_1d(np.asarray(quantiles, np.float64))
    if levels.ndim > 1 or not ((levels > 0) & (levels < 1)).all():
        raise ValueError(
            f"quantiles must be a list of numbers above 0 and below 1; got {quantiles!r}."
        )
    return levels


def central_levels(coverage: float) -> np.ndarray:
    """Give the levels of the two quantiles that hold ``coverage`` between them."""
    if not number(0, 1, include_low=False).accepts(coverage):
        raise ValueError(f"coverage must be a number between 0 and 1, as 0.9 is; got {coverage!r}.")
    return np.array([1 - coverage, 1 + coverage]) / 2
