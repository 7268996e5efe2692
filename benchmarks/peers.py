"""What else a user could train on a small table, each behind the preparation it needs."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from benchmarks.protocol import neg_log_loss


class _Folds(StratifiedKFold):
    """Stratified folds, or plain ones if no class has a row for each."""

    def split(self, X: np.ndarray, y: np.ndarray, groups: None = None) -> Iterator:
        stratifiable = np.unique(y, return_counts=True)[1].max() >= self.n_splits
        return super().split(X, y if stratifiable else np.zeros(len(y)))


FOLDS = _Folds(5, shuffle=True, random_state=0)


def prepared(model: BaseEstimator) -> Pipeline:
    """Put median-filled, standardised numbers and one-hot categories in front of a model."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, model)


def mlp_search() -> GridSearchCV:
    """Build the cross-validated MLP."""
    grid = {"alpha": [0.01, 0.1, 0.3, 1, 3, 10], "learning_rate_init": [0.001, 0.01]}
    mlp = MLPClassifier(max_iter=300, random_state=0)
    return GridSearchCV(mlp, grid, scoring=neg_log_loss, cv=FOLDS)


def _logistic(X: pd.DataFrame) -> Pipeline:
    grid = {"C": np.logspace(-3, 3, 10)}
    model = LogisticRegression(max_iter=1000)
    return prepared(GridSearchCV(model, grid, scoring=neg_log_loss, cv=FOLDS))


class _SearchedSVC(BaseEstimator):
    """Search by accuracy, then pay for Platt's probabilities once."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> "_SearchedSVC":
        gammas = np.array([0.03, 0.3, 1, 3]) / (X.shape[1] * X.var())
        grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": gammas}
        best = GridSearchCV(SVC(), grid, cv=FOLDS, refit=False).fit(X, y).best_params_
        self.model_ = SVC(probability=True, random_state=0, **best).fit(X, y)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)


def _catboost(X: pd.DataFrame) -> Pipeline:
    from catboost import CatBoostClassifier

    text = list(X.select_dtypes(exclude="number"))
    fill = FunctionTransformer(lambda frame: frame.fillna(dict.fromkeys(text, "missing")))
    model = CatBoostClassifier(
        one_hot_max_size=64, cat_features=text, thread_count=1, verbose=0, allow_writing_files=False
    )
    return make_pipeline(fill, model)


def _nuts(X: pd.DataFrame) -> Pipeline:
    from benchmarks.nuts import NUTSClassifier

    return prepared(NUTSClassifier())


PEERS: dict[str, Callable[[pd.DataFrame], BaseEstimator]] = {
    "mlp_default": lambda X: prepared(MLPClassifier(random_state=0)),
    "mlp_tuned": lambda X: prepared(mlp_search()),
    "logistic_tuned": _logistic,
    "svc_tuned": lambda X: prepared(_SearchedSVC()),
    "catboost": _catboost,
    "nuts_bnn": _nuts,
}
