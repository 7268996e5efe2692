"""The estimators among scikit-learn's own checks and tools."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

from skbayesdisc import (
    DiscretizedPosteriorMLPClassifier,
    DiscretizedPosteriorMLPRegressor,
    LieGroupBayesRegressor,
    PosteriorEnsembleClassifier,
    PosteriorEnsembleRegressor,
)
from tests.common import (
    assert_probabilities,
    blobs,
    each_estimator,
    ensemble,
    fit_proba,
    frame,
    lie,
    lie_regressor,
)


@parametrize_with_checks(
    [
        DiscretizedPosteriorMLPClassifier(),
        PosteriorEnsembleClassifier(lie(), n_estimators=2),
        DiscretizedPosteriorMLPRegressor(),
        LieGroupBayesRegressor(),
        PosteriorEnsembleRegressor(lie_regressor(), n_estimators=2),
        DiscretizedPosteriorMLPClassifier(
            (8,), integration="sigma_points", rank=4, max_iter=4, preprocessing=None
        ),
    ]
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:.*needs values of about 1")  # Some checks centre X at 100.
def test_check_estimator(estimator, check):
    check(estimator)


@parametrize_with_checks([PosteriorEnsembleClassifier(), PosteriorEnsembleRegressor()])
@pytest.mark.slow
def test_check_default_ensembles(estimator, check):
    check(estimator)


@each_estimator
def test_column_names(make):
    check_dataframe_column_names_consistency(make.__name__, make())


@each_estimator
@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss"])
def test_search_over_a_pipeline_with_string_labels(make, scoring):
    X, y = frame()
    pipeline = make_pipeline(FunctionTransformer(), make())
    [name] = [name for name in pipeline.get_params() if name.endswith("hidden_layer_sizes")]
    search = GridSearchCV(pipeline, {name: [(), (4,)]}, scoring=scoring, cv=2, error_score="raise")
    search.fit(X, np.array(["no", "yes"])[y])
    assert search.best_score_ > {"roc_auc": 0.8, "neg_log_loss": -np.log(2)}[scoring]


@each_estimator
def test_cross_val_predict_and_calibration_with_string_labels(make):
    X, y = frame()
    names = np.array(["yes", "no"])[y]
    proba = cross_val_predict(make(), X, names, cv=2, method="predict_proba")
    assert_probabilities(proba)
    assert np.mean(proba.argmax(axis=1) == 1 - y) > 0.8
    assert CalibratedClassifierCV(make(), cv=2).fit(X, names).score(X, names) > 0.8


@each_estimator
def test_weights_reach_a_pipeline_step_with_routing_off_and_on(make):
    X, y = blobs()
    weights = 1 + 4 * (y == 0)
    expected = fit_proba(make(), X, y, sample_weight=weights)
    assert not np.allclose(expected, fit_proba(make(), X, y))

    pipeline = make_pipeline(FunctionTransformer(), make())
    named = {f"{pipeline.steps[-1][0]}__sample_weight": weights}
    assert_array_equal(fit_proba(pipeline, X, y, **named), expected)
    with config_context(enable_metadata_routing=True):
        assert_array_equal(fit_proba(make(), X, y, sample_weight=weights), expected)
        with pytest.raises(UnsetMetadataPassedError):
            pipeline.fit(X, y, sample_weight=weights)
        pipeline[-1].set_fit_request(sample_weight=True)
        assert_array_equal(fit_proba(clone(pipeline), X, y, sample_weight=weights), expected)


@pytest.mark.parametrize("alias", [True, "importance", False])
@config_context(enable_metadata_routing=True)
def test_ensemble_requests_weights_as_its_member_does(alias):
    X, y = blobs()
    weights = 1 + 4 * (y == 0)
    model = ensemble()
    model.estimator.set_fit_request(sample_weight=alias)
    name = alias if isinstance(alias, str) else "sample_weight"
    scaler = StandardScaler(with_mean=False, with_std=False).set_fit_request(sample_weight=name)
    routed = fit_proba(make_pipeline(scaler, model), X, y, **{name: weights})
    assert_array_equal(
        routed, fit_proba(ensemble(), X, y, sample_weight=weights if alias else None)
    )


@config_context(enable_metadata_routing=True)
def test_ensemble_scores_with_routed_weights():
    X, y = blobs(distance=0.5)
    weights, rows = 1 + 4 * (y == 0), np.arange(60)
    model = PosteriorEnsembleClassifier(lie(), n_estimators=2, random_state=0)
    model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    result = cross_validate(model, X, y, cv=[(rows, rows)], params={"sample_weight": weights})
    assert_allclose(result["test_score"], model.fit(X, y, weights).score(X, y, weights))
