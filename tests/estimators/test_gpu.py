import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    LieGroupBayesClassifier,
    PosteriorEnsembleClassifier,
    save,
)
from tests.common import blobs, each_estimator, fit_proba, frame, lie
from tests.estimators.test_ensemble import Witness

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

PREDICT = """
import numpy, skbayesdisc
numpy.save("proba.npy", skbayesdisc.load("model.zip").predict_proba(numpy.load("X.npy")))
"""


@pytest.mark.parametrize("kind", [DiscretizedPosteriorMLPClassifier, LieGroupBayesClassifier])
@pytest.mark.parametrize("together", [False, True])
def test_the_gpu_agrees_with_the_cpu_as_well_as_another_seed_does(kind, together):
    def proba(device, seed):
        model = kind(device=device)
        model = PosteriorEnsembleClassifier(model) if together else model
        return fit_proba(model.set_params(random_state=seed), *blobs(150, distance=1))

    cpu = proba("cpu", 0)
    assert abs(proba("cuda", 0) - cpu).mean() < 3 * abs(proba("cpu", 1) - cpu).mean()


@each_estimator
def test_a_model_fitted_on_a_gpu_predicts_the_same_without_one(make, tmp_path):
    X, y = blobs()
    model = make(device="cuda").fit(X, y)
    assert b"torch" not in pickle.dumps(model)
    save(model, tmp_path / "model.zip")
    np.save(tmp_path / "X.npy", X)
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    subprocess.run([sys.executable, "-c", PREDICT], check=True, cwd=tmp_path, env=hidden)
    assert_allclose(np.load(tmp_path / "proba.npy"), model.predict_proba(X))


def test_an_ensemble_trains_as_one_block():
    member = Witness(**lie(device="cuda").get_params())
    model = PosteriorEnsembleClassifier(member, n_estimators=6, n_jobs=2).fit(*blobs())
    assert [member.block_ for member in model.estimators_] == [6] * 6


@each_estimator
def test_a_seed_repeats(make):
    first, second = (fit_proba(make(device="cuda"), *frame()) for _ in range(2))
    assert_array_equal(first, second)


def test_threads_may_fit_at_once():
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: fit_proba(lie(device="cuda"), *blobs()), range(2))
    assert_array_equal(first, second)
