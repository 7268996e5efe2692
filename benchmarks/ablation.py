"""Take one ingredient at a time out of the default discretized classifier.

python -m benchmarks.ablation [FOLDER]
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.protocol import read_tables, relative_log_loss, splits
from benchmarks.runner import run
from skbayesdisc import DiscretizedPosteriorMLPClassifier
from skbayesdisc._estimators import discretized
from skbayesdisc._inference.mcmc import target
from skbayesdisc._tables import enrichment

BRIEF_START = discretized._Effort(n_rounds=1, rank=1, max_iter=1)

ABLATIONS = {
    "nothing": (nullcontext(), {}),
    "learned scales": (nullcontext(), {"prior_scale": 1.0}),
    "sine units": (nullcontext(), {"activation": "silu"}),
    "ramps": (patch.object(enrichment, "_MOST_RAMPS", 0), {}),
    "components": (patch.object(enrichment, "_MOST_COMPONENTS", 0), {}),
    "learned contrast": (patch.object(target, "_CONTRAST_SPREAD", 0.0), {}),
    "most of the start": (patch.object(discretized, "_AS_A_START", BRIEF_START), {}),
}


def main() -> None:
    """Print the mean relative log loss, and the median seconds, without each ingredient."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    tables = read_tables(parser.parse_args().folder)
    cases = [split for name, frame in tables.items() for split in splits(name, frame)]
    for name, (change, parameters) in ABLATIONS.items():
        losses, times = [], []
        for split in cases:
            model = DiscretizedPosteriorMLPClassifier(random_state=split.number, **parameters)
            with change:
                proba, seconds = run(model, split)
            losses.append(relative_log_loss(split, proba))
            times.append(seconds)
        print(f"without {name:20}{np.mean(losses):.4f} {np.median(times):6.2f} s", flush=True)


if __name__ == "__main__":
    main()
