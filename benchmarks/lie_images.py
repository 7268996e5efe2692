"""The slides' table: every group, and MLPClassifier, on MNIST or CIFAR-10.

python -m benchmarks.lie_images [--data mnist.npz] [--openml CIFAR_10] [--validate]
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.datasets import fetch_openml
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from skbayesdisc import LieGroupBayesClassifier
from skbayesdisc.metrics import calibration_error

HIDDEN = (512, 256, 256)
N_HELD_OUT = 10_000

# Chosen on the last 10,000 of MNIST's training rows, as under --validate.
# What is not listed is at its default. A given prior scale makes one posterior, as in the slides.
SETTINGS = {
    "additive": {"max_iter": 25, "noise_scale": 0.8, "prior_scale": 15},
    "multiplicative": {
        "max_iter": 70,
        "noise_scale": 0.5,
        "temperature": 0.01,
        "prior_scale": 30,
        "learning_rate": 0.03,
    },
    "affine": {"max_iter": 10, "prior_scale": 15, "learning_rate": 0.11},
    "natural": {"max_iter": 10, "prior_scale": 15, "learning_rate": 0.11},
    "stiefel": {"max_iter": 10, "batch_size": 1000, "prior_scale": 23},
    "MLPClassifier": {"max_iter": 10},
}


class Images(NamedTuple):
    """Rows of pixels in [0, 1], and their labels."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def image_parser(description: str, openml: str = "mnist_784") -> argparse.ArgumentParser:
    """Start a command line with the options that `read_images` takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data", type=Path, help="an .npz file of X_train, y_train, X_test and y_test, as bytes"
    )
    parser.add_argument(
        "--openml", choices=["mnist_784", "CIFAR_10"], default=openml, help="without --data"
    )
    parser.add_argument(
        "--validate", action="store_true", help="score on the last training rows, held out"
    )
    return parser


def read_images(options: argparse.Namespace) -> Images:
    """Read the file, or else fetch from OpenML, whose last 10,000 rows are the test set."""
    if options.data:
        with np.load(options.data) as file:
            images = Images(*(file[name] for name in Images._fields))
    else:
        images = _hold_out(
            *fetch_openml(options.openml, version=1, return_X_y=True, as_frame=False)
        )
    if options.validate:
        images = _hold_out(images.X_train, images.y_train)
    X_train, X_test = (X.astype(np.float32) / 255 for X in (images.X_train, images.X_test))
    return images._replace(X_train=X_train, X_test=X_test)


def _hold_out(X: np.ndarray, y: np.ndarray) -> Images:
    return Images(X[:-N_HELD_OUT], y[:-N_HELD_OUT], X[-N_HELD_OUT:], y[-N_HELD_OUT:])


def make_model(name: str, seed: int, device: str = "cpu") -> BaseEstimator:
    """Build one row of the table."""
    if name == "MLPClassifier":
        return MLPClassifier(HIDDEN, random_state=seed, **SETTINGS[name])
    model = LieGroupBayesClassifier(HIDDEN, group=name, n_draws=32, preprocessing=None)
    return model.set_params(device=device, random_state=seed, **SETTINGS[name])


def timed_fit(model: BaseEstimator, images: Images) -> float:
    """Fit on one thread and give the processor seconds; on a GPU, the seconds that pass."""
    clock = time.process_time if getattr(model, "device", "cpu") == "cpu" else time.perf_counter
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        start = clock()
        model.fit(images.X_train, images.y_train)
        return clock() - start


def _run(model: BaseEstimator, images: Images) -> list[float]:
    seconds = timed_fit(model, images)
    proba = model.predict_proba(images.X_test)
    sizes = np.array([images.X_train.shape[1], *model.hidden_layer_sizes, proba.shape[1]])
    return [
        100 * np.mean(model.classes_[proba.argmax(axis=1)] == images.y_test),
        log_loss(images.y_test, proba),
        calibration_error(images.y_test, proba, n_bins=20),
        seconds,
        6.0 * (sizes[:-1] + 1) @ sizes[1:] * len(images.y_train) * model.n_iter_,
    ]


def main() -> None:
    """Print each model's means, and standard deviations, over the seeds."""
    parser = image_parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    images = read_images(options)
    print(f"{'':15}{'accuracy':>15}{'log loss':>18}{'calibration':>18}{'seconds':>9}{'FLOPs':>9}")
    for name in options.models:
        models = (make_model(name, seed, options.device) for seed in range(options.seeds))
        runs = np.array([_run(model, images) for model in models])
        mean, sd = runs.mean(axis=0), runs.std(axis=0)
        print(
            f"{name:15}{mean[0]:8.2f} ± {sd[0]:.2f}{mean[1]:9.4f} ± {sd[1]:.4f}"
            f"{mean[2]:9.4f} ± {sd[2]:.4f}{mean[3]:9.0f}{mean[4]:9.1e}",
            flush=True,
        )


if __name__ == "__main__":
    main()
