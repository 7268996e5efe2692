import copy
import io
import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from torch import nn
from torch.nn.functional import cross_entropy

from skbayesdisc._inference.lie import GROUPS
from skbayesdisc.optim import LieGroupBayes

every_group = pytest.mark.parametrize("group", GROUPS)
DEVICES = ["cpu"] + ["cuda"] * torch.cuda.is_available()


@pytest.fixture(autouse=True)
def _own_seed():
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def perceptron():
    return nn.Sequential(nn.Linear(3, 5), nn.Tanh(), nn.Linear(5, 2))


def make(model, **params):
    return LieGroupBayes(model.parameters(), **{"n_rows": 40, "n_steps": 100} | params)


def backward(model):
    X = torch.arange(120.0).sin().view(40, 3).to(next(model.parameters()))
    loss = cross_entropy(model(X), (X[:, 0] > 0).long())
    loss.backward()
    return loss


def train(model, optimizer, n_steps):
    for _ in range(n_steps):
        with optimizer.sampled_params(train=True):
            backward(model)
        optimizer.step()


def vector(model):
    return nn.utils.parameters_to_vector(model.parameters()).detach()


def draws(optimizer, function, n_draws):
    results = []
    for _ in range(n_draws):
        with optimizer.sampled_params(), torch.no_grad():
            results.append(function().clone())
    return torch.stack(results)


@pytest.mark.parametrize("group", ["affine", "natural"])
def test_temperature_one_finds_a_conjugate_posterior(group):
    X = torch.linalg.qr(torch.randn(50, 4)).Q * torch.tensor([1, 3, 5, 8])
    y = X.sum(1) + torch.randn(50)
    model = nn.Linear(4, 1, bias=False)
    optimizer = make(model, n_rows=50, n_steps=1500, group=group, temperature=1, prior_scale=2)
    for _ in range(1500):
        optimizer.step(lambda: (model(X)[:, 0] - y).square().mean().div(2).backward())

    precision = X.square().sum(0) + 1  # The prior's deviation is 2 / sqrt(4).
    z = (draws(optimizer, lambda: model.weight[0], 2000) - y @ X / precision) * precision.sqrt()
    assert z.mean(0).abs().max() < 0.2
    assert (z.std(0) - 1).abs().max() < 0.15


