import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from skbayesdisc._inference.lie import ladder
from skbayesdisc._inference.lie.scoring import Scores, fold_shares
from skbayesdisc._model.model import Model
from skbayesdisc._model.network import Network
from skbayesdisc._model.warped_logistic import WarpedLogistic

scores = st.lists(st.floats(-1e6, 0), min_size=5, max_size=5).map(np.array)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(scores, st.floats(0, 1e9), st.integers(1, 4), st.integers(1, 100))
def test_runs_and_draws_keep_the_rungs_shares(scores, weight, n_runs, n_draws):
    shares = ladder.shares(scores, weight)
    positions, counts = ladder.positions(shares, n_runs), ladder.allot(shares, n_draws)
    assert positions.mean() == pytest.approx(shares @ np.arange(5))
    assert (np.diff([0, *positions, 4]) > -1e-9).all()
    assert counts.sum() == n_draws
    assert (abs(counts - n_draws * shares) <= 1).all()


def test_a_clear_winner_takes_all_and_a_slight_lead_over_guessing_takes_little():
    assert ladder.shares(np.array([-900, 0, -900, -900, -900]), 500)[1] > 0.999
    assert ladder.shares(np.array([0, 0, 0, -1, -1]), 500)[3:].sum() > 0.9


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.integers(1, 10**7), st.floats(1e-3, 1e9))
def test_more_rows_cool_the_ladder_and_never_widen_its_untempered_priors(n_parameters, weight):
    few, many = (
        ladder.Ladder.build("affine", "gaussian", n_parameters, w, {}) for w in (weight, 2 * weight)
    )
    assert (many.temperatures <= few.temperatures).all()
    assert (many.widths**2 / many.temperatures <= 1.0001 * few.widths**2 / few.temperatures).all()


def test_a_run_between_two_rungs_takes_a_widening_between_their_best():
    likelihood = WarpedLogistic.fit(np.arange(9.0), np.ones(9))
    model, widenings = Model(Network((1, 2), "relu"), likelihood), likelihood.widenings
    scores = Scores(np.eye(len(widenings))[[4, 2, 0, 0, 0]], 1)
    expected = widenings[4], (3 * widenings[4] + widenings[2]) / 4, widenings[0]
    np.testing.assert_allclose(scores.widening(model, np.array([0, 0.25, 4])), expected)


def test_folds_share_out_each_row_as_its_copies_would_be():
    weights = torch.tensor([0.2] * 30 + [2.0, 3.0, 7.0])
    shares = fold_shares(weights, torch.Generator().manual_seed(0))
    torch.testing.assert_close(shares.sum(0), torch.ones(33))
    copies = (shares[:, 30:] * weights[30:]).round().sort(0).values
    assert copies.T.tolist() == [[0, 1, 1], [1, 1, 1], [2, 2, 3]]
    assert set(shares[:, :30].flatten().tolist()) == {0, 1}
    assert shares[:, :30].sum(1).min() >= 7
