import torch

from skbayesdisc._inference.lie.selection import fold_shares


def test_folds_share_out_each_row_as_its_copies_would_be():
    weights = torch.tensor([0.2] * 30 + [2.0, 3.0, 7.0])
    shares = fold_shares(weights, torch.Generator().manual_seed(0))
    torch.testing.assert_close(shares.sum(0), torch.ones(33))
    copies = (shares[:, 30:] * weights[30:]).round().sort(0).values
    assert copies.T.tolist() == [[0, 1, 1], [1, 1, 1], [2, 2, 3]]
    assert set(shares[:, :30].flatten().tolist()) == {0, 1}
    assert shares[:, :30].sum(1).min() >= 7
