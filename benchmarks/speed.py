"""Time fits, with their peak memory, beside ``MLPClassifier``.

python -m benchmarks.speed [SECTION ...] [--only PATTERN]

The data are synthetic. Each case runs in a forked process, on one thread a worker, after a small
fit that pays for what is built on first use.
"""

import argparse
import multiprocessing
import re
import resource
import time
import timeit
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import torch
from joblib.externals.loky import get_reusable_executor
from sklearn.base import BaseEstimator
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.peers import mlp_search
from benchmarks.tables import OURS
from skbayesdisc import PosteriorEnsembleClassifier
from skbayesdisc._inference.mcmc.run import Run
from skbayesdisc._model.categorical import Categorical
from skbayesdisc._model.hierarchy import Hierarchy
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network
from skbayesdisc._tables.layout import InputLayout

Shape = tuple[int, int, int]  # Rows, columns and classes.
Record = dict[str, float]

MODELS = {
    **{name: partial(make, random_state=0) for name, make in OURS.items()},
    "mlp_default": partial(MLPClassifier, random_state=0),
    "mlp_tuned": mlp_search,
}
USUAL = (500, 20, 3)
SMALL = [(50, 5, 2), USUAL, (500, 200, 3), (5000, 20, 3), (100, 2000, 2), (1000, 20, 100)]
LARGE = [(50_000, 20, 3), (100, 20_000, 2)]  # The search would take many minutes on these.
N_TEST = 1000


def data(shape: Shape) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Make standardised training and test rows, of at most 10 informative columns."""
    n_rows, n_columns, n_classes = shape
    X, y = make_classification(
        n_rows + N_TEST,
        n_columns,
        n_informative=min(n_columns - 2, 10),
        n_redundant=max(2, n_columns // 10),
        n_classes=n_classes,
        random_state=0,
    )
    X /= X.std(axis=0)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def measure(call: Callable[[], object]) -> Record:
    """Give one call's seconds, and the megabytes by which it raises the process's peak."""
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    call()
    seconds = time.perf_counter() - start
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return {"seconds": seconds, "MB": growth / 1024}


def fastest(call: Callable[[], object], number: int) -> float:
    """Give the seconds of a short call, in the best of five rounds."""
    return min(timeit.repeat(call, number=number, repeat=5)) / number


def fit(make: Callable[[], BaseEstimator], shape: Shape) -> Record:
    """Fit and predict the test rows."""
    (X, y, X_test, y_test), model, proba = data(shape), make(), []
    record = measure(lambda: proba.append(model.fit(X, y).predict_proba(X_test)))
    return record | {"log_loss": log_loss(y_test, proba[0])}


def shapes() -> dict[str, Callable[[], Record]]:
    """Fit each kind of model on each shape."""
    names = ["discretized", "lie_affine", "mlp_default"]
    cases = [(s, n) for s in SMALL for n in [*names, "mlp_tuned"]]
    cases += [(s, n) for s in LARGE for n in names]
    return {f"{shape} {name}": partial(fit, MODELS[name], shape) for shape, name in cases}


def variants() -> dict[str, Callable[[], Record]]:
    """Fit each group and integration on arrays; and frames and chunks."""

    def frame() -> Record:
        X, y, X_test, _ = data(USUAL)
        X, X_test, model = pd.DataFrame(X), pd.DataFrame(X_test), MODELS["discretized"]()
        return measure(lambda: model.fit(X, y).predict_proba(X_test))

    def chunks(name: str) -> Record:
        (X, y, *_), model = data((5000, 20, 3)), MODELS[name]()
        parts = np.split(np.arange(len(y)), 10)
        return measure(lambda: [model.partial_fit(X[p], y[p], classes=[0, 1, 2]) for p in parts])

    return {
        **{name: partial(fit, MODELS[name], USUAL) for name in OURS},
        "discretized, frame": frame,
        **{f"{n}, 10 chunks of 500": partial(chunks, n) for n in ("lie_affine", "mlp_default")},
    }


def members() -> dict[str, Callable[[], Record]]:
    """Fit ensembles of each size on a small table, and on two workers."""

    def ensemble(name: str, n: int, n_jobs: int = 1) -> Record:
        kind = BaggingClassifier if name == "mlp_default" else PosteriorEnsembleClassifier
        if n_jobs > 1:  # Start the workers, as a second fit finds them.
            PosteriorEnsembleClassifier(MODELS["lie_affine"](), n_jobs=n_jobs).fit(*data(USUAL)[:2])
        make = partial(kind, MODELS[name](), n_estimators=n, n_jobs=n_jobs, random_state=0)
        record = fit(make, (150, 8, 3))
        get_reusable_executor().shutdown()
        return record

    sizes = {"discretized": (1, 32), "sigma_points": (1, 32), "lie_affine": (1, 32)}
    sizes["mlp_default"] = (32,)
    cases = {f"{k} x {n}": partial(ensemble, k, n) for k, ns in sizes.items() for n in ns}
    return cases | {"discretized x 32, n_jobs=2": partial(ensemble, "discretized", 32, 2)}


def arithmetic() -> dict[str, Callable[[], Record]]:
    """Count the inner loops' matrix arithmetic a second, as a share of a large product's."""

    def share(flops: float, call: Callable[[], object]) -> Record:
        square = torch.randn(1024, 1024)
        peak = 2 * 1024**3 / fastest(lambda: square @ square, 3)
        seconds = fastest(call, 5)
        return {
            "seconds": seconds,
            "GFLOP/s": flops / seconds / 1e9,
            "share": flops / seconds / peak,
        }

    @torch.inference_mode()
    def steps(n_rows: int, n_inputs: int, n_members: int) -> Record:
        model = Model(Network((n_inputs, 32, 3), "hard_mixed"), Categorical(np.ones(3)))
        inputs = torch.randn(n_rows, n_inputs)
        rows = model.dataset(inputs.numpy(), np.arange(n_rows) % 3, np.ones(n_rows))
        prior = Hierarchy().build(model, InputLayout.direct(n_inputs), inputs)
        start = torch.randn(4 * n_members, prior.dimension) / 2
        run = Run(prior, rows, start, n_rows, torch.Generator())
        flops = len(start) * n_rows * (4 * n_inputs * 32 + 6 * 32 * 3)
        return share(24 * flops, partial(run.advance, 24))

    cases = [(150, 72, 1), (150, 72, 4), (500, 30, 1), (500, 180, 1)]
    label = "24 steps: {} rows, {} inputs, {} members"
    return {label.format(*case): partial(steps, *case) for case in cases}


SECTIONS = {f.__name__: f for f in (shapes, variants, members, arithmetic)}


def _run(section: str, label: str) -> Record:
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    with threadpool_limits(1):
        for name in ("discretized", "lie_affine", "mlp_default"):
            MODELS[name]().fit(*data((20, 5, 2))[:2])
        return SECTIONS[section]()[label]()


def main() -> None:
    """Print a line for each case."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument("--only", default="", help="a regular expression for the cases' labels")
    arguments = parser.parse_args()
    for section in arguments.sections or SECTIONS:
        for label in filter(re.compile(arguments.only).search, SECTIONS[section]()):
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                record = pool.submit(_run, section, label).result()
            print(f"{label:48}", *(f"{v:10.4g} {k}" for k, v in record.items()), flush=True)


if __name__ == "__main__":
    main()
