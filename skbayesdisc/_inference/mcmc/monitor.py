"""Whether chains agree on what they predict."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skbayesdisc._inference.mcmc import diagnostics
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model

_MOST_ROWS = 512  # All of a small table's; judging them costs about 3% of a fit.
# Chains disagree on a row if both limits are passed. The worst of hundreds of R-hats, from chains
# of 32 draws, is near 1.2 even when they mix well; and a high one is harmless if the error is
# small.
_MOST_R_HAT, _MOST_ERROR = 1.3, 0.1
_USUAL_DRAWS = 128  # Whoever asks for fewer has accepted a larger error, by the root of the ratio.


class Agreement(NamedTuple):
    """The worst diagnostics over the monitored rows; NaN if the chains are too short for them."""

    r_hat: float
    ess: float
    standard_error: float
    converged: bool
    loss: float  # The draws' mean negative log likelihood, in nats a row.


class Monitor(NamedTuple):
    """It watches the probability that each draw gives to the label of each of some ``rows``."""

    model: Model
    rows: Dataset

    @classmethod
    def of(cls, model: Model, data: Dataset) -> Monitor:
        """Watch evenly spaced rows."""
        stride = -(-data.n_rows // _MOST_ROWS)
        return cls(
            model, data.take(torch.arange(0, data.n_rows, stride, device=data.inputs.device))
        )

    def judge(self, parameters: Tensor) -> Agreement:
        """Diagnose one member's draws (chains, draws, n_parameters)."""
        logs = torch.stack([self.model.log_probability(chain, self.rows) for chain in parameters])
        weights = self.rows.weights[0]
        loss = -float(logs.mean((0, 1)) @ weights / weights.sum())
        values = logs.permute(2, 0, 1).double().exp().contiguous().cpu().numpy()
        values = values[np.ptp(values, axis=(1, 2)) > 0]
        if values.shape[-1] < diagnostics.LEAST_DRAWS or not len(values):
            return Agreement(math.nan, math.nan, math.nan, True, loss)
        r_hat, error = diagnostics.r_hat(values), diagnostics.standard_error(values)
        ess = diagnostics.effective_sample_size(values)
        most_error = _MOST_ERROR * math.sqrt(max(_USUAL_DRAWS / values[0].size, 1))
        converged = not ((r_hat > _MOST_R_HAT) & (error > most_error)).any()
        worst = np.fmax.reduce(r_hat), np.fmin.reduce(ess), error.max()
        return Agreement(float(worst[0]), float(worst[1]), float(worst[2]), converged, loss)
