"""Score the default classifier on TabArena's tasks, against the errors that its makers publish.

python -m benchmarks.tabarena FOLDER [--without NAME]

FOLDER holds ``index.csv``, with each task's ``name``, ``metric`` and the published errors, and a
file ``NAME.csv.gz`` for each, with the columns ``target`` and ``is_test``.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score

from benchmarks.ablation import ABLATIONS
from benchmarks.protocol import Split, clipped_log_loss
from benchmarks.runner import run
from skbayesdisc import DiscretizedPosteriorMLPClassifier

PUBLISHED = ["TabPFN-3", "TabICLv2", "TabPFNv2", "RealMLP t+e", "CatBoost"]


def score(path: Path, metric: str, without: str) -> tuple[float, float]:
    """Give the error on a task's test rows, and the seconds."""
    X = pd.read_csv(path)
    y, test = X.pop("target").to_numpy().astype(str), X.pop("is_test").to_numpy(bool)
    change, parameters = ABLATIONS[without]
    model = DiscretizedPosteriorMLPClassifier(random_state=0, **parameters)
    with change():
        proba, seconds = run(model, Split(path.name, 0, X[~test], y[~test], X[test], y[test]))
    if metric == "log_loss":
        return clipped_log_loss(y[test], proba, np.unique(y[~test])), seconds
    return 1 - roc_auc_score(y[test], proba[:, 1]), seconds


def main() -> None:
    """Print each task's errors, and the geometric mean of their ratios to TabPFN-3's."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--without", choices=ABLATIONS, default="nothing")
    arguments = parser.parse_args()
    folder, without = arguments.folder, arguments.without
    tasks = pd.read_csv(folder / "index.csv", index_col="name").query("metric != 'rmse'")
    metrics = tasks["metric"].items()
    scores = [score(folder / f"{name}.csv.gz", metric, without) for name, metric in metrics]
    tasks["ours"], tasks["seconds"] = np.transpose(scores)
    errors = tasks[["ours", *PUBLISHED]]
    print(tasks[["metric", "ours", *PUBLISHED, "seconds"]].round(4).to_string(), end="\n\n")
    print(errors.div(errors["TabPFN-3"], axis=0).apply(gmean).round(3).to_string())


if __name__ == "__main__":
    main()
