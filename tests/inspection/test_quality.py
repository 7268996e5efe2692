"""At default settings, the bands hold the truth and the intervals tell noise from signal."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import is_classifier

from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
    LieGroupBayesClassifier,
    LieGroupBayesRegressor,
)
from skbayesdisc.inspection import effect, importance

pytestmark = pytest.mark.simulation


def signal_of(X):
    season = np.cos(2 * np.pi * X["day"].dt.day_of_year / 365)
    return 1.5 * np.sin(1.5 * X["dose"]) + 1.5 * (X["ward"] == "east") + season


@cache
def simulate(kind):
    """Give the share of each true curve in its band, and the importances' lower ends, by seed."""
    held, lower_ends = [], []
    for seed in range(2):
        rng, model = np.random.default_rng(seed), kind(random_state=seed)
        X = pd.DataFrame(rng.normal(size=(300, 5)), columns=[*"abcd", "dose"])
        X["ward"] = rng.choice(["east", "north", "west"], 300)
        X["day"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1095, 300), "D")
        y = signal_of(X) + rng.logistic(size=300)
        classifies = is_classifier(model)
        model.fit(X, y > 0 if classifies else y)
        for column in "dose", "ward", "day":
            _, values, _, interval, _ = effect(model, X, column, grid_resolution=8)
            signals = np.array([signal_of(X.assign(**{column: value})) for value in values])
            truth = (expit(signals) if classifies else signals).mean(axis=1)
            lower, upper = (interval[:, 1] if classifies else interval).T
            held.append(np.mean((lower <= truth) & (truth <= upper)))
        lower_ends.append(importance(model, X, n_samples=300).interval[:, 0])
    return held, np.array(lower_ends)


DISCRETIZED = DiscretizedPosteriorMLPClassifier, DiscretizedPosteriorMLPRegressor
LIE = LieGroupBayesClassifier, LieGroupBayesRegressor
each_method = pytest.mark.parametrize("kinds", [DISCRETIZED, LIE], ids=["discretized", "lie"])


@each_method
def test_bands_hold_the_true_curves(kinds):
    classifier, regressor = (np.mean(simulate(kind)[0]) for kind in kinds)
    assert classifier >= 0.8
    assert regressor >= (0.65 if kinds is LIE else 0.8)  # A known shortfall: see doc/pitfalls.rst.


@each_method
def test_the_intervals_of_noise_reach_zero(kinds):
    assert np.mean([simulate(kind)[1][:, :4] == 0 for kind in kinds]) >= 0.85


@pytest.mark.parametrize("kind", [*DISCRETIZED, *LIE])
def test_the_intervals_of_real_columns_do_not(kind):
    assert np.mean(simulate(kind)[1][:, 4:] > 0) >= 0.8
