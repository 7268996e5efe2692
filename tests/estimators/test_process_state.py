"""A fit neither reads nor changes the process's settings, and happens wholly or not at all."""

import contextlib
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
        ({"categorical_features": [1]}, 0, "Column 1 .* began with it as numbers"),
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
