"""Duersch and Catanach's experiment on 200 MNIST images, and their Figures 2 to 5.

    python -m benchmarks.report quality [mnist.npz]   # The table, and Figure 4.
    python -m benchmarks.report speed [mnist.npz]     # Both speed ratios, and peak memory.
    python -m benchmarks.report figures [mnist.npz]   # Figures 2, 3 and 5.

The file holds X_train, y_train, X_test and y_test; without one, MNIST comes from OpenML.
"""

import argparse
import os
import resource
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import fetch_openml
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks import report_figures
from skbayesdisc import DiscretizedPosteriorMLPClassifier, PosteriorEnsembleClassifier
from skbayesdisc._inference.driver import infer
from skbayesdisc._inference.protocol import Problem
from skbayesdisc._inference.report import quadrature, start
from skbayesdisc._inference.report.inference import Report
from skbayesdisc._model.categorical import Categorical
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network
from skbayesdisc._model.prior import Prior
from skbayesdisc._runtime import threads
from skbayesdisc._tables.layout import InputLayout
from tests.reference import report as transcription

N_IMAGES, N_RUNS, N_DRAWS = 200, 120, 3
TIMED_CASES = 10  # Of the transcription's 200 cases in each of 20 epochs.
MEMBER = DiscretizedPosteriorMLPClassifier(
    (12,),
    n_bisections=4,
    rank=30,
    n_history=6,
    max_iter=20,
    tol=0,
    preprocessing=None,
    integration="sigma_points",
)
METHOD = Report(
    Prior(MEMBER.n_bisections), rank=MEMBER.rank, n_history=MEMBER.n_history, n_epochs=1
)


class Images(NamedTuple):
    """Pooled images, as rows of 81 pixels, and their digits."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def load(path: Path | None) -> Images:
    """Drop each image's first row and column, and average squares of 3 x 3 pixels."""
    if path is None:
        X, y = fetch_openml("mnist_784", version=1, return_X_y=True, as_frame=False)
        raw = Images(X[:60_000], y[:60_000].astype(int), X[60_000:], y[60_000:].astype(int))
    else:
        with np.load(path) as file:
            raw = Images(*(file[name] for name in Images._fields))

    def pool(X: np.ndarray) -> np.ndarray:
        return X.reshape(-1, 28, 28)[:, 1:, 1:].reshape(-1, 9, 3, 9, 3).mean((2, 4)).reshape(-1, 81)

    return raw._replace(X_train=pool(raw.X_train), X_test=pool(raw.X_test))


def draw(images: Images, seed: int) -> Images:
    """Pick the training images; centre each pixel, and divide by one overall deviation."""
    rows = np.random.default_rng(seed).choice(len(images.X_train), N_IMAGES, replace=False)
    mean = images.X_train[rows].mean(axis=0)
    X = images.X_train[rows] - mean
    return Images(
        X / X.std(), images.y_train[rows], (images.X_test - mean) / X.std(), images.y_test
    )


def ensemble(seed: int, n_jobs: int) -> PosteriorEnsembleClassifier:
    """Give the report's 120 runs."""
    return PosteriorEnsembleClassifier(
        MEMBER, n_estimators=N_RUNS, n_jobs=n_jobs, random_state=seed
    )


def search(seed: int, n_jobs: int) -> GridSearchCV:
    """Give SGD with its rate and L2 weight cross-validated."""
    sgd = MLPClassifier((12,), solver="sgd", batch_size=20, max_iter=300, random_state=seed)
    grid = {"alpha": [0.01, 0.1, 0.3, 1], "learning_rate_init": [0.003, 0.03]}
    return GridSearchCV(sgd, grid, scoring="neg_log_loss", cv=5, n_jobs=n_jobs)


def scores(y: np.ndarray, proba: np.ndarray) -> tuple[float, float]:
    """Give the log loss and the accuracy."""
    return log_loss(y, proba), float(np.mean(proba.argmax(axis=1) == y))


def quality(images: Images, n_jobs: int) -> None:
    """Score the ensemble, its members and the search on each draw of the images."""
    rows = {}
    for seed in range(N_DRAWS):
        X, y, X_test, y_test = draw(images, seed)
        fitted = ensemble(seed, n_jobs).fit(X, y)
        probas = [member.predict_proba(X_test) for member in fitted.estimators_]
        members = np.array([scores(y_test, proba) for proba in probas])
        results = {
            "ensemble": scores(y_test, np.mean(probas, axis=0)),
            "best member": (members[:, 0].min(), members[:, 1].max()),
            "mean member": members.mean(axis=0),
            "SGD": scores(y_test, search(seed, n_jobs).fit(X, y).predict_proba(X_test)),
        }
        rows[seed] = pd.DataFrame(results, index=["log loss", "accuracy"]).stack()
        if seed == 0:
            report_figures.ensemble(members, results["ensemble"], results["SGD"])
    table = pd.DataFrame(rows).assign(mean=lambda frame: frame.mean(axis=1))
    gain = 1 - table.loc["log loss", "ensemble"] / table.loc["log loss", "SGD"]
    print(table.round(4).to_string())
    print("Log loss below SGD's:", ", ".join(f"{name}: {x:.1%}" for name, x in gain.items()))


