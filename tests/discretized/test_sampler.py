import pytest
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from skbayesdisc._inference.mcmc import hamiltonian, sampler
from skbayesdisc._inference.mcmc.target import WIDTH, SmoothCodebook, Target
from skbayesdisc._model.codebook import Codebook
from tests.models import classifier, direct_scales, labelled

LIKE = torch.zeros((), dtype=torch.float64)


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def normal(*shape, seed=0):
    return torch.randn(shape, generator=seeded(seed), dtype=torch.float64)


def problem(sizes, n_rows, gain=1.0):
    inputs = normal(n_rows, sizes[0])
    labels = (inputs[:, 0] + normal(n_rows, seed=1) > 0.3).long()
    data = labelled(inputs, labels, LIKE.new_ones(n_rows), sizes[-1])
    model = classifier(sizes, "mixed")
    return model, data, direct_scales(model, gain, LIKE)


def run(data, scales, codebook, *, learn_scales):
    start = LIKE.new_zeros(1, scales.model.n_parameters), LIKE.new_zeros(1, len(scales.spread))
    options = {"n_chains": 400, "n_draws": 40_000, "generator": seeded(), "verbose": 0}
    return sampler.sample(data, codebook, scales, *start, learn_scales=learn_scales, **options)


def mixture_energy(codebook, theta):
    bumps = torch.distributions.Normal(codebook.values, WIDTH).log_prob(theta.unsqueeze(-1))
    return -(bumps - codebook.lengths).logsumexp(-1)


def test_the_table_is_the_widened_codebook():
    codebook, theta = Codebook.bisected(4, LIKE), torch.linspace(-3, 3, 1001).double()
    difference = SmoothCodebook.build(codebook).energy(theta) - mixture_energy(codebook, theta)
    assert difference.max() - difference.min() < 1e-4


@pytest.mark.parametrize("learn_scales", [False, True])
@pytest.mark.parametrize("sizes", [(3, 2), (3, 8, 3), (3, 4, 4, 2)])
def test_the_gradient_is_that_of_the_energy(sizes, learn_scales):
    model, data, scales = problem(sizes, 20)
    target = Target(data, SmoothCodebook.build(Codebook.bisected(4, LIKE)), scales, learn_scales)
    position = normal(1, model.n_parameters + len(scales.spread) + 1, seed=2) / 2
    nudges = 1e-7 * torch.eye(position.shape[1]).double()
    slopes = (target.energy(position + nudges) - target.energy(position - nudges)) / 2e-7
    torch.testing.assert_close(target.gradient(position)[0], slopes, atol=1e-5, rtol=1e-5)


def test_draws_match_the_enumerated_posterior():
    model, data, scales = problem((1, 2), 12, gain=0.25)
    codebook, grid = Codebook.bisected(2, LIKE), torch.linspace(-2.1, 2.1, 22).double()
    theta = torch.cartesian_prod(*[grid] * 4)
    weights = theta * scales.base
    mass = (-model.loss(weights, data) - mixture_energy(codebook, theta).sum(-1)).softmax(0)

    chains = run(data, scales, codebook, learn_scales=False)

    draws = chains.weights[0] / scales.base
    assert ((draws.mean(0) - mass @ theta).abs() < 0.05 * draws.std(0)).all()
    torch.testing.assert_close(draws.T.cov(), theta.T.cov(aweights=mass), atol=0.02, rtol=0)
    near_zero = (draws.abs() < 0.2).double().mean(0)
    torch.testing.assert_close(near_zero, mass @ (theta.abs() < 0.2).double(), atol=0.03, rtol=0)
    assert chains.acceptance.mean() > 0.9
    assert chains.r_hat < 1.05


def test_with_learned_scales_predictions_match_importance_sampling_from_the_prior():
    model, data, scales = problem((2, 4, 2), 6)
    codebook, n = Codebook.bisected(4, LIKE), 200_000
    target = Target(data, SmoothCodebook.build(codebook), scales, learn_scales=True)
    codes = (-codebook.lengths).exp().multinomial(n * model.n_parameters, True, generator=seeded())
    theta = codebook.values[codes].view(n, -1) + WIDTH * normal(n, model.n_parameters, seed=3)
    position = torch.cat([theta, normal(n, len(scales.spread) + 1, seed=4)], dim=1)
    mass = (-model.loss(target.weights(position), data)).softmax(0)

    chains = run(data, scales, codebook, learn_scales=True)

    def proba(weights):
        return model.network.outputs(weights, normal(10, 2, seed=5)).softmax(-2)[:, 0]

    expected = mass @ proba(target.weights(position))
    torch.testing.assert_close(proba(chains.weights[0]).mean(0), expected, atol=0.02, rtol=0)
    error = chains.log_scales[0].mean(0) - mass @ target.log_scales(position)
    assert (error.abs() < 0.15 * chains.log_scales[0].std(0)).all()


class Gaussian:
    def __init__(self, precision):
        self.precision = precision

    def energy(self, position):
        return (self.precision * position.square()).sum(-1) / 2

    def gradient(self, position):
        return self.precision * position


def test_the_bias_stays_small_in_many_dimensions_of_unequal_width():
    target, generator = Gaussian(torch.logspace(0, 3, 2000).double()), seeded()
    state = hamiltonian.init(target, LIKE.new_zeros(1, 4, 2000), LIKE.new_ones(2000))
    variances = []
    for i in range(120):
        hamiltonian.step(target, state, generator)
        if i < 60:
            hamiltonian.adapt(state, i)
        else:
            variances.append((target.precision * state.position.square()).mean())
    assert torch.stack(variances).mean() == pytest.approx(1, abs=0.1)


def test_r_hat_tells_chains_that_disagree():
    values = normal(200, 4, 3)
    assert sampler.split_r_hat(values) == pytest.approx(1, abs=0.01)
    values[:, 0] += 3
    assert sampler.split_r_hat(values) > 1.5
    assert sampler.split_r_hat(values[:3]).isnan()


def test_a_recorded_step_replays_as_the_step_itself(monkeypatch):
    """A CUDA graph needs this: no value is read back, and all state lives in the tensors."""
    monkeypatch.setattr(hamiltonian, "N_LEAPFROG_STEPS", 2)
    model, data, scales = problem((2, 4, 2), 10)
    target = Target(data, SmoothCodebook.build(Codebook.bisected(4, LIKE)), scales, True)
    position = normal(1, 2, model.n_parameters + len(scales.spread) + 1) / 2
    states = [hamiltonian.init(target, position, torch.ones_like(position[0, 0])) for _ in range(3)]

    def step(*tensors):
        hamiltonian.step(target, hamiltonian.State(*tensors), None)

    for function, state in [(make_fx(step)(*states[0]), states[1]), (step, states[2])]:
        with torch.random.fork_rng():
            torch.manual_seed(0)
            for _ in range(3):
                function(*state)
    torch.testing.assert_close(states[1], states[2])
    assert not torch.equal(states[1].position, position)
