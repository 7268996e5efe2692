"""Change one ingredient at a time in the default discretized classifier.

python -m benchmarks.ablation [FOLDER ...] [--without NAME ...] [--rows N] [--splits N]
"""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from benchmarks.protocol import add_arguments, chosen_splits, relative_log_loss
from benchmarks.runner import run
from skbayesdisc import DiscretizedPosteriorMLPClassifier
from skbayesdisc._estimators import discretized
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.hierarchy import Hierarchy, Parametrization
from skbayesdisc._tables import enrichment
from skbayesdisc._tables.encoder import Encoder


def without_block(kind: str) -> object:
    """Zero one kind of enriched input. The cost stays, so its seconds say nothing."""
    transform = Encoder.transform

    def masked(encoder: Encoder, matrix: np.ndarray) -> np.ndarray:
        kept = [np.full(len(block.fields), block.kind != kind) for block in encoder.blocks]
        return transform(encoder, matrix) * np.concatenate(kept)

    return patch.object(Encoder, "transform", masked)


@contextmanager
def codebook_prior(width: float = 0.2) -> Iterator[None]:
    """Give theta, in place of the normal prior, the report's 31 values, widened to Gaussians."""
    values, lengths, _ = codebook = Codebook.bisected(4, torch.empty(0))
    unit = (codebook.variance + width**2).sqrt()  # So that theta keeps its variance of 1.
    grid = torch.arange(-1024, 1025) / 128
    distances = (unit * grid.unsqueeze(1) - values) / width
    force = ((-lengths - distances**2 / 2).softmax(1) * distances).sum(1) * unit / width
    normal_gradient = Parametrization.gradient

    def gradient(prior: Parametrization, loss_gradient: object, position: Tensor) -> Tensor:
        result, theta = normal_gradient(prior, loss_gradient, position), prior.theta(position)
        prior.theta(result).add_(force[(128 * theta + 1024.5).long().clamp(0, 2048)] - theta)
        return result

    with patch.object(Parametrization, "gradient", gradient):
        yield


def prior(**settings: float) -> object:
    """Change the settings of the chains' prior."""
    return patch.object(discretized, "Hierarchy", partial(Hierarchy, **settings))


ABLATIONS = {
    "nothing": (nullcontext, {}),
    "learned_scales": (nullcontext, {"prior_scale": 1.0}),
    "sparse_units": (partial(prior, sparsity=0.0), {}),
    "learned_contrast": (partial(prior, contrast_spread=0.0), {}),
    "sines": (nullcontext, {"activation": "silu"}),
    "second_layer": (nullcontext, {"hidden_layer_sizes": 32}),
    **{kind: (partial(without_block, kind), {}) for kind in ("ramps", "components", "whitened")},
    "normal_scores": (partial(patch.object, enrichment, "_HEAVY_TAILS", np.inf), {}),
    "discriminants": (partial(patch.object, discretized, "pay", lambda *_: False), {}),
    "running_on": (nullcontext, {"max_iter": 1}),
    "random_start": (nullcontext, {"init": "mode"}),
    "gaussian_prior": (codebook_prior, {}),
    "byte_codes": (nullcontext, {"n_bisections": 4}),
    "rounding": (nullcontext, {"n_bisections": 12}),
}


def main() -> None:
    """Print the mean relative log loss, and the median seconds, without each ingredient."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser)
    parser.add_argument("--without", nargs="+", choices=ABLATIONS, default=list(ABLATIONS))
    arguments = parser.parse_args()
    cases = list(chosen_splits(arguments))
    for name in arguments.without:
        (change, parameters), losses, times = ABLATIONS[name], [], []
        for split in cases:
            model = DiscretizedPosteriorMLPClassifier(random_state=split.number, **parameters)
            with change():
                proba, seconds = run(model, split)
            losses.append(relative_log_loss(split, proba))
            times.append(seconds)
        print(f"without {name:20}{np.mean(losses):.4f} {np.median(times):6.2f} s", flush=True)


if __name__ == "__main__":
    main()