def speed(images: Images, n_jobs: int) -> None:
    """Time the runs, the search and the transcription; workers start before the clock does."""
    X, y, _, _ = draw(images, 0)
    clock = time.perf_counter if n_jobs > 1 else time.process_time

    def seconds(model: BaseEstimator) -> float:
        before = clock()
        model.fit(X, y)
        return clock() - before

    seconds(search(0, n_jobs).set_params(estimator__max_iter=1))
    seconds(ensemble(0, n_jobs).set_params(n_estimators=4 * n_jobs))
    ours, theirs = seconds(ensemble(0, n_jobs)), seconds(search(0, n_jobs))
    peaks = dict(Parallel(n_jobs)(delayed(peak_memory)() for _ in range(4 * n_jobs)))
    peaks |= [peak_memory()]
    with threads(one=True), threadpool_limits(1):  # An idle thread spins, and that would count.
        plain = N_RUNS * transcription_seconds(X, y) / n_jobs
    print(f"{N_RUNS} runs on {n_jobs} core(s): {ours:.1f} s")
    print(f"The search: {theirs:.1f} s; the runs take {ours / theirs:.2f} times as long")
    print(
        f"The transcription, scaled: {plain:.0f} s; the runs are {plain / ours:.0f} times as fast"
    )
    print(f"Peak memory, summed over {len(peaks)} process(es): {sum(peaks.values()) / 1e9:.2f} GB")


def peak_memory() -> tuple[int, int]:
    """Give this process's id and its peak resident bytes, as Linux counts them."""
    time.sleep(0.2)  # Long enough that every worker gets a turn.
    return os.getpid(), 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def problem(X: np.ndarray, y: np.ndarray) -> Problem:
    """Pose the problem that `MEMBER` solves."""
    network = Network((X.shape[1], *MEMBER.hidden_layer_sizes, 10), MEMBER.activation)
    model = Model(network, Categorical(np.ones(10)))
    return Problem(model, model.dataset(X, y, np.ones(len(y))), InputLayout.direct(X.shape[1]))


def transcription_seconds(X: np.ndarray, y: np.ndarray) -> float:
    """Estimate one run's processor time from a few cases and one posterior update.

    The transcription takes Algorithm 2's five printed steps, which is quicker than solving it.
    """
    [result] = infer(METHOD, problem(X, y), [{}], seed=0)
    state = {name: array.astype(float) for name, array in result.checkpoint.items()}
    codebook = Codebook.bisected(MEMBER.n_bisections, torch.empty(0, dtype=torch.float64))
    code, weak = tuple(part.numpy() for part in codebook), transcription.weak_gradient_as_printed
    tau, rank = state["tau"], MEMBER.rank
    extended = transcription.Belief(state["mean"] / tau, tau, state["basis"].T, state["delta"])
    belief = transcription.concentrate(extended, np.diag(extended.delta), rank)

    before = time.process_time()
    for x, label in zip(X[:TIMED_CASES], y, strict=False):
        gradient = transcription.case_gradient((81, 12, 10), np.full_like(tau, 0.3), x, label, 1.0)
        belief = transcription.explore_case(code, belief, gradient, 0.5, 1 / len(X), 0, weak)
        g0, C = transcription.correct_case(extended, gradient)
    middle = time.process_time()
    transcription.approximate_nlpo(code, extended, g0, C, weak)
    epoch = (middle - before) * len(X) / TIMED_CASES + time.process_time() - middle
    return MEMBER.max_iter * epoch


def figures(images: Images, n_jobs: int) -> None:
    """Draw the two figures that need no data, and follow one run of each method epoch by epoch."""
    report_figures.posterior_map()
    report_figures.eigenvector_kernel()
    X, y, X_test, y_test = draw(images, 0)
    sgd = clone(search(0, n_jobs).fit(X, y).best_estimator_)
    sgd.set_params(random_state=np.random.RandomState(0))  # An integer shuffles each epoch alike.
    curves = {"Tuned SGD": []}
    for _ in range(sgd.max_iter):
        sgd.partial_fit(X, y, classes=np.arange(10))
        curves["Tuned SGD"].append(
            (log_loss(y, sgd.predict_proba(X)), log_loss(y_test, sgd.predict_proba(X_test)))
        )
    for name, descend in ("Ours, from random values", False), ("Ours, from its start", True):
        curves[name] = list(epochs(Images(X, y, X_test, y_test), descend=descend))
    report_figures.training({name: np.array(curve) for name, curve in curves.items()})


def epochs(images: Images, *, descend: bool) -> Iterator[tuple[float, float]]:
    """Yield the training and test log loss of each epoch's state, with or without the start.

    Either way, the prior's scales are those that the start finds.
    """
    X, y, X_test, y_test = (torch.tensor(array) for array in images)
    run = METHOD.training(problem(*images[:2]), torch.Generator().manual_seed(0))
    state = METHOD.begin(run, [{}])
    if not descend:
        mean, _ = start.random_point(run, 1)
        state = start.start(run, mean, state.log_scales, n_rounds=0, learn_scales=False)
    for _ in range(MEMBER.max_iter):
        state = run.step(state)
        points = quadrature.sigma_points(state.view.truncate(run.rank))[0]
        weights = points * run.scales.expand(state.log_scales)
        train, test = (
            run.model.network.outputs(weights, x).softmax(1).mean(0).T for x in (X, X_test)
        )
        yield log_loss(y, train), log_loss(y_test, test)


def main() -> None:
    """Run the part that the command line names."""
    parts = {part.__name__: part for part in (quality, speed, figures)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("path", type=Path, nargs="?")
    parser.add_argument("--jobs", type=int, default=2, help="with 1, times are processor times")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)
    parts[arguments.part](load(arguments.path), arguments.jobs)


if __name__ == "__main__":
    main()
