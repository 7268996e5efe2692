"""At default settings, a raw column teaches what the same column would after cleaning by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
    LieGroupBayesClassifier,
    LieGroupBayesRegressor,
)

N_TRAIN, N_ROWS = 300, 1300


def raw_table():
    """Give a frame, and the effects of its price, its weekday and one word of its note."""
    rng = np.random.default_rng(0)
    price, late = rng.lognormal(7, 0.5, N_ROWS), rng.random(N_ROWS) < 0.3
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=N_ROWS), "D")
    words = rng.choice([f"word{i}" for i in range(200)], (N_ROWS, 6))
    words[late, 2] = "late"
    X = pd.DataFrame(
        {
            "price": [f"${amount:,.2f}" for amount in price],
            "day": days.strftime("%d%b%y"),
            "note": list(map(" ".join, words)),
        }
    )
    effects = np.c_[3 * np.log(price), 3.5 * (days.day_of_week >= 5), 3.5 * late]
    return X, effects - effects.mean(axis=0), rng


def less_each(effects):
    """Give the sum of the effects, less each in turn."""
    return (effects.sum(axis=1, keepdims=True) - effects).T


@pytest.mark.parametrize("kind", [DiscretizedPosteriorMLPClassifier, LieGroupBayesClassifier])
def test_a_classifier_beats_the_truth_less_any_one_column(kind):
    X, effects, rng = raw_table()
    y = rng.random(N_ROWS) < expit(effects.sum(axis=1))
    proba = kind(random_state=0).fit(X[:N_TRAIN], y[:N_TRAIN]).predict_proba(X[N_TRAIN:])
    rivals = [log_loss(y[N_TRAIN:], expit(logits[N_TRAIN:])) for logits in less_each(effects)]
    assert log_loss(y[N_TRAIN:], proba) < min(rivals)


@pytest.mark.parametrize("kind", [DiscretizedPosteriorMLPRegressor, LieGroupBayesRegressor])
def test_a_regressor_beats_the_truth_less_any_one_column(kind):
    X, effects, rng = raw_table()
    y = effects.sum(axis=1) + rng.normal(size=N_ROWS)
    errors = kind(random_state=0).fit(X[:N_TRAIN], y[:N_TRAIN]).predict(X[N_TRAIN:]) - y[N_TRAIN:]
    assert errors.std() < (less_each(effects) - y)[:, N_TRAIN:].std(axis=1).min()
