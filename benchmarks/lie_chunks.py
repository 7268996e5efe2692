"""Compare partial_fit on ten chunks with one fit, at defaults, on tables or on images.

python -m benchmarks.lie_chunks [--tables folder] [--data mnist.npz] [--group affine]
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.base import clone

from benchmarks.lie_images import image_parser, read_images
from benchmarks.protocol import Split, read_tables, relative_log_loss, splits
from skbayesdisc import LieGroupBayesClassifier

N_CHUNKS = 10


def _losses(model: LieGroupBayesClassifier, split: Split) -> list[float]:
    whole, chunked = clone(model).fit(split.X_train, split.y_train), clone(model)
    for rows in np.array_split(np.arange(len(split.y_train)), N_CHUNKS):
        chunked.partial_fit(split.X_train.iloc[rows], split.y_train[rows], classes=whole.classes_)
    return [relative_log_loss(split, m.predict_proba(split.X_test)) for m in (whole, chunked)]


def main() -> None:
    """Print the relative log losses on the images, or on each table's first split."""
    parser = image_parser(__doc__)
    parser.add_argument("--tables", type=Path, help="a folder of CSV files, in place of images")
    parser.add_argument("--group", default="affine")
    options = parser.parse_args()
    if options.tables:
        tables = read_tables(options.tables).items()
        problems = [next(splits(name, frame, max_rows=2000)) for name, frame in tables]
    else:
        X, y, X_test, y_test = read_images(options)
        problems = [Split("images", 0, pd.DataFrame(X), y, pd.DataFrame(X_test), y_test)]
    model = LieGroupBayesClassifier(group=options.group, random_state=0)
    losses = {split.table: _losses(model, split) for split in problems}
    n_close = sum(chunked <= 1.1 * whole for whole, chunked in losses.values())
    print(f"{'':20}{'one fit':>9}{'chunks':>9}{'ratio':>7}")
    for name, (whole, chunked) in [*losses.items(), ("mean", np.mean([*losses.values()], axis=0))]:
        print(f"{name:20}{whole:9.4f}{chunked:9.4f}{chunked / whole:7.2f}")
    print(f"Within 10% on {n_close} of {len(losses)}.")


if __name__ == "__main__":
    main()
