"""Scores for predicted probabilities and distributions."""

from skbayesdisc.metrics._classes import calibration_error, risk_coverage_auc, risk_coverage_curve
from skbayesdisc.metrics._numbers import crps, interval_coverage

__all__ = [
    "calibration_error",
    "crps",
    "interval_coverage",
    "risk_coverage_auc",
    "risk_coverage_curve",
]
