"""Compare with skrub and CatBoost on tables where a date, a price as text or a word is the signal.

python -m benchmarks.messy_signals [--rows N] [--seeds N] [--models NAME ...]

We and skrub get the raw frame. CatBoost gets it prepared by hand: the price as a number, the date
as its trend, month, day, weekday and hour, and the category and the text declared.
"""

import argparse
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks import messy_data
from benchmarks.protocol import Split, relative_log_loss
from benchmarks.runner import run
from skbayesdisc import DiscretizedPosteriorMLPClassifier, LieGroupBayesClassifier

_TEST_ROWS = 2000


def cases(seed: int, n_rows: int) -> Iterator[Split]:
    """Yield tables of the same five columns; a number matters a little, and one other a lot."""
    rng, n = np.random.default_rng(seed), n_rows + _TEST_ROWS
    when, price = messy_data.times(rng, n), rng.lognormal(7, 1, n)
    notes, x = messy_data.sentences(rng, n), rng.normal(size=n)
    X = pd.DataFrame({"when": when.dt.strftime("%Y-%m-%d %H:%M"), "note": notes, "x": x})
    X = X.assign(price=[f"${p:,.2f}" for p in price], shop=rng.choice(list("abcde"), n))

    def total(effects: dict[str, float]) -> np.ndarray:
        return np.array([sum(effects.get(word, 0) for word in set(note.split())) for note in notes])

    words = messy_data.VOCABULARY
    signals = {
        "trend": 2 * (when - when.mean()) / when.std(),
        "season": 2.5 * np.cos(2 * np.pi * when.dt.day_of_year / 365),
        "December": 4 * (when.dt.month == 12),
        "weekend": 3 * (when.dt.day_of_week >= 5),
        "office hours": 3 * when.dt.hour.between(9, 16),
        "price": 2 * np.log(price),
        "one word": 4 * total({words[4]: 1}),
        "ten words": 3 * total(dict(zip(words[10:40:3], [1, -1] * 5, strict=True))),
        "all words": total(dict(zip(words, 0.8 * rng.normal(size=len(words)), strict=True))),
    }
    for name, signal in signals.items():
        y = (rng.random(n) < expit(np.asarray(signal - signal.mean()) + 0.5 * x)).astype(str)
        yield Split(name, seed, X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def _by_hand(X: pd.DataFrame) -> pd.DataFrame:
    when = pd.to_datetime(X["when"])
    parts = {part: getattr(when.dt, part) for part in ("month", "day", "day_of_week", "hour")}
    price = X["price"].str.replace("[$,]", "", regex=True).astype(float)
    return X.assign(when=when.astype("int64"), price=price, **parts)


def _catboost(random_state: int) -> BaseEstimator:
    from catboost import CatBoostClassifier

    model = CatBoostClassifier(
        cat_features=["shop"],
        text_features=["note"],
        random_seed=random_state,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    return make_pipeline(FunctionTransformer(_by_hand), model)


def _skrub(random_state: int) -> BaseEstimator:
    from skrub import tabular_pipeline

    return tabular_pipeline("classifier")


def _skrub_logistic(random_state: int) -> BaseEstimator:
    from sklearn.linear_model import LogisticRegression
    from skrub import tabular_pipeline

    return tabular_pipeline(LogisticRegression())


MODELS: dict[str, Callable[..., BaseEstimator]] = {
    "discretized": DiscretizedPosteriorMLPClassifier,
    "lie": LieGroupBayesClassifier,
    "skrub": _skrub,
    "skrub_logistic": _skrub_logistic,
    "catboost": _catboost,
}


def main() -> None:
    """Print the relative log loss by signal and model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=500, help="training rows")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    arguments = parser.parse_args()

    records = [
        (
            split.table,
            name,
            relative_log_loss(split, run(MODELS[name](random_state=seed), split)[0]),
        )
        for seed in range(arguments.seeds)
        for split in cases(seed, arguments.rows)
        for name in arguments.models
    ]
    results = pd.DataFrame(records, columns=["signal", "model", "relative"])
    losses = results.pivot_table("relative", "signal", "model", sort=False)
    print(pd.concat([losses, losses.agg(["mean"])]).round(3).to_string())


if __name__ == "__main__":
    main()
