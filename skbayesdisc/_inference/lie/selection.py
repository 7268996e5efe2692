"""The width of the weights' prior, chosen by short runs on folds of the rows.

A posterior as cold as the default has no defence of its own against weak signal: on a small table
it fits the noise and ends worse than guessing. The candidates train together, as members.
"""

import math
from collections.abc import Callable

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.group import Group
from skbayesdisc._inference.lie.training import Plan, draw, train
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model

MOST_ROWS = 5000
WIDTHS = (1.4, 0.8, 0.45, 0.25, 0.1)
_N_FOLDS = 3
_LEAST_STEPS, _MOST_STEPS = 60, 300
_WORK = 2**24  # Steps times parameters: a large network, which fits few rows sooner, gets fewer.
_N_DRAWS = 32
_SOFTNESS = 6  # Nats: about as much as chance moves the score of a short run.
_FLOOR = 1e-4  # Keeps one row from deciding.


def choose_width(
    start: Callable[[Tensor], Group],
    model: Model,
    data: Dataset,
    plan: Plan,
    generator: Generator,
) -> Tensor:
    """Give a factor (1,) on the prior's scale: the candidates' mean, by held-out likelihood.

    The best candidate alone would jump with the seed. ``start`` makes a fresh group with one member
    for each of the factors that it is given.
    """
    widths = data.inputs.new_tensor(WIDTHS)
    n_batches = math.ceil(data.n_rows / plan.batch_size)
    n_steps = min(max(_WORK / model.n_parameters, _LEAST_STEPS), _MOST_STEPS)
    plan = plan._replace(
        n_epochs=math.ceil(min(plan.n_epochs / 2, n_steps / n_batches)),
        loss_factor=plan.loss_factor * _N_FOLDS / (_N_FOLDS - 1),
    )
    scores = torch.zeros_like(widths)
    for held_out in fold_shares(data.weights[0], generator):
        group = start(widths)
        for _ in train(group, model, data.reweighted(1 - held_out), plan, generator):
            pass
        for i, draws in enumerate(draw(group, _N_DRAWS, generator).to(widths.device)):
            proba = model.log_probability(draws, data).exp().mean(0)
            scores[i] += (proba.clamp(min=_FLOOR).log() * data.weights * held_out).sum()
    softness = _SOFTNESS * (n_steps / _MOST_STEPS) ** 2  # Shorter runs move their scores less.
    shares = (scores.nan_to_num(-1e30) / softness).softmax(0)
    return (shares * widths.log()).sum(0, keepdim=True).exp()


def fold_shares(weights: Tensor, generator: Generator) -> Tensor:
    """Deal the rows out to folds; give the share (folds, rows) of each row's weight in each fold.

    A row of weight 5 is dealt five times, as five equal rows would be.
    """
    copies = weights.round().clamp(min=1)
    first = torch.randperm(len(weights), generator=generator, device=weights.device)
    turns = (first + torch.arange(_N_FOLDS, device=weights.device).unsqueeze(1)) % _N_FOLDS
    return ((copies + turns) / _N_FOLDS).floor() / copies
