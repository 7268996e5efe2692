"""A numeric label's trend in a column, carried on beyond the column's training range.

The encoder bounds its inputs, so that an outlier does little harm, and a network therefore levels
off outside the range. Where the prediction rises or falls steadily up to an end, a term added to
the first output makes up the shortfall from a straight line. Each draw gets its own multiple of it,
since nothing says that the trend does go on.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from skbayesdisc._model.network import Network
from skbayesdisc._model.warped_logistic import GAIN, WarpedLogistic
from skbayesdisc._novelty import Novelty
from skbayesdisc._records import Record
from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.marginals import LARGEST, Marginals

# Places beyond an end, in ranges: two inside it to measure the trend, and two outside to match it.
_PLACES = np.array([-0.5, -0.25, 0, 0.5, 2])
_MOST_FIELDS = 16  # Those that matter most; in a wide table no single column carries a trend.
_N_ROWS, _N_DRAWS = 8, 16  # Enough for a mean effect, at a few milliseconds.
_REACH = 10  # In ranges of the labels: farther than any such line goes.
_DOUBT = 0.5  # The spread of the draws' multiples: no trend at all is two deviations away.


@dataclass(frozen=True, eq=False)
class Trend(Record, kind="trend"):
    """Ramps that go from 0 to 1 between two ``knots`` of a field, and each draw's weights."""

    fields: np.ndarray
    knots: np.ndarray  # (2, ramps): the one nearer to the training rows first.
    weights: np.ndarray  # (draws, ramps)

    def __post_init__(self) -> None:
        self.require_shape((2, *self.fields.shape), "knots")
        self.require_shape((len(self.weights), *self.fields.shape), "weights")
        self.require((self.knots[0] != self.knots[1]).all(), "knots that differ")

    @classmethod
    def fit(
        cls,
        encoder: Encoder,
        network: Network,
        draws: np.ndarray,
        marginals: Marginals,
        likelihood: WarpedLogistic,
        novelty: Novelty,
        random: np.random.Generator,
    ) -> Trend | None:
        """Find the steady trends among the numbers whose ranges ``novelty`` knows, if any."""
        ranked = np.argsort(-novelty.gains, kind="stable")[:_MOST_FIELDS]
        chosen = ranked[(novelty.gains[ranked] > 0) & (novelty.ends[1, ranked] < LARGEST)]
        if not len(chosen):
            return None
        fields, ends = np.tile(novelty.fields[chosen], 2), novelty.ends[:, chosen]
        values = ends.reshape(-1, 1) + (ends - ends[::-1]).reshape(-1, 1) * _PLACES
        rows = np.tile(marginals.sample(_N_ROWS, random), (*values.shape, 1, 1))
        rows[np.arange(len(fields)), :, :, fields] = values[..., None]
        some = torch.from_numpy(draws[:: -(-len(draws) // _N_DRAWS)])
        inputs = some.new_tensor(encoder.transform(rows.reshape(-1, rows.shape[-1])))
        outputs = network.outputs(some, inputs)[:, 0].mean(0).view(rows.shape[:3])
        shape = some[:, network.n_parameters :].mean(0)
        rises = _shortfalls(likelihood, shape, outputs.double().numpy()).ravel()
        knots = np.array([values[:, 2:-1].ravel(), values[:, 3:].ravel()])
        kept = (rises != 0) & (knots[0] != knots[1])
        multiples = random.normal(1, _DOUBT, (len(draws), len(fields))).repeat(2, axis=1)
        weights = (rises * (multiples - multiples.mean(axis=0) + 1)).astype(np.float32)
        return cls(fields.repeat(2)[kept], knots[:, kept], weights[:, kept])

    def inputs(self, matrix: np.ndarray) -> np.ndarray | None:
        """Give the `ramps`, or None if all are zero."""
        ramps = self.ramps(matrix)
        return ramps if ramps.any() else None

    def ramps(self, matrix: np.ndarray) -> np.ndarray:
        """Give the ramps (rows, ramps). A gap gives zero."""
        start, stop = self.knots
        with np.errstate(over="ignore"):
            return np.fmax((matrix.take(self.fields, 1) - start) / (stop - start), 0).clip(max=1)


def _shortfalls(likelihood: WarpedLogistic, shape: torch.Tensor, outputs: np.ndarray) -> np.ndarray:
    """Give what the output (ends, places, rows) lacks, on each stretch outside, of a straight line.

    The line is straight in the label, whatever the warp that has this ``shape``.
    """
    warp, shares = likelihood.warp, likelihood.logarithms(shape)[2:].double().softmax(0).numpy()
    margin = _REACH * np.ptp(warp.knots)
    labels = np.r_[warp.knots[0] - margin, warp.knots, warp.knots[-1] + margin]
    levels = warp.basis(labels) @ shares / GAIN
    inside = np.interp(outputs[:, :3], levels, labels)
    slopes = np.diff(inside.mean(-1)) / np.diff(_PLACES[:3])
    # The gentler of the two slopes inside, or none if they are opposed.
    steady = np.median(np.c_[slopes, np.zeros(len(slopes))], axis=1, keepdims=True)
    line = inside[:, 2:] + (steady * _PLACES[2:])[..., None]
    wanted = np.diff(np.interp(line, labels, levels).mean(-1))
    shortfalls = wanted - np.diff(outputs[:, 2:].mean(-1))
    return np.median([shortfalls, wanted, 0 * wanted], axis=0)  # Only ever add, up to the whole.
