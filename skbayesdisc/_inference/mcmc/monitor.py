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

_MOST_ROWS = 512  # All of a small table's; judging them costs a few per cent of a fit.
# Chains disagree on a row if its R-hat and its error both pass a limit. The worst of hundreds of
# R-hats, from chains of 32 draws, is near 1.2 even when they mix well; and a high one is harmless
# if the error is small.
_MOST_R_HAT = 1.25
_USUAL_DRAWS = 128  # Whoever asks for fewer has accepted a larger error, by the root of the ratio.
# A chain lags, in another mode, if its loss lies above the lowest chain's by this many of its
# standard deviations, by this many nats a row, and by this many nats in all. Modes nearer than that
# are worth averaging, and too near for an estimate of their evidence to choose between.
_LAG_DEVIATIONS, _LAG_NATS, _LAG_TOTAL = 5, 0.2, 100


class Agreement(NamedTuple):
    """The worst diagnostics over the monitored rows; NaN if the chains are too short for them."""

    r_hat: float
    ess: float
    standard_error: float  # Over the largest probability, which is near 1 for classes.
    disagreement: float  # The largest error of a row whose R-hat is high.
    loss: float  # The draws' mean negative log likelihood, in nats a row.
    lagging: np.ndarray  # For each chain, whether it fits the rows far worse than another does.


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

    def double(self) -> Monitor:
        """Watch in float64, where probabilities near 1 do not tie."""
        return self._replace(rows=Dataset(*(part.double() for part in self.rows)))

    def predictive_loss(self, parameters: Tensor) -> float:
        """Give the log loss, in nats a row, of the mean prediction of draws (draws, P)."""
        logs = self.model.log_probability(parameters, self.rows).logsumexp(0)
        weights = self.rows.weights[0]
        return math.log(len(parameters)) - float(logs @ weights / weights.sum())

    def judge(self, parameters: Tensor) -> Agreement:
        """Diagnose one member's draws (chains, draws, n_parameters)."""
        logs = torch.stack([self.model.log_probability(chain, self.rows) for chain in parameters])
        weights = self.rows.weights[0]
        losses = -logs @ (weights / weights.sum())
        loss, lagging = float(losses.mean()), _lagging(losses.cpu().numpy(), self.rows.n_rows)
        values = logs.permute(2, 0, 1).double().exp().contiguous().cpu().numpy()
        largest = values.mean((1, 2)).max()
        values = values[np.ptp(values, axis=(1, 2)) > 0]
        if values.shape[-1] < diagnostics.LEAST_DRAWS or not len(values):
            return Agreement(math.nan, math.nan, math.nan, 0, loss, lagging)
        r_hat, ess = diagnostics.r_hat(values), diagnostics.effective_sample_size(values)
        error = diagnostics.standard_error(values) / largest
        allowance = math.sqrt(max(_USUAL_DRAWS / values[0].size, 1))
        disagreement = error[r_hat > _MOST_R_HAT].max(initial=0) / allowance
        worst = np.fmax.reduce(r_hat), np.fmin.reduce(ess), error.max(), disagreement
        return Agreement._make([*map(float, worst), loss, lagging])


def _lagging(losses: np.ndarray, n_rows: int) -> np.ndarray:
    """Judge by the latest quarter of the losses (chains, draws)."""
    latest = losses[:, 3 * losses.shape[1] // 4 :]
    means = latest.mean(1)
    best = means.argmin()
    margin = max(_LAG_DEVIATIONS * latest[best].std(), _LAG_NATS, _LAG_TOTAL / n_rows)
    return means - means[best] > margin
