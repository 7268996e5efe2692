"""The default regressor's statistical claims, by simulation."""

import numpy as np
import pytest
from scipy import stats

from skbayesdisc import DiscretizedPosteriorMLPRegressor, LieGroupBayesRegressor
from tests.regression.labels import simulate

pytestmark = pytest.mark.simulation
each_default = pytest.mark.parametrize(
    "kind", [DiscretizedPosteriorMLPRegressor, LieGroupBayesRegressor]
)


@pytest.mark.parametrize("labels", ["skewed", "count", "mostly zero", "zero amid both signs"])
def test_probability_transforms_are_uniform(labels):
    model = DiscretizedPosteriorMLPRegressor(random_state=0).fit(*simulate(labels, 500))
    X, y = simulate(labels, 3000, seed=1)
    below, upto = model.predict_cdf(X, np.c_[y - 1e-9, y]).T
    transforms = np.random.default_rng(0).uniform(below, upto)  # Spread over any tie.
    assert stats.kstest(transforms, "uniform").statistic < 0.06  # 500 rows leave about 0.04.


@each_default
def test_the_noise_varies_with_the_inputs(kind):
    model = kind(random_state=0).fit(*simulate("uneven noise", 400))
    X, y = simulate("uneven noise", 3000, seed=1)
    low, high = model.predict_interval(X).T
    noisy = 0.8 * X[:, 0] - 0.6 * X[:, 1] > 0
    for rows in noisy, ~noisy:
        assert 0.84 < ((low <= y) & (y <= high))[rows].mean() < 0.96
    assert np.median((high - low)[noisy]) > 2 * np.median((high - low)[~noisy])


@each_default
@pytest.mark.parametrize("error", [1e12, -1e12])
def test_one_gross_error_barely_moves_the_quantiles(kind, error):
    X, y = simulate("normal", 200)
    clean = kind(random_state=0).fit(X, y).predict_quantiles(X, [0.05, 0.5, 0.95])
    model = kind(random_state=0).fit(X, np.r_[error, y[1:]])
    assert abs(model.predict_quantiles(X, [0.05, 0.5, 0.95]) - clean).mean() < 0.15
    assert abs(model.predict(X) - clean[:, 1]).mean() < 0.15


@each_default
def test_a_trend_goes_on_beyond_the_training_labels(kind):
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(200, 1))
    y = 3 * x[:, 0] + 0.1 * rng.normal(size=200)
    beyond = kind(random_state=0).fit(x, y).predict([[-0.3], [1.3]])
    np.testing.assert_allclose(beyond, [-0.9, 3.9], atol=0.3)


def test_a_rare_group_of_large_labels_is_learned():
    X, y = simulate("normal", 400)
    X[:, 2] = rare = np.arange(400) < 8
    y = np.where(rare, 5000 + 300 * y, 50 + 5 * y)
    model = DiscretizedPosteriorMLPRegressor(random_state=0).fit(X, y)
    assert 3500 < np.median(model.predict(X[rare])) < 6500
    assert np.median(abs(model.predict(X[~rare]) - y[~rare])) < 5


@pytest.mark.parametrize("noise", [0.05, 0.5])
def test_intervals_follow_a_column_that_moves_only_the_noise(noise):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (3500, 2))
    y = 2 * np.sin(X[:, 0]) + noise * np.exp(X[:, 1] / 2) * rng.normal(size=3500)
    model = DiscretizedPosteriorMLPRegressor(random_state=0).fit(X[:500], y[:500])
    low, high = model.predict_interval(X[500:]).T
    for rows in X[500:, 1] < -1, X[500:, 1] > 1:
        assert 0.84 < ((low <= y[500:]) & (y[500:] <= high))[rows].mean() < 0.96


def test_a_quiet_group_does_not_make_a_noisy_one_overfit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1300, 6))
    X[:, 0] = noisy = rng.random(1300) < 0.5
    y = X[:, 1] + np.where(noisy, 1, 0.05) * rng.normal(size=1300)
    model = DiscretizedPosteriorMLPRegressor(random_state=0).fit(X[:300], y[:300])
    X, y, noisy = X[300:], y[300:], noisy[300:]
    low, high = model.predict_interval(X).T
    assert np.std((model.predict(X) - X[:, 1])[noisy]) < 0.25
    assert 0.84 < ((low <= y) & (y <= high))[noisy].mean() < 0.96
    assert np.median((high - low)[~noisy]) < 0.3  # The noise alone gives 0.16.
