import pytest
import torch
from torch.nn import functional

from skbayesdisc._model.activations import ACTIVATIONS
from tests.models import classifier, labelled


def plain_loss(model, vector, inputs, labels, weights):
    values = inputs
    for i, (weight, bias) in enumerate(model.network.layers(vector)):
        if i:
            values = plain_activation(model.network.activation, values)
        values = values @ weight.T + bias
    return functional.cross_entropy(values, labels, reduction="none") @ weights


def plain_activation(name, x):
    if others := {"mixed": functional.silu, "hard_mixed": functional.hardswish}.get(name):
        n_sines = x.shape[1] // 4
        return torch.cat([x[:, :n_sines].sin(), others(x[:, n_sines:])], dim=1)
    named = {"identity": torch.clone, "logistic": torch.sigmoid}
    return (named.get(name) or getattr(functional, name))(x)


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("hidden", [(), (9,), (8, 3)])
@pytest.mark.parametrize("own_rows", [False, True])
def test_loss_and_gradient_match_autograd(activation, hidden, own_rows):
    generator = torch.Generator().manual_seed(0)
    model = classifier((4, *hidden, 3), activation)
    inputs = torch.randn(11, 4, generator=generator, dtype=torch.float64)
    labels = torch.randint(3, (11,), generator=generator)
    weights = torch.rand(11, generator=generator, dtype=torch.float64)
    parameters = torch.randn(2, 3, model.n_parameters, generator=generator, dtype=torch.float64)
    rows = torch.tensor([[0, 3, 5], [9, 3, 1]]) if own_rows else torch.arange(11).expand(2, -1)
    data = labelled(inputs, labels, weights, 3)
    data = data.take(rows) if own_rows else data

    loss, gradient = model.loss_and_gradient(parameters, data)

    torch.testing.assert_close(model.loss(parameters, data), loss)
    torch.testing.assert_close(model.gradient(parameters, data), gradient)
    for member, mine in enumerate(rows):
        for point in range(3):
            vector = parameters[member, point].clone().requires_grad_()
            expected = plain_loss(model, vector, inputs[mine], labels[mine], weights[mine])
            expected.backward()
            torch.testing.assert_close(loss[member, point], expected.detach())
            torch.testing.assert_close(gradient[member, point], vector.grad)
