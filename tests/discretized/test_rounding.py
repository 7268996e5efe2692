import pytest
import torch

from skbayesdisc._inference.report.rounding import draw_neighbours, round_to_code
from tests.discretized.problems import CODEBOOK, DOUBLE, random, random_loss


@pytest.mark.parametrize(
    ("theta", "mean", "indices"),
    [(0.01, 0.01, [15, 16]), (-0.7, -0.7, [6, 7]), (0, 0, [15]), (5, 1.8627, [30])],
)
def test_neighbours_are_drawn_without_bias(theta, mean, indices):
    code = draw_neighbours(
        CODEBOOK, DOUBLE.new_full([20_000], theta), torch.Generator().manual_seed(0)
    )
    assert code.unique().tolist() == indices
    assert CODEBOOK.values[code].mean() == pytest.approx(mean, abs=1e-3)


def test_later_blocks_make_up_for_earlier_ones():
    loss, generator = random_loss((16,), n_rows=300, n_members=8), torch.Generator().manual_seed(0)
    mean = random(0, *loss.scale.shape).tanh() / 2

    def divergence(code):
        before, after = (
            loss.model.network.outputs(loss.scale * theta, loss.data.inputs).log_softmax(1)
            for theta in (mean, CODEBOOK.values[code])
        )
        return (before.exp() * (before - after)).sum()

    swept = round_to_code(loss, CODEBOOK, mean, loss.scale**2, generator)
    assert divergence(swept) < divergence(draw_neighbours(CODEBOOK, mean, generator)) / 3
