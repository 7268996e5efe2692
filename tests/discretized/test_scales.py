import numpy as np
import pytest
import torch

from skbayesdisc._model.prior import Scales
from skbayesdisc._tables.layout import InputLayout
from tests.models import classifier

LIKE = torch.zeros((), dtype=torch.float64)
COLUMNS = torch.tensor([0, 3, 3, 0, 0, -1, -1])
LAYOUT = InputLayout(COLUMNS.numpy(), np.repeat(["scores", "ramps", "components"], [3, 2, 2]))


def build(hidden, gain=1.0):
    return Scales.build(classifier((7, *hidden, 3), "mixed"), LAYOUT, gain, LIKE)


@pytest.mark.parametrize("hidden", [(), (2,), (8,), (8, 4)])
def test_collect_is_the_derivative_of_expand(hidden):
    scales, generator = build(hidden), torch.Generator().manual_seed(0)
    values = torch.randn(2, scales.model.n_parameters, generator=generator, dtype=torch.float64)
    membership = (scales.expand(torch.eye(len(scales.spread)).double()) / scales.base).log()
    torch.testing.assert_close(membership, membership.round().clamp(0, 1))
    torch.testing.assert_close(scales.collect(values), values @ membership.T)


def test_a_column_scales_all_its_inputs_and_nothing_else():
    scales = build((8,))
    log_scales = torch.zeros_like(scales.spread)
    log_scales[len(scales.shared)] = 1
    (first, bias), last = scales.model.network.layers(
        (scales.expand(log_scales) / scales.base).log()
    )
    torch.testing.assert_close(first, (COLUMNS == 0).double().expand(8, -1))
    assert not any(part.any() for part in (bias, *last))


def test_the_gain_multiplies_weights_and_leaves_biases():
    for weight, bias in build((8,)).model.network.layers(build((8,), 3.0).base / build((8,)).base):
        torch.testing.assert_close(weight, torch.full_like(weight, 3))
        torch.testing.assert_close(bias, torch.ones_like(bias))
