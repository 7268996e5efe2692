"""The warped logistic against autograd, plain formulas and simulation."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network
from skbayesdisc._model.warped_logistic import WarpedLogistic
from tests.regression.labels import KINDS, simulate

LABELS = st.floats(1e-30, 1e30) | st.floats(-1e6, -1e-6) | st.integers(-3, 12).map(float)
each_kind = pytest.mark.parametrize("kind", KINDS)


def normal(*shape, seed=0):
    return torch.from_numpy(np.random.default_rng(seed).normal(size=shape))


def fitted(kind):
    y = simulate(kind, 200)[1]
    return WarpedLogistic.fit(y, np.ones(200)), y


@each_kind
@pytest.mark.parametrize("own_rows", [False, True])
def test_the_gradient_is_the_losss_slope(kind, own_rows):
    likelihood, y = fitted(kind)
    model = Model(Network((2, 3, 2), "tanh"), likelihood)
    data = Dataset(normal(200, 2), torch.from_numpy(likelihood.targets(y)), normal(1, 200).abs())
    data = data.take(torch.arange(100).view(2, 50)) if own_rows else data
    parameters, direction = (normal(2, 3, model.n_parameters, seed=seed) for seed in (1, 2))
    loss, gradient = model.loss_and_gradient(parameters, data)
    up, down = (model.loss(parameters + step * direction, data) for step in (1e-6, -1e-6))
    torch.testing.assert_close(loss, (up + down) / 2)
    torch.testing.assert_close(
        (gradient * direction).sum(-1), (up - down) / 2e-6, rtol=1e-5, atol=0
    )


@pytest.mark.parametrize("kind", ["count", "ordinal", "two values"])
def test_a_discrete_label_is_trained_on_the_probability_that_is_predicted(kind):
    likelihood, y = fitted(kind)
    values, support = np.unique(y), likelihood.support
    outputs, parameters = normal(4, 2, 1).expand(-1, -1, len(values)), normal(4, 13, seed=1)
    targets = torch.from_numpy(likelihood.targets(values))
    trained = likelihood.log_probability(outputs, parameters, targets).exp()
    ends = support.threshold(np.c_[values - 0.01, values]).clip(-1e9, 1e9)
    predicted = likelihood.predictive(outputs, parameters).cdf(ends).diff()[..., 0]
    torch.testing.assert_close(trained, predicted)


@each_kind
def test_quantiles_invert_the_cdf_and_average_to_the_mean(kind):
    likelihood, y = fitted(kind)
    forecast = likelihood.predictive(normal(1, 2, 3), normal(1, 13, seed=1) / 2)
    levels = (torch.arange(50_000, dtype=torch.float64) + 0.5) / 50_000
    points = forecast.quantiles(levels.logit())[0].numpy()
    low, high = likelihood.support.bounds
    inside = (low < points) & (points < high)
    assert_allclose(forecast.cdf(points)[0].numpy()[inside], np.tile(levels, (3, 1))[inside])
    means = likelihood.support.snap(points).mean(axis=1)
    assert_allclose(forecast.means()[0], means, atol=0.005 * y.std())


def test_simulated_labels_have_a_gradient_of_mean_zero():
    likelihood, _ = fitted("skewed")
    outputs, parameters = normal(1, 2, 1).expand(-1, -1, 40_000), normal(1, 13, seed=1) / 2
    targets = likelihood.simulate(outputs, parameters, torch.Generator().manual_seed(0))
    by_output, _ = likelihood.gradient(outputs, parameters, targets, torch.ones(1, 40_000))
    assert (by_output.mean(-1).abs() < 0.05 * by_output.std(-1)).all()


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(LABELS, min_size=1), st.lists(LABELS, min_size=1, max_size=2))
def test_any_labels_give_a_finite_loss_and_ordered_quantiles(first, later):
    likelihood = WarpedLogistic.fit(np.array(first), np.ones(len(first)))
    continued = likelihood.continued(np.array(later), np.ones(len(later)))
    for each, y in (likelihood, first), (continued, later):
        outputs, parameters = normal(2, 2, len(y)), normal(2, 13, seed=1)
        targets = torch.tensor(each.targets(np.array(y)), dtype=torch.float32)
        arguments = outputs.float(), parameters.float(), targets, torch.ones(1, len(y))
        assert all(t.isfinite().all() for t in (each.loss(*arguments), *each.gradient(*arguments)))
        forecast = each.predictive(outputs, parameters)
        labels = each.support.snap(forecast.quantiles(torch.linspace(-9, 9, 30).double()).numpy())
        assert np.isfinite(labels).all()
        assert (np.diff(labels) >= -1e-9 * np.ptp(each.support.bounds)).all()
        assert forecast.means().isfinite().all()


@pytest.mark.parametrize(
    ("usual", "errors"),
    [(np.arange(49) % 3, [1e12]), (np.arange(48), [1e12, 2e12]), (np.arange(9), [-1e9, 1e9])],
)
def test_lonely_far_labels_do_not_shape_the_warp(usual, errors):
    y = np.r_[usual, errors]
    assert WarpedLogistic.fit(y, np.ones(len(y))).warp.knots[[0, -1]].tolist() == [0, usual.max()]


@pytest.mark.parametrize(
    "draw", [lambda rng: 1.0 + rng.poisson(3, 50), lambda rng: rng.normal(50, 0.7, 50).round(1)]
)
def test_a_chance_tie_at_the_top_is_seldom_a_cap(draw):
    samples = [draw(np.random.default_rng(seed)) for seed in range(100)]
    assert sum(WarpedLogistic.fit(y, np.ones(50)).support.bounds[1] == y.max() for y in samples) < 4
