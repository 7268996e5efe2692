"""Compare each table with a dirtied copy of itself.

python -m benchmarks.messy_tables [FOLDER] [--model NAME] [--splits N]

Numbers get units, currencies and thousands marks; gaps become stray marks; levels change case; and
a running id, a date and a sentence of noise are added. No reader could restore a lost value, so the
one cell in a hundred that becomes a stray mark is a gap in the clean table too.
"""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_numeric_dtype
from tqdm import tqdm

from benchmarks import messy_data
from benchmarks.protocol import N_SPLITS, read_tables, relative_log_loss, splits
from benchmarks.runner import run
from skbayesdisc import DiscretizedPosteriorMLPClassifier, LieGroupBayesClassifier

MODELS = {"discretized": DiscretizedPosteriorMLPClassifier, "lie": LieGroupBayesClassifier}


def versions(frame: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Give the clean table and the dirty one."""
    rng, X = np.random.default_rng(0), frame.drop(columns="target")
    X = X.mask(rng.random(X.shape) < 0.01)
    dirty = {
        name: (messy_data.written if is_numeric_dtype(cells) else messy_data.miscased)(rng, cells)
        for name, cells in X.items()
    }
    dirty["id"] = range(len(X))
    dirty["entered"] = messy_data.times(rng, len(X)).dt.strftime("%d %b %Y")
    dirty["remarks"] = messy_data.sentences(rng, len(X))
    tables = {"clean": X, "dirty": pd.DataFrame(dirty)}
    return {name: table.assign(target=frame["target"]) for name, table in tables.items()}


def main() -> None:
    """Print each table's relative log loss, clean and dirty, then the means."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--model", choices=MODELS, default="discretized")
    parser.add_argument("--splits", type=int, default=N_SPLITS, help="only the first splits")
    arguments = parser.parse_args()

    records = []
    for name, frame in tqdm(read_tables(arguments.folder).items(), disable=None):
        for version, table in versions(frame).items():
            for split in islice(splits(name, table), arguments.splits):
                proba, _ = run(MODELS[arguments.model](random_state=split.number), split)
                records.append((name, version, relative_log_loss(split, proba)))
    results = pd.DataFrame(records, columns=["table", "version", "relative"])
    losses = results.pivot_table("relative", "table", "version")
    losses["difference"] = losses["dirty"] - losses["clean"]
    print(pd.concat([losses, losses.agg(["mean", "sem"])]).round(4).to_string())


if __name__ == "__main__":
    main()
