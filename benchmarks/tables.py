"""Compare our estimators with their peers on tables, one thread each.

python -m benchmarks.tables [FOLDER ...] [--models NAME ...] [--rows N] [--noise N] [--shuffle]

FOLDER holds CSV files whose label is the column ``target``; without it, scikit-learn's bundled
sets are used. The peers' results are cached.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from tqdm import tqdm

from benchmarks.peers import PEERS
from benchmarks.protocol import Split, add_arguments, chosen_splits, relative_log_loss
from benchmarks.runner import run, run_peer
from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    LieGroupBayesClassifier,
    PosteriorEnsembleClassifier,
)
from skbayesdisc.metrics import calibration_error


def _four_at_sigma_points(random_state: int) -> BaseEstimator:
    member = DiscretizedPosteriorMLPClassifier(integration="sigma_points")
    return PosteriorEnsembleClassifier(member, n_estimators=4, random_state=random_state)


OURS = {
    "discretized": DiscretizedPosteriorMLPClassifier,
    "discretized_512": partial(DiscretizedPosteriorMLPClassifier, n_draws=512),
    "ensemble": PosteriorEnsembleClassifier,
    "sigma_points_x4": _four_at_sigma_points,
    **{
        name: partial(DiscretizedPosteriorMLPClassifier, integration=name)
        for name in ("sigma_points", "mean", "code")
    },
    **{
        f"lie_{group}": partial(LieGroupBayesClassifier, group=group)
        for group in ("affine", "additive", "multiplicative", "stiefel", "natural")
    },
}


def score(name: str, split: Split, *, refresh: bool) -> dict[str, str | float]:
    """Run one model on one split."""
    classes = np.unique(split.y_train)
    record = {"model": name, "table": split.table, "split": split.number}
    if name in PEERS:
        proba, seconds = run_peer(name, split, refresh=refresh)
    else:
        model = OURS[name](random_state=split.number)
        caught = set()
        proba, seconds = run(model, split, caught)
        if name == "code":
            record["bits"] = model.description_length_
        if "r_hat" in getattr(model, "diagnostics_", {}):
            record["ran_on"] = float(model.n_iter_ > 1)
            record["warned"] = float(ConvergenceWarning in caught)
        noise = split.X_train.columns.str.startswith("noise_")
        if noise.any() and hasattr(model, "feature_importances_"):
            record["noise_importance"] = model.feature_importances_[noise].sum()
            leaders = np.argsort(-model.feature_importances_)[: np.count_nonzero(~noise)]
            record["real_leaders"] = np.count_nonzero(~noise[leaders])
    return record | {
        "relative": relative_log_loss(split, proba),
        "accuracy": np.mean(classes[proba.argmax(axis=1)] == split.y_test),
        "calibration": calibration_error(split.y_test, proba, labels=classes),
        "seconds": seconds,
    }


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """Average by model; a win is a table on which a model beats every other peer."""
    summary = results.drop(columns=["table", "split"]).groupby("model").mean()
    summary["seconds"] = results.groupby("model")["seconds"].median()
    tables = results.pivot_table("relative", "table", "model")
    for name in tables:
        if rivals := [peer for peer in tables if peer in PEERS and peer != name]:
            gaps = tables[name] - tables[rivals].min(axis=1)
            summary.loc[name, ["wins", "worst_gap"]] = (gaps < 0).sum(), gaps.max()
    if "discretized" in tables:
        seconds = results.pivot_table("seconds", ["table", "split"], "model")
        summary["time_ratio"] = seconds.div(seconds["discretized"], axis=0).median()
    return summary.sort_values("relative")


def main() -> None:
    """Print each table's relative log loss, then the summary."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument(
        "--models", nargs="+", choices=[*OURS, *PEERS], default=["discretized", *PEERS]
    )
    parser.add_argument("--refresh", action="store_true", help="run cached peers again")
    parser.add_argument("--output", type=Path, help="a CSV file for every split's scores")
    arguments = parser.parse_args()

    results = pd.DataFrame(
        score(name, split, refresh=arguments.refresh)
        for split in tqdm(list(chosen_splits(arguments)), disable=None)
        for name in arguments.models
    )
    if arguments.output:
        results.to_csv(arguments.output, index=False)
    print(results.pivot_table("relative", "table", "model").round(3).to_string(), end="\n\n")
    print(summarize(results).round(4).to_string())


if __name__ == "__main__":
    main()
