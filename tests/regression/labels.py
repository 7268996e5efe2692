"""Labels of every awkward kind, each as a function of a standard normal signal."""

import numpy as np

KINDS = {
    "normal": lambda s, rng: s + 0.5 * rng.normal(size=len(s)),
    "skewed": lambda s, rng: np.exp(s + 0.7 * rng.normal(size=len(s))),
    "heavy tails": lambda s, rng: s + 0.3 * rng.standard_t(2, len(s)),
    "uneven noise": lambda s, rng: s + np.exp(0.7 * s - 1) * rng.normal(size=len(s)),
    "count": lambda s, rng: rng.poisson(np.exp(0.5 + 0.7 * s)).astype(float),
    "mostly zero": lambda s, rng: rng.lognormal(5 + s / 2) * (rng.logistic(size=len(s)) < s - 1),
    "zero amid both signs": lambda s, rng: (
        (s + rng.normal(size=len(s))) * (rng.random(len(s)) < 0.6)
    ),
    "share": lambda s, rng: rng.beta(3 * np.exp(s / 2), 3 * np.exp(-s / 2)),
    "capped": lambda s, rng: np.minimum(80 + 15 * s + 8 * rng.normal(size=len(s)), 100),
    "ordinal": lambda s, rng: np.array([1, 2, 5, 10.0])[
        np.digitize(s + rng.normal(size=len(s)) / 2, [-1, 0, 0.8])
    ],
    "two values": lambda s, rng: 2.5 * (rng.logistic(size=len(s)) < 2 * s),
}


def simulate(kind, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 3))
    return X, KINDS[kind](0.8 * X[:, 0] - 0.6 * X[:, 1], rng)
