"""Each rung's log likelihood on unseen rows: held-out folds, or a stream's next chunk."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.runs import Recipe, Start
from skbayesdisc._inference.lie.training import Plan
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model

N_FOLDS = 3
N_DRAWS = 16  # In mirrored pairs. Fewer would count their own scatter against the hot rungs.
_ENOUGH_ROWS = 1200  # Held out. Further folds would cost more than their scores are worth.
MOST_ROWS = 4096  # Of a chunk, to be scored.
_WORST_ROW = 7  # Nats behind the best rung, which keeps one row from deciding.

# A pilot takes half the final run's steps, but only as many as make this number times the
# parameters: a large network fits few rows sooner. It never falls under a twelfth, nor under 60.
_WORK, _LEAST_SHARE, _LEAST_STEPS = 2**23, 1 / 12, 60
_LEAST_EPOCHS = 10  # Over a sample of the rows, if need be. A shorter pilot hides overfitting.
_WIDENING_ROWS = 30  # So many tell the noise's scale to within about the step between widenings.
_SHIFTED = 12  # A chi-square of one degree of freedom exceeds this once in two thousand chunks.


class Scores(NamedTuple):
    """The rungs' log likelihoods, summed over rows of a total ``weight``.

    A run learns the labels' noise from its own residuals, so one that overfits takes it too small.
    Each rung is therefore scored under each of the likelihood's `widenings`, and keeps its best.
    """

    sums: np.ndarray  # (rungs, widenings)
    weight: float

    def widening(self, model: Model, positions: np.ndarray) -> np.ndarray:
        """Give what to add to the likelihood's parameters (positions, n_parameters)."""
        best = model.likelihood.widenings[self.sums.argmax(1)]
        nearness = 1 - abs(positions[:, None] - np.arange(len(best)))
        return nearness.clip(min=0) @ best


def pilot(
    start: Start,
    recipe: Recipe,
    model: Model,
    data: Dataset,
    plan: Plan,
    generator: Generator,
) -> Scores:
    """Score short runs on folds of the rows."""
    n_rungs = recipe.n_rungs
    final = plan.n_epochs * math.ceil(data.n_rows / plan.batch_size)
    n_steps = min(final / 2, max(_WORK / model.n_parameters, final * _LEAST_SHARE, _LEAST_STEPS))
    kept = (N_FOLDS - 1) / N_FOLDS
    n_rows = n_steps * plan.batch_size / min(plan.n_epochs, _LEAST_EPOCHS) / kept
    data = sample(data, max(round(n_rows), N_FOLDS), generator)
    n_folds = min(math.ceil(_ENOUGH_ROWS * N_FOLDS / data.n_rows), N_FOLDS)
    held_out = fold_shares(data.weights[0], generator)[:n_folds, None]

    weights = (data.weights * (1 - held_out) / kept).repeat_interleave(n_rungs, 0)
    used = weights.any(0)[0].nonzero()[:, 0]
    training = Dataset(data.inputs[used], data.targets[:, used], weights[..., used])
    n_epochs = math.ceil(n_steps / math.ceil(training.n_rows / plan.batch_size))
    # At a long run's low rate a pilot would end before it overfits, and favour the bold rungs.
    plan = plan._replace(n_epochs=n_epochs, learning_rate=recipe.learning_rate(math.ceil(n_steps)))
    runs = start(np.tile(np.arange(n_rungs), n_folds))
    for _ in runs.train(training, plan):
        pass

    sums = np.zeros((n_rungs, len(model.likelihood.widenings)))
    for fold, share in enumerate(held_out):
        rows = data.reweighted(share)
        draws = runs.draw(N_DRAWS, slice(fold * n_rungs, (fold + 1) * n_rungs))
        if share.any():  # With two rows, a fold is empty.
            sums += _log_likelihoods(model, draws, rows.take(rows.weights[0].nonzero()[:, 0]))
    return Scores(sums, float((data.weights * held_out).sum()))


