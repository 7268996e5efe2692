"""A fit neither reads nor changes the process's settings, and happens wholly or not at all."""

import contextlib
import os
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
import torch
from numpy.testing import assert_array_equal
from sklearn.exceptions import NotFittedError

from tests.common import (
    blobs,
    discretized,
    each_estimator,
    each_single_estimator,
    fit_proba,
    frame,
    lie,
)

SETTINGS_SURVIVE = """
import contextlib, pickle
import numpy as np, torch

def settings():
    return (
        torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled(),
        torch.get_rng_state().tolist(), pickle.dumps(np.random.get_state()),
    )

torch.set_num_threads(3)
before = settings()
from tests.common import blobs, discretized, ensemble, lie
for make in discretized, lie, ensemble:
    model = make().fit(*blobs())
    with contextlib.suppress(ValueError):
        model.predict([[np.inf, 0, 0]])
    assert settings() == before, make
"""


def test_import_fit_and_a_failed_predict_leave_the_settings(pytestconfig):
    subprocess.run([sys.executable, "-c", SETTINGS_SURVIVE], check=True, cwd=pytestconfig.rootpath)


@contextlib.contextmanager
def float64_default():
    torch.set_default_dtype(torch.float64)
    try:
        yield
    finally:
        torch.set_default_dtype(torch.float32)


@each_estimator
@pytest.mark.parametrize(
    "context", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu"), float64_default]
)
def test_torch_modes_do_not_matter(make, context):
    with context():
        proba = fit_proba(make(), *blobs())
    assert_array_equal(proba, fit_proba(make(), *blobs()))


@pytest.mark.parametrize("make", [lie, discretized, partial(discretized, integration="code")])
def test_torchs_default_device_does_not_matter(make):
    """A tensor made without a device lands on "meta" and fails, as a stray one would on a GPU."""
    expected = make(warm_start=True).fit(*blobs()).fit(*blobs()).coef_draws_[0]
    with torch.device("meta"):
        model = make(warm_start=True).fit(*blobs()).fit(*blobs())
        assert_array_equal(model.coef_draws_[0], expected)


@each_estimator
def test_the_seed_alone_decides(make):
    expected = fit_proba(make(random_state=0), *blobs())
    for global_seed, seed in enumerate([0, np.int64(0), np.random.RandomState(0)]):
        torch.manual_seed(global_seed)
        np.random.seed(global_seed)  # noqa: NPY002
        assert_array_equal(fit_proba(make(random_state=seed), *blobs()), expected)
    assert not np.allclose(fit_proba(make(random_state=1), *blobs()), expected)


@each_estimator
@pytest.mark.parametrize("error", [KeyboardInterrupt, RuntimeError])
def test_an_interrupted_fit_changes_nothing(make, error, monkeypatch):
    def interrupt(*args, **kwargs):
        raise error

    X, y = frame()
    fitted, unfitted = make().fit(X, y), make()
    expected = fitted.predict_proba(X)
    monkeypatch.setattr(torch, "bmm", interrupt)  # Every gradient calls it.
    for model in fitted, unfitted:
        with pytest.raises(error):
            model.fit(*blobs())
    assert_array_equal(fitted.predict_proba(X), expected)
    with pytest.raises(NotFittedError):
        unfitted.predict(X)


@each_single_estimator
@pytest.mark.parametrize(
    ("change", "shift", "message"),
    [
        ({}, 1, r"labels \[3\], which are not among the classes \[0, 1, 2\]"),
        ({"hidden_layer_sizes": (5,)}, 0, r"began with hidden_layer_sizes=\(8,\)"),
        ({"activation": "logistic"}, 0, "began with .*activation="),
        ({"preprocessing": None}, 0, "began with preprocessing='auto'"),
        ({"categorical_features": [1]}, 0, "Column 1 .* began with it as 'number'"),
    ],
)
def test_a_warm_start_cannot_change_what_the_first_fit_fixed(make, change, shift, message):
    X, y = blobs()
    model = make(warm_start=True).fit(X, y)
    expected = model.predict_proba(X)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(X, y + shift)
    assert_array_equal(model.predict_proba(X), expected)


