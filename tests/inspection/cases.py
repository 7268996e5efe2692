"""A table with every kind of column, and the six estimators fitted to it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

from tests import common

each_of_six = pytest.mark.parametrize(
    "make",
    [
        *(common.discretized, common.lie, common.ensemble),
        *(common.discretized_regressor, common.lie_regressor, common.ensemble_regressor),
    ],
)


def table(n_rows=90):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "dose": rng.normal(size=n_rows),
            "ward": rng.choice(["east", "north", "west", None], n_rows),
            "day": pd.Timestamp("2020-01-06") + pd.to_timedelta(rng.permutation(n_rows), "D") * 9,
            "price": [f"${cents / 100:.2f}" for cents in rng.integers(100, 9000, n_rows)],
            "same": 1.0,
        }
    )
    signal = X["dose"] + (X["ward"] == "east") + (X["day"].dt.day_of_week > 4)
    X.loc[:9, "dose"] = np.nan
    return X, signal.to_numpy() + rng.normal(size=n_rows) / 2


@cache
def fitted(make):
    (X, y), model = table(), make()
    return model.fit(X, np.digitize(y, [0, 1]) if is_classifier(model) else y)


def prediction(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)
