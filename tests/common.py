"""Estimators that fit in a moment, and small tables, for tests that are not about quality."""

import numpy as np
import pandas as pd
import pytest

from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
    LieGroupBayesClassifier,
    LieGroupBayesRegressor,
    PosteriorEnsembleClassifier,
    PosteriorEnsembleRegressor,
)


def discretized(**params):
    model = DiscretizedPosteriorMLPClassifier(
        (8,), max_iter=2, tol=0, rank=3, n_history=2, n_chains=2, n_draws=8, random_state=0
    )
    return model.set_params(**params)


def lie(**params):
    model = LieGroupBayesClassifier((8,), max_iter=100, tol=0, n_draws=8, random_state=0)
    return model.set_params(**params)


def ensemble(*, random_state=0, warm_start=False, **params):
    """Two members, which take the parameters that the ensemble itself lacks."""
    member = discretized(integration="sigma_points").set_params(**params)
    return PosteriorEnsembleClassifier(
        member, n_estimators=2, random_state=random_state, warm_start=warm_start
    )


each_estimator = pytest.mark.parametrize("make", [discretized, lie, ensemble])
each_single_estimator = pytest.mark.parametrize("make", [discretized, lie])


def blobs(n_rows=60, n_classes=3, n_columns=3, distance=2.0):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    centres = distance * rng.normal(size=(n_classes, n_columns))
    return centres[y] + rng.normal(size=(n_rows, n_columns)), y


def frame(n_rows=60):
    """A number and a category, both of which tell of the label."""
    X, y = blobs(n_rows, n_classes=2, n_columns=2)
    colours = np.array(["red", "green", "blue"])[y + (np.arange(n_rows) % 5 == 0)]
    return pd.DataFrame({"size": X[:, 0], "colour": colours}), y


def fit_proba(model, X, y, **fit_params):
    return model.fit(X, y, **fit_params).predict_proba(X)


def assert_probabilities(proba):
    assert proba.dtype == np.float64
    assert (proba > 0).all()
    np.testing.assert_allclose(proba.sum(axis=-1), 1, rtol=0, atol=1e-12)


def discretized_regressor(**params):
    return _as_regressor(DiscretizedPosteriorMLPRegressor, discretized(), params)


def lie_regressor(**params):
    return _as_regressor(LieGroupBayesRegressor, lie(), params)


def ensemble_regressor(**params):
    member = discretized_regressor(integration="sigma_points", **params)
    return PosteriorEnsembleRegressor(member, n_estimators=2, random_state=0)


def _as_regressor(kind, classifier, params):
    shared = {k: v for k, v in classifier.get_params().items() if k != "class_weight"}
    return kind(**shared | params)


each_regressor = pytest.mark.parametrize(
    "make", [discretized_regressor, lie_regressor, ensemble_regressor]
)
