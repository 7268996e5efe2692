"""Bayesian neural-network classifiers for small tables, compatible with scikit-learn."""

__version__ = "0.1.0"