@every_group
def test_a_convolutional_network_learns_digits_untuned(group):
    X, y = map(torch.as_tensor, load_digits(return_X_y=True))
    order = torch.randperm(len(y))
    X, y = X[order].float().view(-1, 1, 8, 8) / 16, y[order]
    layers = nn.Conv2d(1, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(288, 10)
    model = nn.Sequential(*layers)
    optimizer = make(model, n_rows=1000, n_steps=300, group=group)
    for rows in torch.randint(1000, (300, 50)):
        with optimizer.sampled_params(train=True):
            cross_entropy(model(X[rows]), y[rows]).backward()
        optimizer.step()
    model.eval()
    proba = draws(optimizer, lambda: model(X[1000:]).softmax(1), 16).mean(0)
    assert cross_entropy(proba.log(), y[1000:]) < 0.2


@every_group
@pytest.mark.parametrize("device", DEVICES)
def test_a_saved_state_resumes_exactly(group, device):
    model, other = perceptron().to(device), perceptron().to(device)
    optimizer, resumed = make(model, group=group), make(other, n_steps=1)
    train(model, optimizer, 47)
    file = io.BytesIO()
    torch.save([model.state_dict(), optimizer.state_dict()], file)
    file.seek(0)
    for part, state in zip([other, resumed], torch.load(file, weights_only=True), strict=True):
        part.load_state_dict(state)
    copied = copy.deepcopy((model, optimizer))
    for pair in [(model, optimizer), (other, resumed), copied]:
        train(*pair, 8)
    assert torch.equal(vector(other), vector(model))
    assert torch.equal(vector(copied[0]), vector(model))


@every_group
def test_a_block_holds_a_draw_and_gives_the_weights_back_even_after_an_error(group):
    model = perceptron()
    optimizer = make(model, group=group)
    train(model, optimizer, 3)
    before = vector(model)
    assert len(draws(optimizer, lambda: vector(model), 4).unique(dim=0)) == 4
    with pytest.raises(ZeroDivisionError), optimizer.sampled_params(train=True):
        _ = backward(model).item() / 0
    assert torch.equal(vector(model), before)
    with pytest.raises(RuntimeError, match="no gradient at sampled weights"):
        optimizer.step()


def test_a_logger_may_look_up_every_tensors_state():
    model = perceptron()
    optimizer = make(model)
    for _ in range(2):
        assert all(isinstance(optimizer.state[tensor], dict) for tensor in model.parameters())
        train(model, optimizer, 1)
    resumed = make(model)
    resumed.load_state_dict(optimizer.state_dict())
    train(model, resumed, 1)
    assert resumed.param_groups[0]["step"] == 3


def test_draws_differ_under_an_enclosing_autocast():
    model = perceptron()
    with torch.autocast("cpu", torch.bfloat16):
        outputs = draws(make(model), lambda: model(torch.ones(3)), 4)
    assert len(outputs.unique(dim=0)) == 4


def test_a_gradient_scaler_may_skip_steps():
    model, scaler = perceptron(), torch.amp.GradScaler("cpu", init_scale=2.0**22)
    optimizer, X = make(model), torch.randn(40, 3)
    for _ in range(100):
        optimizer.zero_grad()
        with optimizer.sampled_params(train=True):
            with torch.autocast("cpu", torch.float16):
                loss = cross_entropy(model(X), (X[:, 0] > 0).long())
            scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
    assert optimizer.param_groups[0]["step"] < 100
    assert loss < 0.3


def test_predicting_on_the_way_changes_no_step():
    model = perceptron()
    other = copy.deepcopy(model)
    train(model, make(model), 5)
    optimizer = make(other)
    for _ in range(5):
        with torch.inference_mode(), optimizer.sampled_params():
            other(torch.ones(3))
        train(other, optimizer, 1)
    assert torch.equal(vector(other), vector(model))


@every_group
def test_frozen_and_unused_tensors_stay(group):
    model, unused = perceptron(), nn.Linear(4, 3)
    frozen = model[0].weight.requires_grad_(False)
    optimizer = make(nn.Sequential(unused, model), group=group)
    before = frozen.clone(), vector(unused), vector(model[2])
    train(model, optimizer, 10)
    assert (draws(optimizer, lambda: frozen, 2) == before[0]).all()
    assert torch.equal(vector(unused), before[1])
    assert not torch.equal(vector(model[2]), before[2])

    frozen.requires_grad_(True)
    train(model, optimizer, 2)
    assert not torch.equal(frozen, before[0])


def test_parameter_groups_have_their_own_settings():
    model = perceptron()
    first = {"params": model[0].parameters(), "group": "stiefel"}
    optimizer = LieGroupBayes([first], n_rows=40, n_steps=100)
    optimizer.add_param_group({"params": model[2].parameters(), "lr": 0})
    last = vector(model[2])
    train(model, optimizer, 10)
    gram = (model[0].weight.T @ model[0].weight).detach()
    torch.testing.assert_close(gram, gram.diag().diag())
    assert torch.equal(vector(model[2]), last)


def test_blocks_before_a_step_are_averaged():
    def moved(*slopes):
        weight = nn.Parameter(torch.zeros(3))
        optimizer = LieGroupBayes([weight], n_rows=1, n_steps=10, group="additive")
        for slope in slopes:
            with optimizer.sampled_params(train=True):
                (slope * weight.sum()).backward()
        optimizer.step()
        return weight.detach()

    torch.testing.assert_close(moved(1, 2, 6), moved(3))
    assert (moved(3) < moved(1)).all()


@settings(derandomize=True, max_examples=30, deadline=None)
@given(
    st.sampled_from(list(GROUPS)),
    st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=1, max_size=4),
    st.sampled_from([torch.bfloat16, torch.float32, torch.float64]),
)
def test_tensors_of_any_shape_and_precision_move_downhill(group, shapes, dtype):
    tensors = [nn.Parameter(torch.randn(shape, dtype=dtype)) for shape in [*shapes, [2]]]
    optimizer = LieGroupBayes(tensors, n_rows=100, n_steps=40, group=group)

    def loss():
        return sum((tensor - 5).square().sum() for tensor in tensors)

    before = loss().item()
    for _ in range(40):
        optimizer.step(lambda: loss().backward())
    assert loss().item() < before
    assert all(tensor.dtype == dtype for tensor in tensors)


def test_sparse_gradients_train_an_embedding():
    model = nn.Embedding(6, 2, sparse=True)
    optimizer, levels = make(model), torch.arange(6)
    for _ in range(100):
        optimizer.step(lambda: cross_entropy(model(levels), levels % 2).backward())
    assert torch.equal(model(levels).argmax(1), levels % 2)


def test_misuse_gets_a_clear_error():
    model = perceptron()
    optimizer = make(model, n_steps=1)
    backward(model)
    with pytest.raises(RuntimeError, match=r"inside `with optimizer.sampled_params\(train=True"):
        optimizer.step()
    with optimizer.sampled_params():
        backward(model)
    with pytest.raises(RuntimeError, match="no gradient at sampled weights"):
        optimizer.step()
    with optimizer.sampled_params(train=True), pytest.raises(RuntimeError, match="after the block"):
        optimizer.step()
    with pytest.warns(UserWarning, match="schedule ended after n_steps=1"):
        train(model, optimizer, 2)
    other = nn.Sequential(nn.Linear(3, 4), nn.Linear(4, 2))
    with pytest.raises(ValueError, match=r"shapes \[\(5, 3\)"):
        make(other).load_state_dict(optimizer.state_dict())


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_rows", 0),
        ("n_steps", 2.5),
        ("group", "cyclic"),
        ("base_distribution", "gamma"),
        ("lr", -1),
        ("temperature", math.nan),
        ("momentum", 1),
        ("signs", "none"),
    ],
)
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(ValueError, match=f"{name} must be"):
        make(perceptron(), **{name: value})
