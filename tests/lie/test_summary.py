"""The summary of the inputs, from which a stream rehearses."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from skbayesdisc._inference.lie.summary import Summary
from skbayesdisc._model.dataset import Dataset
from tests.lie.helpers import seeded


def summarise(inputs, lengths, weights=None):
    summary, generator = None, seeded()
    weights = torch.ones_like(inputs[:, 0]) if weights is None else weights
    for rows, totals in zip(inputs.split(lengths), weights.split(lengths), strict=True):
        summary = Summary.of(Dataset(rows, totals[None], totals[None]), generator, summary)
    return summary


def correlated(n_rows, n_inputs=6):
    generator = seeded(1)
    mixing = torch.randn(n_inputs, n_inputs, generator=generator, dtype=torch.float64)
    return torch.randn(n_rows, n_inputs, generator=generator, dtype=torch.float64) @ mixing + 3


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(2, 300), st.lists(st.integers(1, 100), max_size=5))
def test_any_chunks_keep_the_moments_and_give_no_row_away(first, later):
    inputs = correlated(first + sum(later))
    summary = summarise(inputs, [first, *later])
    assert (summary.n_rows, summary.weight) == (len(inputs), pytest.approx(len(inputs)))
    torch.testing.assert_close(summary.counts @ summary.centres, inputs.sum(0))
    torch.testing.assert_close(summary.variances(), inputs.var(0, correction=0))
    assert len(summary.centres) <= 32
    assert summary.counts.min() >= min(len(inputs), 8)
    assert torch.cdist(summary.centres, inputs).min() > 0.01


def test_samples_have_the_rows_covariance():
    inputs = correlated(1000)
    samples = summarise(inputs, 100).sample(50_000, seeded())
    torch.testing.assert_close(samples.T.cov(), inputs.T.cov(), rtol=0.03, atol=0.1)


def test_samples_keep_distant_groups_apart_and_in_proportion_to_their_weights():
    inputs, weights = correlated(400), torch.ones(400, dtype=torch.float64)
    inputs[300:] += 100
    weights[300:] = 9
    samples = summarise(inputs, 100, weights).sample(1000, seeded())[:, 0]
    assert int((samples > 80).sum()) == pytest.approx(750, abs=1)
    assert int((samples < 20).sum()) == pytest.approx(250, abs=1)
