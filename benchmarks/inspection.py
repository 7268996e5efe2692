"""Simulate how often the bands of ``effect`` and the intervals of ``importance`` hold.

python -m benchmarks.inspection [--seeds 10] [ESTIMATOR ...]
"""

import argparse
from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator, is_classifier

import skbayesdisc
from skbayesdisc.inspection import effect, importance

ESTIMATORS = [name for name in skbayesdisc.__all__ if name.endswith(("Classifier", "Regressor"))]
N_ROWS = 300
WARDS = {"east": 1.0, "north": 0.0, "south": -1.0, "west": 0.3}
SLOPES = np.array([1, 0.7, 0.5, 0.4, 0.3, 0, 0, 0, 0])


def fit(model: BaseEstimator, X: object, signal: np.ndarray, rng: np.random.Generator) -> None:
    """Fit to the signal plus logistic noise; a classifier sees only its sign."""
    y = signal + rng.logistic(size=len(signal))
    model.fit(X, y > 0 if is_classifier(model) else y)


def signal_of(X: pd.DataFrame) -> np.ndarray:
    """Add up a wave, a line, the ward's level and the season."""
    season = np.cos(2 * np.pi * X["day"].dt.day_of_year / 365)
    return (1.5 * np.sin(1.5 * X["wave"]) + X["line"] + X["ward"].map(WARDS) + season).to_numpy()


def bands(model: BaseEstimator, seed: int) -> dict[str, float]:
    """Give, for each column of a mixed table, the share of its true curve that the band holds."""
    rng = np.random.default_rng(seed)
    whole = pd.DataFrame(rng.normal(size=(N_ROWS, 3)), columns=["wave", "line", "noise"])
    whole["ward"] = rng.choice(list(WARDS), N_ROWS)
    whole["day"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1095, N_ROWS), "D")
    X = whole.assign(line=whole["line"].mask(rng.random(N_ROWS) < 0.1))
    fit(model, X, signal_of(whole), rng)
    shares = {}
    for column in X:
        result = effect(model, X, column, grid_resolution=12)
        # Gaps fall at random, so the truth at a gap is the mean over the values that it hides.
        cells = [whole[column] if pd.isna(value) else value for value in result.grid_values]
        signals = np.array([signal_of(whole.assign(**{column: cell})) for cell in cells])
        truth = (expit(signals) if is_classifier(model) else signals).mean(axis=1)
        lower, upper = (result.interval[:, 1] if is_classifier(model) else result.interval).T
        shares[column] = np.mean((lower <= truth) & (truth <= upper))
    return shares


def zeros(model: BaseEstimator, seed: int) -> np.ndarray:
    """Tell, for each of the columns with the `SLOPES`, whether its interval reaches zero."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(N_ROWS, len(SLOPES)))
    fit(model, X, X @ SLOPES, rng)
    return importance(model, X).interval[:, 0] == 0


def main() -> None:
    """Print each estimator's means over the seeds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("estimators", nargs="*", help=", ".join(ESTIMATORS))
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    for name in arguments.estimators or ESTIMATORS:
        held, reached = defaultdict(list), []
        for seed in range(arguments.seeds):
            model = getattr(skbayesdisc, name)(random_state=seed)
            for column, share in bands(model, seed).items():
                held[column].append(share)
            reached.append(zeros(model, seed))
        shares = np.mean(reached, axis=0)
        print(name, "\n  held:", *(f"{k} {np.mean(v):.0%}" for k, v in held.items()))
        print("  at zero:", *(f"{s:g} {shares[s == SLOPES].mean():.0%}" for s in np.unique(SLOPES)))


if __name__ == "__main__":
    main()
