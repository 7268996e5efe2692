"""Simulate how often the default classifier's 90% intervals hold the true probability.

python -m benchmarks.coverage [--rows 200 1000] [--seeds 8]
"""

import argparse

import numpy as np
from scipy.special import expit
from scipy.stats import sem

from skbayesdisc import DiscretizedPosteriorMLPClassifier

N_TEST = 500
LOGITS = {
    "wave": lambda a, b, c, d: 1.5 * np.sin(2 * a) + b * c + d,
    "line": lambda a, b, c, d: 1.5 * a - b + c / 2,
    "step": lambda a, b, c, d: 1.6 * np.sign(a) + abs(b) - 0.8,
}


def coverage(truth: str, n_rows: int, seed: int) -> float:
    """Fit to five normal columns, and give the share of new rows whose interval holds."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + N_TEST, 5))
    known, new = np.split(expit(LOGITS[truth](*X.T[:4])), [n_rows])
    model = DiscretizedPosteriorMLPClassifier(random_state=seed)
    model.fit(X[:n_rows], rng.random(n_rows) < known)
    low, high = model.predict_interval(X[n_rows:])[:, 1].T
    return np.mean((low <= new) & (new <= high))


def main() -> None:
    """Print each truth's mean coverage, and that of all with its standard error."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[200, 1000])
    parser.add_argument("--seeds", type=int, default=8)
    arguments = parser.parse_args()
    for n_rows in arguments.rows:
        seeds = range(arguments.seeds)
        held = np.array([[coverage(truth, n_rows, seed) for truth in LOGITS] for seed in seeds])
        means = (f"{truth} {mean:.1%}" for truth, mean in zip(LOGITS, held.mean(0), strict=True))
        print(n_rows, *means, f"all {held.mean():.1%} +- {sem(held.mean(1)):.1%}", flush=True)


if __name__ == "__main__":
    main()
