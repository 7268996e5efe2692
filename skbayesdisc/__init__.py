"""Bayesian neural-network classifiers for small tables, compatible with scikit-learn."""

from skbayesdisc._estimators.discretized import DiscretizedPosteriorMLPClassifier
from skbayesdisc._estimators.ensemble import PosteriorEnsembleClassifier
from skbayesdisc._estimators.lie import LieGroupBayesClassifier
from skbayesdisc._io.storage import load, save

__all__ = [
    "DiscretizedPosteriorMLPClassifier",
    "LieGroupBayesClassifier",
    "PosteriorEnsembleClassifier",
    "load",
    "save",
]
__version__ = "0.1.0"