def prequential(
    model: Model,
    draws: Tensor,
    data: Dataset,
    earlier: Scores,
    earlier_weight: float,
    generator: Generator,
) -> Scores:
    """Score draws (runs, draws, n_parameters) on a chunk that they are about to be trained on.

    The ``earlier`` scores fade as the rows grow, having been earned by runs that knew less. What
    they say of the widenings fades much sooner, since each chunk changes the runs' own noise.

    A chunk whose labels have shifted, as in a file sorted by class, favours whichever run knows
    least, and says nothing of which is best. So it is discounted by its `likeness`.
    """
    data = sample(data, MOST_ROWS, generator)
    sums, weight = _log_likelihoods(model, draws, data), float(data.weights.sum())
    discount = likeness(model, draws[sums.max(1).argmax()], data, earlier_weight)
    sums, weight = discount * sums, discount * weight
    fading = earlier_weight / (earlier_weight + weight)
    best = earlier.sums.max(1, keepdims=True)
    kept = fading * best + math.exp(-weight / _WIDENING_ROWS) * (earlier.sums - best)
    return Scores(kept + sums, fading * earlier.weight + weight)


def likeness(model: Model, draws: Tensor, data: Dataset, earlier_weight: float) -> float:
    """Say, from 0 to 1, whether a chunk's labels are like those that one run's draws have learned.

    Shifted labels leave residuals that do not cancel, as the chi-square of their sum shows. The
    run's own error adds to its variance, the more so the fewer rows it has seen.
    """
    outputs, ones = model.network.outputs(draws, data.inputs), torch.ones_like(data.weights)
    arguments = outputs, model.likelihood_parameters(draws), data.targets, ones
    residuals = model.likelihood.gradient(*arguments)[0].mean(0).double()
    weights = data.weights[0].double()
    variance = (residuals.square() @ weights).sum() * (1 + weights.sum() / earlier_weight)
    chi_square = float((residuals @ weights).square().sum() / (variance + 1e-30))
    return 1 / (1 + (chi_square / _SHIFTED) ** 4)


def fold_shares(weights: Tensor, generator: Generator) -> Tensor:
    """Deal the rows out to folds; give the share (folds, rows) of each row's weight in each fold.

    A row of weight 5 is dealt five times, as five equal rows would be.
    """
    copies = weights.round().clamp(min=1)
    first = torch.randperm(len(weights), generator=generator, device=weights.device)
    turns = (first + torch.arange(N_FOLDS, device=weights.device).unsqueeze(1)) % N_FOLDS
    return ((copies + turns) / N_FOLDS).floor() / copies


def sample(data: Dataset, n_rows: int, generator: Generator) -> Dataset:
    """Pick at most this many of the rows, at random."""
    if data.n_rows <= n_rows:
        return data
    return data.take(
        torch.randperm(data.n_rows, generator=generator, device=generator.device)[:n_rows]
    )


def _log_likelihoods(model: Model, draws: Tensor, data: Dataset) -> np.ndarray:
    """Sum the rows' log predictive probabilities (runs, widenings), less the best for each row."""
    widenings = draws.new_tensor(model.likelihood.widenings)

    def of_run(run: Tensor, rows: Dataset) -> Tensor:
        outputs, own = model.network.outputs(run, rows.inputs), model.likelihood_parameters(run)
        each = [model.likelihood.log_probability(outputs, own + w, rows.targets) for w in widenings]
        return torch.stack(each).logsumexp(1)

    sums = draws.new_zeros(len(draws), len(widenings), dtype=torch.float64)
    for rows in data.sections(draws.shape[1] * max(model.network.sizes[1:])):
        logs = torch.stack([of_run(run, rows) for run in draws])
        logs = logs.nan_to_num(-1e30, -1e30, -1e30)  # Those of a run that has diverged.
        sums += (logs - logs.amax((0, 1))).clamp(min=-_WORST_ROW) @ rows.weights[0]
    return sums.cpu().numpy()
