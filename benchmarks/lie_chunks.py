"""Compare partial_fit on ten chunks with one fit, on tables of up to 2,000 training rows.

python -m benchmarks.lie_chunks [folder of CSV files] [--group affine] [--temperature 1]
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.base import clone

from benchmarks.protocol import Split, read_tables, relative_log_loss, splits
from skbayesdisc import LieGroupBayesClassifier

N_CHUNKS = 10


def _losses(model: LieGroupBayesClassifier, split: Split) -> list[float]:
    whole, chunked = clone(model).fit(split.X_train, split.y_train), clone(model)
    for rows in np.array_split(np.arange(len(split.y_train)), N_CHUNKS):
        chunked.partial_fit(split.X_train.iloc[rows], split.y_train[rows], classes=whole.classes_)
    return [relative_log_loss(split, m.predict_proba(split.X_test)) for m in (whole, chunked)]


def main() -> None:
    """Print the relative log losses on each table's first split, and their means."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--group", default="affine")
    parser.add_argument("--temperature", type=float)
    options = parser.parse_args()
    model = LieGroupBayesClassifier(
        group=options.group, temperature=options.temperature or "auto", random_state=0
    )
    losses = {
        name: _losses(model, next(splits(name, frame, max_rows=2000)))
        for name, frame in read_tables(options.folder).items()
    }
    n_close = sum(chunked <= 1.1 * whole for whole, chunked in losses.values())
    print(f"{'':20}{'one fit':>9}{'chunks':>9}{'ratio':>7}")
    for name, (whole, chunked) in [*losses.items(), ("mean", np.mean([*losses.values()], axis=0))]:
        print(f"{name:20}{whole:9.3f}{chunked:9.3f}{chunked / whole:7.2f}")
    print(f"Within 10% on {n_close} of {len(losses)} tables.")


if __name__ == "__main__":
    main()