def test_partial_fit_cannot_change_the_classes():
    X, y = blobs()
    model = lie().partial_fit(X[y < 2], y[y < 2], classes=[0, 1, 2]).partial_fit(X[:1], y[:1])
    with pytest.raises(ValueError, match=r"began with classes=\[0, 1, 2\]"):
        model.partial_fit(X, y, classes=[0, 1, 2, 3])
    with pytest.raises(ValueError, match=r"labels \[3\]"):
        model.partial_fit(X, y + 1)


def test_the_classes_of_partial_fit_are_checked_as_labels_are():
    X, y = blobs()
    for classes in {0, 1, 2}, np.array([0, 1, 2], object):
        assert lie().partial_fit(X, y, classes).partial_fit(X, y, classes).score(X, y) > 0.8
    with pytest.raises(ValueError, match="classes contains NaN"):
        lie().partial_fit(X, y, classes=[0, 1, 2, np.nan])


@each_single_estimator
def test_the_draws_of_an_unfitted_model(make):
    with pytest.raises(NotFittedError):
        _ = make().coef_draws_


@each_estimator
def test_a_model_holds_neither_training_rows_nor_tensors(make):
    few, many = (pickle.dumps(make().fit(*blobs(n_rows))) for n_rows in (60, 600))
    assert len(many) < len(few) + 500
    assert b"torch" not in many


AFTER_A_FORK = """
import multiprocessing, torch
from tests.common import blobs, discretized, lie

def work():
    assert model.predict_proba(X).shape == (3000, 3)
    model.predict_interval(X)
    lie(hidden_layer_sizes=(400,), max_iter=1, prior_scale=1).fit(X, y)

torch.set_num_threads(2)
X, y = blobs(3000)
model = discretized().fit(X[:60], y[:60])
work()
child = multiprocessing.get_context("fork").Process(target=work, daemon=True)
child.start()
child.join(100)
assert child.exitcode == 0
"""

ON_THREADS = """
from concurrent.futures import ThreadPoolExecutor
import joblib, torch
from sklearn.model_selection import cross_val_score
from threadpoolctl import threadpool_limits
from tests.common import blobs, lie

def settings():
    def own():
        torch.get_num_threads()
        return torch.__config__.parallel_info(), float(torch.tensor(1e-30) * 1e-10)
    with ThreadPoolExecutor(1) as new_thread:
        return own(), new_thread.submit(own).result()

before = settings()
with joblib.parallel_config("threading"):
    cross_val_score(lie(max_iter=5), *blobs(), n_jobs=3)
assert settings() == before
with threadpool_limits(1):
    lie(max_iter=5).fit(*blobs())
assert settings() == before
lie(hidden_layer_sizes=(400,), max_iter=1, prior_scale=1).fit(*blobs(3000))
assert (torch.full([2**20], 1e-30) * 1e-10).all()  # No thread of the pool flushes denormals.
"""


@pytest.mark.parametrize("script", [AFTER_A_FORK, ON_THREADS], ids=["fork", "threads"])
@pytest.mark.skipif(sys.platform != "linux", reason="needs fork and OpenMP")
def test_threads_and_forks(script, pytestconfig):
    limits = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS"], "2")
    options = {"cwd": pytestconfig.rootpath, "env": os.environ | limits}
    subprocess.run([sys.executable, "-c", script], check=True, **options)


def test_a_fit_computes_in_full_precision_with_denormals_flushed(monkeypatch):
    def watched(*arguments):
        product = torch.full((64, 64), 1 + 2**-12) @ torch.eye(64)
        seen.add((float(product[0, 0]), float(torch.tensor(1e-30) * 1e-10)))
        return bmm(*arguments)

    bmm, seen = torch.bmm, set()
    monkeypatch.setattr(torch, "bmm", watched)
    torch.set_float32_matmul_precision("medium")
    try:
        lie(max_iter=1).fit(*blobs())
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert seen == {(1 + 2**-12, 0)}


def test_a_device_without_float64_is_refused():
    with pytest.raises(ValueError, match="no float64"):
        lie(device="mps").fit(*blobs())
