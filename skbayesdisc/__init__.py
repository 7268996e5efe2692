"""Bayesian neural networks for small tables, compatible with scikit-learn."""

from skbayesdisc._estimators.discretized import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
)
from skbayesdisc._estimators.ensemble import PosteriorEnsembleClassifier, PosteriorEnsembleRegressor
from skbayesdisc._estimators.lie import LieGroupBayesClassifier, LieGroupBayesRegressor
from skbayesdisc._io.onnx.export import to_onnx
from skbayesdisc._io.storage import load, save

__all__ = [
    "DiscretizedPosteriorMLPClassifier",
    "DiscretizedPosteriorMLPRegressor",
    "LieGroupBayesClassifier",
    "LieGroupBayesRegressor",
    "PosteriorEnsembleClassifier",
    "PosteriorEnsembleRegressor",
    "load",
    "save",
    "to_onnx",
]
__version__ = "0.2.0"
