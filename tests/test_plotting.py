import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from skbayesdisc.metrics import risk_coverage_auc, risk_coverage_curve
from skbayesdisc.plotting import (
    CodebookDisplay,
    FilterDisplay,
    RiskCoverageDisplay,
    UncertaintyDisplay,
)
from tests.common import blobs, discretized, each_estimator, ensemble, frame, lie


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame])
def test_uncertainty_maps_hold_the_models_values(container):
    X, y = blobs(n_columns=2)
    table = container({"width": X[:, 0], "height": X[:, 1]})
    model = lie().fit(table, y)
    display = UncertaintyDisplay.from_estimator(model, table, y, grid_resolution=5, margin=0)
    corner = model.predict_uncertainty(
        container({"width": [X[:, 0].max()], "height": X[:, 1].min()})
    )
    assert_allclose(display.uncertainty.epistemic[0, -1], corner.epistemic)
    for axes, surface, name in zip(
        display.ax_, display.surfaces_, ["epistemic", "aleatoric"], strict=True
    ):
        assert axes.get_title().lower().startswith(name)
        assert (axes.get_xlabel(), axes.get_ylabel()) == ("width", "height")
        assert surface.zmax == getattr(display.uncertainty, name).max()


def test_risk_coverage_curves_share_given_axes():
    X, y = frame()
    labels = np.array(["yes", "no"])[y]
    model, (_, ax) = lie().fit(X, labels), pyplot.subplots()
    proba = model.predict_proba(X)
    display = RiskCoverageDisplay.from_estimator(model, X, labels, ax=ax, color="red")
    RiskCoverageDisplay.from_predictions(labels, proba, uncertainty=X["size"], name="size", ax=ax)
    assert_array_equal(display.line_.get_data(), risk_coverage_curve(labels, proba))
    assert display.auc == risk_coverage_auc(labels, proba)
    assert display.line_.get_color() == "red"
    names = [text.get_text().split(",")[0] for text in ax.get_legend().get_texts()]
    assert names == ["LieGroupBayesClassifier", "size"]


def test_codebook_usage_accounts_for_the_description_length():
    model = discretized().fit(*blobs())
    display = CodebookDisplay.from_estimator(model)
    bits = -model.code_.size * display.usage @ np.log2(display.prior)
    assert bits == pytest.approx(model.description_length_, rel=1e-5)
    assert_allclose([bar[1, 1] for bar in display.bars_.get_segments()], display.usage)


def test_codebook_usage_pools_an_ensemble():
    model = ensemble().fit(*blobs())
    members = [CodebookDisplay.from_estimator(member).usage for member in model.estimators_]
    assert_allclose(CodebookDisplay.from_estimator(model).usage, np.mean(members, axis=0))


@each_estimator
def test_filters_are_the_largest_first(make):
    model = make(preprocessing=None).fit(*blobs(n_columns=6))
    display = FilterDisplay.from_estimator(model, image_shape=(2, 3), n_filters=5)
    weights = getattr(model, "estimators_", [model])[0].coef_draws_[0].mean(axis=0).T
    fourth = sorted(weights, key=np.linalg.norm)[-4].reshape(2, 3)
    mosaic = display.image_.get_array()
    assert mosaic.shape == (5, 11)
    assert_allclose(mosaic[3:, :3], fourth / abs(fourth).max())


def test_models_that_cannot_be_drawn_are_refused():
    X, y = blobs()
    with pytest.raises(NotFittedError):
        CodebookDisplay.from_estimator(discretized())
    model = lie().fit(X, y)
    with pytest.raises(TypeError, match="has no codebook"):
        CodebookDisplay.from_estimator(model)
    with pytest.raises(ValueError, match="exactly 2 features; X has 3"):
        UncertaintyDisplay.from_estimator(model, X)
    with pytest.raises(ValueError, match="preprocessing=None"):
        FilterDisplay.from_estimator(model)
    with pytest.raises(ValueError, match="set image_shape"):
        FilterDisplay.from_estimator(lie(preprocessing=None).fit(X, y))
