"""Earlier rows, stood in for by synthetic ones that the earlier posterior labels.

This follows Khan and Swaroop's knowledge-adaptation prior. With m the earlier posterior's centre,
c the present one, P the prior's precision and e a draw's departure from c, the earlier rows' loss
and the log prior are together replaced by::

    sum over x of loss(prediction of c + e at x, prediction of m + e at x)  +  P (c - m)^2 / 2

Both terms are least at m, and the first has the earlier rows' curvature, with the correlations
between weights that a diagonal posterior drops. The inputs x are drawn from a `Summary`.

Teacher and pupil must share e. Otherwise the pupil gains by muting its own noise, and each chunk
shrinks the network a little, until it guesses.

Synthetic images lie between the classes far more often than real ones, and so overstate the
curvature. They are weighed by their `fidelity`, and the diagonal posterior makes up for the rest.
"""

from torch import Generator, Tensor

from skbayesdisc._inference.lie.group import Group
from skbayesdisc._inference.lie.summary import Summary
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._model.model import Model

_N_ROWS, _BATCH_SIZE = 2048, 128  # Of a round and a step. Their gradients have little noise.
_PRIOR_ROWS = 20  # A chunk much smaller than this cannot tell that synthetic rows are unfaithful.
_FIDELITY_POWER = 1.5  # Above 1, as rows that were fitted have still less curvature than a chunk's.
DIAGONAL_SHARE = 0.25  # It holds each weight as if the others were fixed, which is far too firm.


def fidelity(
    summary: Summary, model: Model, centres: Tensor, chunk: Dataset, generator: Generator
) -> Tensor:
    """Compare the Fisher information of a chunk's inputs and of synthetic ones, for each run."""

    def information(inputs: Tensor) -> Tensor:
        outputs, own = model.network.outputs(centres, inputs), model.likelihood_parameters(centres)
        targets = model.likelihood.simulate(outputs, own, generator)
        ones = inputs.new_ones(1, len(inputs))
        by_output, _ = model.likelihood.noise(outputs, own, targets, ones, generator)
        return by_output.square().mean((1, 2))

    ratio = information(chunk.inputs) / (information(summary.sample(_N_ROWS, generator)) + 1e-30)
    ratio = (chunk.n_rows * ratio + _PRIOR_ROWS) / (chunk.n_rows + _PRIOR_ROWS)
    return ratio.clamp(max=1) ** _FIDELITY_POWER


class Rehearsal:
    """Batches that hold a group near where it stands now, weighed by each run's ``factors``."""

    def __init__(
        self,
        summary: Summary,
        model: Model,
        group: Group,
        factors: Tensor,
        generator: Generator,
    ) -> None:
        self._summary, self._model, self._group, self._generator = summary, model, group, generator
        self._earlier_centre = group.centre()
        self._weights = (factors * summary.weight / _BATCH_SIZE)[:, None, None]
        self._inputs = summary.centres.new_empty(
            _N_ROWS // _BATCH_SIZE, _BATCH_SIZE, model.network.sizes[0]
        )

    def refill(self) -> None:
        """Draw the inputs afresh."""
        self._inputs.copy_(self._summary.sample(_N_ROWS, self._generator).view_as(self._inputs))

    def batch(self, position: Tensor, draws: Tensor) -> Dataset:
        """Give a step's inputs, labelled for each of the draws (runs, samples, n_parameters)."""
        model, inputs = self._model, self._inputs.index_select(0, position % len(self._inputs))[0]
        teachers = (draws + (self._earlier_centre - self._group.centre())[:, None]).flatten(0, 1)
        outputs = model.network.outputs(teachers, inputs)
        own = model.likelihood_parameters(teachers)
        weights = self._weights.repeat_interleave(draws.shape[1], 0).expand(-1, 1, _BATCH_SIZE)
        return Dataset(inputs, model.likelihood.simulate(outputs, own, self._generator), weights)
