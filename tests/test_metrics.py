import numpy as np
import pytest
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.metrics import make_scorer
from sklearn.naive_bayes import GaussianNB

from skbayesdisc.metrics import (
    calibration_error,
    crps,
    interval_coverage,
    risk_coverage_auc,
    risk_coverage_curve,
)
from tests.common import lie_regressor

each_metric = pytest.mark.parametrize("metric", [calibration_error, risk_coverage_auc])


def calibrated(n_rows):
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([0.5] * 3, n_rows)
    return rng.multinomial(1, proba).argmax(axis=1), proba


def test_calibration_error_by_hand():
    # (0.5, 0.75] holds 0.75 and 0.65, one of them right; (0.75, 1] holds 0.8 and 1, both right.
    error = calibration_error([1, 0, 0, 1], [0.75, 0.65, 0.2, 1.0], n_bins=4)
    assert error == pytest.approx((0.7 - 0.5) / 2 + (1 - 0.9) / 2)


def test_calibration_error_tells_true_probabilities_from_sharpened_ones():
    y, proba = calibrated(50_000)
    sharp = proba**3 / (proba**3).sum(axis=1, keepdims=True)
    assert calibration_error(y, proba) < 0.01
    assert calibration_error(y, sharp) > 0.1


def test_area_is_the_mean_error_rate_of_the_most_certain_rows():
    y, proba = calibrated(20)
    wrong = (proba.argmax(axis=1) != y)[np.argsort(-proba.max(axis=1))].repeat(5000)
    expected = np.mean(wrong.cumsum() / np.arange(1, len(wrong) + 1))
    assert risk_coverage_auc(y, proba) == pytest.approx(expected, abs=1e-5)


def test_a_ranking_that_knows_nothing_scores_the_error_rate():
    y, proba = calibrated(100)
    area = risk_coverage_auc(y, proba, uncertainty=np.ones(100))
    assert area == pytest.approx(np.mean(proba.argmax(axis=1) != y))


def test_curve_follows_the_given_uncertainty():
    coverage, risk = risk_coverage_curve([0, 1, 1], [0.9, 0.9, 0.9], uncertainty=[2, 1, 3])
    np.testing.assert_allclose(coverage, [1 / 3, 2 / 3, 1])
    np.testing.assert_allclose(risk, [0, 1 / 2, 1 / 3])


@each_metric
def test_weights_count_as_repeats(metric):
    y, proba = calibrated(60)
    counts = np.arange(60) % 4
    repeated = metric(y.repeat(counts), proba.repeat(counts, axis=0))
    assert metric(y, proba, sample_weight=counts) == pytest.approx(repeated)


@each_metric
def test_labels_name_the_columns(metric):
    y, proba = calibrated(60)
    names = np.array(["c", "a", "b"])
    assert metric(names[y], proba, labels=names) == metric(y, proba)


@each_metric
@pytest.mark.parametrize("first_row", [0, 50], ids=["three classes", "two classes"])
def test_scorer_with_string_labels(metric, first_row):
    X, y = (part[first_row:] for part in load_iris(return_X_y=True))
    names = np.array(["setosa", "versicolor", "virginica"])[y]
    model = GaussianNB().fit(X, names)
    scorer = make_scorer(metric, response_method="predict_proba", greater_is_better=False)
    assert scorer(model, X, names) == pytest.approx(-metric(y, model.predict_proba(X)))


@each_metric
@pytest.mark.parametrize(
    ("y", "proba", "options", "message"),
    [
        ([0, 1], [0.2, 1.5], {}, "probabilities from 0 to 1"),
        ([0, 1], [[0.2, 0.2], [0.5, 0.5]], {}, "sum to 1"),
        ([0, 1], [0.2, np.nan], {}, "NaN"),
        ([0, 1, 2], [0.2, 0.5, 0.1], {}, "pass the label of each column"),
        ([0, 2], [0.2, 0.5], {"labels": [0, 1]}, r"holds \[2\]"),
        ([0, 1, 1], [0.2, 0.5], {}, "inconsistent numbers of samples"),
        ([0, 1], [0.2, 0.5], {"sample_weight": [1, -1]}, "sample_weight"),
    ],
)
def test_bad_input_is_refused(metric, y, proba, options, message):
    with pytest.raises(ValueError, match=message):
        metric(y, proba, **options)


@pytest.mark.parametrize(
    "names", [[0, 1, 2, 3], [1, 2, 3, 4], ["a", "b", "c", "d"], [0, 1], ["n", "y"]]
)
def test_a_fold_may_lack_any_class(names):
    rng, names = np.random.default_rng(0), np.array(names)
    y = rng.integers(len(names), size=200)
    proba = rng.dirichlet(np.ones(len(names)), 200) / 2 + np.eye(len(names))[y] / 2
    proba[::10] = proba[::10, ::-1]
    for absent in range(len(names)):
        arguments = names[y[y != absent]], proba[y != absent]
        assert calibration_error(*arguments) == calibration_error(*arguments, labels=names)


def test_numbered_labels_are_believed_even_where_the_model_is_wrong():
    assert calibration_error([0, 0], [0.99, 0.99]) == pytest.approx(0.99)


def test_crps_matches_the_closed_form_for_a_normal_distribution():
    y, levels = np.array([-1.0, 0.3, 2.0]), (np.arange(100) + 0.5) / 100
    exact = y * (2 * stats.norm.cdf(y) - 1) + 2 * stats.norm.pdf(y) - np.pi**-0.5
    predicted = np.tile(stats.norm.ppf(levels), (3, 1))
    assert crps(y, predicted) == pytest.approx(exact.mean(), rel=2e-3)
    assert crps(y, predicted, sample_weight=[0, 1, 0]) == pytest.approx(exact[1], rel=2e-3)
    assert crps(y, [0, 0, 0]) == pytest.approx(abs(y).mean())


def test_an_interval_holds_its_ends():
    assert interval_coverage([0, 1, 2, 3], [[0, 2]] * 4, sample_weight=[1, 1, 1, 3]) == 0.5
    with pytest.raises(ValueError, match="lower ends, then"):
        interval_coverage([0], [[1, -1]])


@pytest.mark.parametrize("score", [crps, interval_coverage])
def test_a_scorer_of_numbers_says_what_it_lacks(score):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(TypeError, match="for regressors; got a GaussianNB"):
        score(GaussianNB().fit(X, y), X, y)
    with pytest.raises(TypeError, match="give their labels"):
        score(lie_regressor().fit(X, y), X)
