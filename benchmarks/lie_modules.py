"""Train and score a torch module, whichever optimiser moves it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
import torch
from sklearn.metrics import log_loss
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from skbayesdisc.metrics import calibration_error

N_DRAWS = 32
HEADER = f"{'':28}{'accuracy':>9}{'log loss':>10}{'calibration':>13}{'seconds':>9}"


def _sampled(optimizer: Optimizer, train: bool) -> AbstractContextManager:
    bayesian = hasattr(optimizer, "sampled_params")
    return optimizer.sampled_params(train=train) if bayesian else nullcontext()


def train(
    model: nn.Module,
    optimizer: Optimizer,
    take: Callable[[Tensor], Tensor],
    y: Tensor,
    n_epochs: int,
    batch_size: int,
    scheduler: LRScheduler | None = None,
) -> None:
    """Run the epochs; ``take`` gives the inputs of the rows with the given numbers."""
    for _ in range(n_epochs):
        for rows in torch.randperm(len(y)).split(batch_size):
            with _sampled(optimizer, train=True):
                optimizer.zero_grad()
                nn.functional.cross_entropy(model(take(rows)), y[rows]).backward()
            optimizer.step()
            if scheduler:
                scheduler.step()


@torch.no_grad()
def predict(model: nn.Module, optimizer: Optimizer, X: Tensor) -> np.ndarray:
    """Average the probabilities over draws of the weights, if the optimiser has any."""
    draws = []
    for _ in range(N_DRAWS if hasattr(optimizer, "sampled_params") else 1):
        with _sampled(optimizer, train=False):
            draws.append(torch.cat([model(part) for part in X.split(250)]).double().softmax(-1))
    return torch.stack(draws).mean(0).numpy()


def scores(y: np.ndarray, proba: np.ndarray) -> list[float]:
    """Give the accuracy, the log loss, and the calibration error over the slides' 20 bins."""
    accuracy = float(np.mean(proba.argmax(1) == y))
    return [accuracy, log_loss(y, proba), calibration_error(y, proba, n_bins=20)]


def line(label: str, figures: Sequence[float]) -> str:
    """Put `scores` and the seconds under `HEADER`."""
    return "{:28}{:9.2%}{:10.4f}{:13.4f}{:9.1f}".format(label, *figures)
