import os
import pickle

import numpy as np
import pytest
import torch
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from skbayesdisc import LieGroupBayesClassifier, PosteriorEnsembleClassifier
from skbayesdisc._inference.lie.inference import LieRule
from tests.common import blobs, each_single_estimator, ensemble, fit_proba, frame, lie


class Witnessed(LieRule):
    """Reports where, and in what company, each member trained."""

    def run(self, problem, checkpoints, generator):
        seen = {"process_": os.getpid(), "threads_": torch.get_num_threads()}
        seen["block_"] = len(checkpoints)
        results = super().run(problem, checkpoints, generator)
        return [result._replace(diagnostics=seen) for result in results]


class Witness(LieGroupBayesClassifier):
    def _inference(self):
        return Witnessed(**vars(super()._inference()))

    def _describe(self, task, result):
        vars(self).update(result.diagnostics)


@each_single_estimator
@pytest.mark.parametrize("n_estimators", [1, 2, 7])
def test_the_mean_of_members_that_differ_and_work_alone(make, n_estimators):
    X, y = frame()
    model = PosteriorEnsembleClassifier(make(), n_estimators=n_estimators, random_state=0).fit(X, y)
    members = [pickle.loads(pickle.dumps(member)).predict_proba(X) for member in model.estimators_]
    assert len(np.unique(members, axis=0)) == n_estimators
    assert_allclose(model.predict_proba(X), np.mean(members, axis=0))
    assert not hasattr(model.estimator, "classes_")


@each_single_estimator
@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_n_jobs_does_not_change_the_result(make, backend):
    model = PosteriorEnsembleClassifier(make(), n_estimators=5, random_state=0)
    expected = fit_proba(model, *frame())
    with parallel_config(backend):
        assert_array_equal(fit_proba(model.set_params(n_jobs=2), *frame()), expected)


def test_blocks_train_in_other_processes_on_one_thread():
    model = PosteriorEnsembleClassifier(Witness(**lie().get_params()), n_jobs=2).fit(*blobs())
    for member in model.estimators_:
        assert (member.threads_, member.block_) == (1, 2)
        assert member.process_ != os.getpid()


def test_inside_a_parallel_search():
    def search(n_jobs):
        model = PosteriorEnsembleClassifier(Witness(**lie().get_params()), n_jobs=n_jobs)
        scoring = {
            "loss": "neg_log_loss",
            "threads": lambda fitted, X, y: max(member.threads_ for member in fitted.estimators_),
        }
        grid = {"estimator__hidden_layer_sizes": [(2,), (6,)], "random_state": [0]}
        search = GridSearchCV(model, grid, scoring=scoring, cv=2, refit=False, n_jobs=n_jobs)
        return search.fit(*blobs()).cv_results_

    parallel, serial = search(2), search(1)
    assert_array_equal(parallel["mean_test_loss"], serial["mean_test_loss"])
    assert len(set(serial["mean_test_loss"])) == 2
    assert_array_equal(parallel["mean_test_threads"], 1)


def test_nested_parameters_reach_the_default_estimator():
    model = PosteriorEnsembleClassifier(n_estimators=1)
    model.set_params(estimator__hidden_layer_sizes=(3,), estimator__integration="mean")
    assert model.fit(*blobs()).estimators_[0].coef_draws_[-1].shape == (1, 3, 3)


@each_single_estimator
def test_warm_start_adds_members(make):
    X, y = frame()
    model = PosteriorEnsembleClassifier(make(), n_estimators=2, warm_start=True, random_state=0)
    before = [member.predict_proba(X) for member in model.fit(X, y).estimators_]
    model.set_params(n_estimators=4).fit(X, y)
    with pytest.warns(UserWarning, match="without increasing n_estimators"):
        model.fit(X, y)
    after = [member.predict_proba(X) for member in model.estimators_]
    assert_array_equal(after[:2], before)
    assert len(np.unique(after, axis=0)) == 4


@pytest.mark.parametrize(
    ("change", "shift", "message"),
    [
        ({"n_estimators": 1}, 0, "below the 2 members"),
        ({"n_estimators": 3, "estimator__rank": 2}, 0, r"\['rank'\] changed"),
        ({"n_estimators": 3, "estimator": lie()}, 0, "changed"),
        ({"n_estimators": 3}, 1, r"labels \[3\]"),
    ],
)
def test_warm_start_refuses_unlike_members(change, shift, message):
    X, y = blobs()
    model = ensemble(warm_start=True).fit(X, y)
    with pytest.raises(ValueError, match=message):
        model.set_params(**change).fit(X, y + shift)
    assert len(model.estimators_) == 2


def test_a_foreign_estimator_is_refused():
    with pytest.raises(ValueError, match=r"LieGroupBayesClassifier; got LogisticRegression\(\)"):
        PosteriorEnsembleClassifier(LogisticRegression()).fit(*blobs())


@pytest.mark.parametrize("verbose", [0, 11])
def test_verbose(verbose, capsys):
    ensemble().set_params(verbose=verbose).fit(*blobs())
    assert ("Done" in "".join(capsys.readouterr())) == bool(verbose)


def test_a_member_that_is_fitted_again_keeps_its_own_encoder():
    X, y = blobs()
    model = ensemble().fit(X, y)
    model.estimators_[1].set_params(hidden_layer_sizes=(3,), rank=2).fit(5 * X + 20, y)
    members = [member.predict_proba(X) for member in model.estimators_]
    assert_allclose(model.predict_proba(X), np.mean(members, axis=0))
    model.estimators_[1].fit(X, y + 1)
    with pytest.raises(ValueError, match="other classes"):
        model.predict(X)


def test_importances_select_columns_if_the_members_have_them():
    X, y = blobs(n_columns=1, distance=20)
    X = np.c_[np.random.default_rng(1).normal(size=60), X]
    assert RFE(ensemble()).fit(X, y).support_.tolist() == [False, True]
    assert not hasattr(PosteriorEnsembleClassifier(lie()).fit(X, y), "feature_importances_")
