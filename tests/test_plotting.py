import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError

from skbayesdisc import LieGroupBayesRegressor
from skbayesdisc.inspection import effect, importance
from skbayesdisc.metrics import risk_coverage_auc, risk_coverage_curve
from skbayesdisc.plotting import (
    CodebookDisplay,
    EffectDisplay,
    FilterDisplay,
    ImportanceDisplay,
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
    with pytest.raises(ValueError, match="exactly 2 features; the model has 3"):
        UncertaintyDisplay.from_estimator(model, X)
    with pytest.raises(ValueError, match="preprocessing=None"):
        FilterDisplay.from_estimator(model)
    with pytest.raises(ValueError, match="set image_shape"):
        FilterDisplay.from_estimator(lie(preprocessing=None).fit(X, y))


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_maps_name_the_cause_of_a_refusal():
    X, y = frame()
    with pytest.raises(ValueError, match="'colour' is read as 'category'"):
        UncertaintyDisplay.from_estimator(lie().fit(X, y), X)
    X = X.assign(weight=X["size"] ** 2)
    with pytest.raises(ValueError, match="exactly 2 features; the model has 3"):
        UncertaintyDisplay.from_estimator(lie().fit(X, y), X)


def test_maps_have_a_legend_of_the_classes():
    X, y = blobs(n_columns=2)
    labels = np.array(["oak", "elm", "ash"])[y]
    axes = UncertaintyDisplay.from_estimator(lie().fit(X, labels), X, labels, grid_resolution=5).ax_
    assert texts(axes[0].get_legend().get_texts()) == ["ash", "elm", "oak"]
    assert_array_equal(axes[0].collections[-1].get_offsets(), X[labels == "oak"])


def test_a_regressor_is_drawn_in_its_own_units():
    X, _ = blobs(n_columns=2)
    model = LieGroupBayesRegressor((8,), max_iter=100, n_draws=8, tol=0).fit(X, X[:, 0])
    display = UncertaintyDisplay.from_estimator(model, X, X[:, 0], grid_resolution=5)
    assert display.surfaces_[0].colorbar.ax.get_ylabel() == "variance"
    display = EffectDisplay.from_estimator(model, X, 0)
    assert_array_equal(display.lines_[0].get_ydata(), effect(model, X, 0).average)
    with pytest.raises(ValueError, match="no classes"):
        display.plot(target=1)


def test_an_effect_is_a_curve_with_its_band_and_a_gap_apart():
    X, y = frame()
    X.loc[:9, "size"] = np.nan
    model = lie().fit(X, np.array(["no", "yes"])[y])
    display = EffectDisplay.from_estimator(model, X, "size", target="no", coverage=0.5)
    _, values, average, interval, _ = effect(model, X, "size", coverage=0.5)
    assert_array_equal(display.lines_[0].get_data(), [values[:-1], average[:-1, 0]])
    assert set(display.bands_[0].get_paths()[0].vertices[:, 1]) == set(interval[:-1, 0].flat)
    assert display.ax_.get_ylabel() == "Probability of no"
    [panel] = display.ax_.child_axes
    assert panel.lines[0].get_ydata() == average[-1, 0]
    assert display.plot().ax_.get_ylabel() == "Probability of yes"
    with pytest.raises(ValueError, match=r"one of the classes \['no', 'yes'\]; got 1"):
        display.plot(target=1)


@pytest.mark.parametrize("step", ["1min", "1h", "1D", "9D", "200D"])
def test_dates_lie_on_an_axis_of_time(step):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=60, freq=step)})
    display = EffectDisplay.from_estimator(lie().fit(X, X.index > 30), X, "day", grid_resolution=5)
    display.figure_.draw_without_rendering()
    assert_array_equal(display.lines_[0].get_xdata(), display.effect.grid_values)
    assert 2 <= len(display.ax_.get_xticks()) <= 9


def test_levels_are_points_with_intervals_for_each_class():
    X, _ = frame()
    display = EffectDisplay.from_estimator(lie().fit(X, np.arange(60) % 3), X, "colour")
    assert texts(display.ax_.get_xticklabels()) == ["blue", "green", "red"]
    assert texts(display.ax_.get_legend().get_texts()) == ["0", "1", "2"]
    ends = np.array(display.bands_[2].get_segments())[..., 1]
    assert_array_equal(ends, display.effect.interval[:, 2])


def test_importances_are_the_largest_first():
    X, y = blobs(n_columns=5)
    model = lie().fit(X, y)
    display = ImportanceDisplay.from_estimator(model, X, max_features=3)
    result = importance(model, X)
    order = np.argsort(-result.average)[:3]
    assert texts(display.ax_.get_yticklabels()) == [f"x{i}" for i in order]
    assert display.ax_.yaxis_inverted()
    assert_array_equal(display.markers_.get_offsets()[:, 0], result.average[order])
    assert_array_equal(np.array(display.bars_.get_segments())[..., 0], result.interval[order])


def test_users_names_stay_text():
    X, y = blobs(n_columns=2)
    numbers = pd.DataFrame(X, columns=["cost_$_per_$", "_b"])
    labels = np.array(["$1_$_$", "$2_$", "_c"])[y]
    mixed = numbers.assign(**{"$plan_$": labels[::-1]})
    model = lie().fit(mixed, labels)
    displays = [
        UncertaintyDisplay.from_estimator(lie().fit(numbers, labels), numbers, labels, margin=0),
        EffectDisplay.from_estimator(model, mixed, "$plan_$"),
        EffectDisplay.from_estimator(model, mixed, "cost_$_per_$", target="$2_$"),
        ImportanceDisplay.from_estimator(model, mixed),
        RiskCoverageDisplay.from_estimator(model, mixed, labels, name="_cost_$_per_$"),
    ]
    assert len(displays[1].ax_.legend().get_texts()) == 3
    assert len(displays[4].ax_.legend().get_texts()) == 1
    for display in displays:
        display.figure_.draw_without_rendering()  # As formulas, none of the names can be parsed.


def test_plot_takes_the_axes_by_position():
    X, y = blobs(n_columns=2)
    model, (_, pair) = discretized(preprocessing=None).fit(X, y), pyplot.subplots(2)
    assert UncertaintyDisplay.from_estimator(model, X, grid_resolution=5).plot(pair).ax_ is pair
    for display in (
        CodebookDisplay.from_estimator(model),
        EffectDisplay.from_estimator(model, X, 0),
        FilterDisplay.from_estimator(model, image_shape=(1, 2)),
        ImportanceDisplay.from_estimator(model, X),
        RiskCoverageDisplay.from_estimator(model, X, y),
    ):
        assert display.plot(pair[0]).ax_ is pair[0]


def test_a_very_long_name_leaves_the_panel_its_room():
    X, y = frame()
    X = X.rename(columns={"size": "Q7: " + "how often in the last two weeks " * 5 + "tired?"})
    display = ImportanceDisplay.from_estimator(lie().fit(X, y), X, n_samples=20)
    display.figure_.canvas.draw()
    assert display.ax_.get_position().width > 0.4
    assert any(t[:3] + t[-6:] == "Q7:tired?" for t in texts(display.ax_.get_yticklabels()))
