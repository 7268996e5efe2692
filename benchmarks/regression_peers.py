"""Other regressors that give a distribution, each as a function from a split to its predictions."""

from collections.abc import Callable
from contextlib import redirect_stdout

import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import KFold
from sklearn.preprocessing import FunctionTransformer

from benchmarks.peers import prepared
from benchmarks.protocol import Split

Prediction = tuple[np.ndarray, np.ndarray]  # Means (rows,) and quantiles (rows, levels).
_MOST_LENGTH_SCALES = 64  # With more inputs, they share one: the search would take many minutes.


def _inputs(split: Split) -> tuple[np.ndarray, np.ndarray]:
    encoder = prepared(FunctionTransformer()).fit(split.X_train)
    return encoder.transform(split.X_train), encoder.transform(split.X_test)


def _normal(mean: np.ndarray, deviation: np.ndarray, levels: np.ndarray) -> Prediction:
    return mean, norm.ppf(levels, mean[:, None], deviation[:, None])


def _bayesian_ridge(split: Split, levels: np.ndarray) -> Prediction:
    train, test = _inputs(split)
    return _normal(*BayesianRidge().fit(train, split.y_train).predict(test, True), levels)


def _gaussian_process(split: Split, levels: np.ndarray) -> Prediction:
    train, test = _inputs(split)
    n_inputs = train.shape[1]
    lengths = np.full(n_inputs if n_inputs <= _MOST_LENGTH_SCALES else 1, np.sqrt(n_inputs))
    kernel = 1.0 * kernels.Matern(lengths, (1e-2, 1e3), nu=2.5) + kernels.WhiteKernel(0.3)
    kernel += 0.1 / n_inputs * kernels.DotProduct(1, "fixed")
    model = GaussianProcessRegressor(kernel, normalize_y=True).fit(train, split.y_train)
    return _normal(*model.predict(test, return_std=True), levels)


def _quantile_forest(split: Split, levels: np.ndarray) -> Prediction:
    """Meinshausen's: weigh the training labels by the leaves that they share with a test row."""
    train, test = _inputs(split)
    forest = RandomForestRegressor(300, min_samples_leaf=3, max_features=0.5, random_state=0)
    order = split.y_train.argsort()
    y = split.y_train[order]
    forest.fit(train[order], y)
    weights = np.zeros((len(test), len(y)))
    for known, new in zip(forest.apply(train[order]).T, forest.apply(test).T, strict=True):
        weights += (new[:, None] == known) / np.bincount(known)[new, None] / len(forest)
    places = np.array([np.searchsorted(row, levels) for row in weights.cumsum(axis=1)])
    return weights @ y, y[places.clip(max=len(y) - 1)]


def _ngboost(split: Split, levels: np.ndarray) -> Prediction:
    from ngboost import NGBRegressor

    train, test = _inputs(split)
    centre, spread = split.y_train.mean(), split.y_train.std()
    options = {"validation_fraction": 0.2, "early_stopping_rounds": 50, "random_state": 0}
    model = NGBRegressor(n_estimators=2000, learning_rate=0.02, verbose=False, **options)
    with redirect_stdout(None):
        model.fit(train, (split.y_train - centre) / spread)
    found = model.pred_dist(test, max_iter=model.best_val_loss_itr + 1).params
    return _normal(centre + spread * found["loc"], spread * found["scale"], levels)


def _catboost_folds(split: Split, levels: np.ndarray) -> Prediction:
    """Average five folds that stop early; their held-out residuals give the quantiles."""
    from catboost import CatBoostRegressor

    text = list(split.X_train.select_dtypes(exclude="number"))

    def filled(X: pd.DataFrame) -> pd.DataFrame:
        return X.fillna(dict.fromkeys(text, "missing"))

    X, y = filled(split.X_train), split.y_train
    options = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
    means, residuals = [], []
    for train, held in KFold(5, shuffle=True, random_state=0).split(X):
        model = CatBoostRegressor(one_hot_max_size=64, cat_features=text, **options)
        model.fit(
            X.iloc[train], y[train], eval_set=(X.iloc[held], y[held]), early_stopping_rounds=50
        )
        means.append(model.predict(filled(split.X_test)))
        residuals.extend(y[held] - model.predict(X.iloc[held]))
    mean = np.mean(means, axis=0)
    return mean, mean[:, None] + np.quantile(residuals, levels)


PEERS: dict[str, Callable[[Split, np.ndarray], Prediction]] = {
    "bayesian_ridge": _bayesian_ridge,
    "gaussian_process": _gaussian_process,
    "quantile_forest": _quantile_forest,
    "ngboost": _ngboost,
    "catboost_folds": _catboost_folds,
}
