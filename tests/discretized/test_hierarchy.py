import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from skbayesdisc._inference.mcmc.batches import inclusion_chances
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.coded import CodedDraws
from skbayesdisc._model.hierarchy import Hierarchy
from skbayesdisc._tables.layout import InputLayout
from tests.models import classifier, labelled

LIKE = torch.zeros((), dtype=torch.float64)
BLOCKS = ["scores", "levels", "levels", "ramps", "normal_scores", "whitened", *["components"] * 2]
LAYOUT = InputLayout(np.array([0, 3, 3, 0, 0, 0, -1, -1]), np.array(BLOCKS))


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64)


@pytest.mark.parametrize("learn_scales", [False, True])
@pytest.mark.parametrize("hidden", [(), (1,), (8,), (5, 4)])
def test_the_gradient_is_that_of_the_energy(hidden, learn_scales):
    model = classifier((8, *hidden, 3), "mixed")
    data = labelled(normal(20, 8), torch.arange(20) % 3, LIKE.new_ones(20), 3)
    prior = Hierarchy(learn_scales=learn_scales).build(model, LAYOUT, LIKE)

    def energy(position):
        return model.loss(prior.parameters(position), data) + position.square().sum(-1) / 2

    position, nudges = normal(2, prior.dimension) / 2, 1e-6 * torch.eye(prior.dimension).double()
    slopes = torch.stack([(energy(p + nudges) - energy(p - nudges)) / 2e-6 for p in position])
    found = prior.gradient(lambda parameters: model.gradient(parameters, data), position)
    torch.testing.assert_close(found, slopes, atol=1e-5, rtol=1e-5)


def test_sparse_units_have_the_variance_of_the_others_on_fewer_columns():
    model = classifier((20, 8, 2), "silu")
    prior = Hierarchy().build(model, InputLayout.direct(20), LIKE)
    variances = model.network.weights(prior.scales(normal(500, prior.dimension)))[0].square()
    totals = variances.sum(-1)
    torch.testing.assert_close(totals, totals[:, :1].expand_as(totals))
    largest_share = (variances.amax(-1) / totals).mean(0)
    assert largest_share[4:].min() > 0.6 > 0.5 > largest_share[:4].max()


def test_a_position_can_be_found_for_any_parameters():
    model = classifier((8, 6, 3), "mixed")
    prior, parameters = Hierarchy().build(model, LAYOUT, LIKE), normal(2, model.n_parameters)
    torch.testing.assert_close(prior.parameters(prior.position(parameters)), parameters)


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats(1e-6, 1e6), min_size=2, max_size=30), st.data())
def test_chances_are_proportional_until_certain_and_fill_the_batch(sizes, data):
    total, sizes = data.draw(st.integers(1, len(sizes) - 1)), LIKE.new_tensor(sizes)
    chances = inclusion_chances(sizes, total)
    assert float(chances.sum()) == pytest.approx(total)
    torch.testing.assert_close(chances, (sizes * (chances / sizes).max()).clamp(max=1))


@pytest.mark.parametrize("n_bisections", [1, 4, 7, 12])
def test_coded_draws_are_the_nearest_code_values_times_their_scales(n_bisections):
    network = classifier((5, 4, 2), "mixed").network
    draws = (normal(3, network.n_parameters + 2) * normal(network.n_parameters + 2).exp()).float()
    values = Codebook.bisected(n_bisections, draws).values
    coded = CodedDraws.nearest(network, draws, values)
    decoded = torch.from_numpy(coded.decode())
    assert coded.codes.itemsize == (1 if n_bisections <= 7 else 2)
    assert torch.equal(decoded[:, -2:], draws[:, -2:])

    scales = torch.from_numpy(coded.unit_scales[:, :4, None] * coded.source_scales[:5])
    candidates = scales.unsqueeze(-1) * values
    distances = (candidates - network.weights(draws)[0].unsqueeze(-1)).abs()
    nearest = candidates.gather(-1, distances.argmin(-1, keepdim=True)).squeeze(-1)
    torch.testing.assert_close(network.weights(decoded)[0], nearest)
