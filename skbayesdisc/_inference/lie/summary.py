"""Where the inputs have lain so far: a mixture of Gaussians that holds no row and no label."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Generator, Tensor
from torch.nn import functional

from skbayesdisc._model.dataset import Dataset

_MOST_CLUSTERS = 32  # A few for each class of a usual table; many more gained little.
_LEAST_ROWS = 8  # A smaller cluster joins its neighbour, so that no centre gives a row away.
_MOST_DIRECTIONS = 64  # Enough to keep a column's ramps in step with it, and pixels in strokes.
_ROWS_A_DIRECTION = 4  # With as many directions as rows, the scatter would span the rows exactly.
_MOST_ROWS = 4096  # A sample of this size places the clusters as well as all the rows would.
_LLOYD_STEPS = 4  # The clusters only have to cover the rows.


class Summary(NamedTuple):
    """Clusters that share one covariance.

    The rows' scatter about their centres is ``directions' directions`` off the diagonal, and
    ``squares`` on it.
    """

    centres: Tensor  # (clusters, inputs)
    counts: Tensor  # (clusters,): distinct rows, which place the centres.
    weights: Tensor  # (clusters,): those rows' total weight.
    directions: Tensor  # (rank, inputs)
    squares: Tensor  # (inputs,)

    @classmethod
    def of(cls, data: Dataset, generator: Generator, earlier: Summary | None = None) -> Summary:
        """Summarise the rows, together with those behind an ``earlier`` summary."""
        summary = _clustered(data, generator)
        if earlier is not None:
            joined = map(torch.cat, zip(summary[:-1], earlier[:-1], strict=True))
            summary = cls._make([*joined, summary.squares + earlier.squares])
        summary = _merged(summary)
        rank = min(summary.n_rows // _ROWS_A_DIRECTION, _MOST_DIRECTIONS)
        return summary._replace(directions=_leading(summary.directions, rank, generator))

    @property
    def n_rows(self) -> int:
        """The number of rows, each chunk's repeats counted once."""
        return round(float(self.counts.sum()))

    @property
    def weight(self) -> float:
        """The rows' total weight."""
        return float(self.weights.sum())

    def sample(self, n_rows: int, generator: Generator) -> Tensor:
        """Draw inputs (rows, inputs), from each cluster as many as its weight calls for."""
        like, (rank, n_inputs) = self.centres, self.directions.shape
        start = like.new_empty(()).uniform_(generator=generator)
        places = (torch.randperm(n_rows, generator=generator, device=like.device) + start) / n_rows
        clusters = torch.searchsorted(self.weights.cumsum(0)[:-1] / self.weights.sum(), places)
        rest = (self.squares - self.directions.square().sum(0)).clamp(min=0).sqrt()
        noise = like.new_empty(n_rows, n_inputs).normal_(generator=generator).mul_(rest)
        noise.addmm_(like.new_empty(n_rows, rank).normal_(generator=generator), self.directions)
        return noise.div_(self.counts.sum().sqrt()).add_(self.centres[clusters])

    def variances(self) -> Tensor:
        """Give each input's variance."""
        shares = self.weights / self.weights.sum()
        between = shares @ (self.centres - shares @ self.centres).square()
        return between + self.squares / self.counts.sum()

    def padded(self) -> Summary:
        """Fill up with empty clusters and directions, to a size that the rows do not affect."""
        lengths = *[_MOST_CLUSTERS] * 3, min(_MOST_DIRECTIONS, len(self.squares)), len(self.squares)
        pairs = zip(self, lengths, strict=True)
        return Summary(*(torch.cat([a, a.new_zeros(n - len(a), *a.shape[1:])]) for a, n in pairs))

    def stripped(self) -> Summary:
        """Undo `padded`."""
        clusters = (part[self.counts > 0] for part in self[:3])
        return Summary._make([*clusters, self.directions[self.directions.any(1)], self.squares])

    def widened(self, n_inputs: int) -> Summary:
        """Append inputs that were zero in all the rows."""
        padding = (0, n_inputs - len(self.squares))
        names = "centres", "directions", "squares"
        return self._replace(**{n: functional.pad(getattr(self, n), padding) for n in names})


def _clustered(data: Dataset, generator: Generator) -> Summary:
    """Run k-means on a sample of the rows, whose residuals become the directions."""
    order = torch.randperm(data.n_rows, generator=generator, device=generator.device)[:_MOST_ROWS]
    inputs, weights = data.inputs[order], data.weights[0, order]
    centres = inputs[: min(max(len(inputs) // _LEAST_ROWS, 1), _MOST_CLUSTERS)]
    for _ in range(_LLOYD_STEPS):
        nearest = torch.cdist(inputs, centres).argmin(1).unique(return_inverse=True)[1]
        membership = functional.one_hot(nearest).T.to(inputs)
        centres = membership @ inputs / membership.sum(1, keepdim=True)
    rows_each = data.n_rows / len(inputs)
    residuals = (inputs - centres[nearest]) * rows_each**0.5
    totals = membership @ weights * (data.weights.sum() / weights.sum())
    return Summary(
        centres, membership.sum(1) * rows_each, totals, residuals, residuals.square().sum(0)
    )


def _merged(summary: Summary) -> Summary:
    """Merge clusters by Ward's rule, the small ones first, until all are large and few enough."""
    centres, counts, weights, directions, squares = (part.clone() for part in summary)
    gaps = [directions[:0]]
    while len(counts) > 1 and (len(counts) > _MOST_CLUSTERS or counts.min() < _LEAST_ROWS):
        reduced = counts[:, None] * counts / (counts[:, None] + counts)
        costs = (reduced * torch.cdist(centres, centres).square()).fill_diagonal_(torch.inf)
        if counts.min() < _LEAST_ROWS:
            costs[counts >= _LEAST_ROWS] = torch.inf
        i, j = divmod(int(costs.argmin()), len(counts))
        gaps.append(reduced[i, j].sqrt() * (centres[i] - centres[j])[None])
        counts[j] += counts[i]
        weights[j] += weights[i]
        centres[j].lerp_(centres[i], counts[i] / counts[j])
        others = torch.arange(len(counts), device=counts.device) != i
        centres, counts, weights = centres[others], counts[others], weights[others]
    added = torch.cat(gaps)
    return Summary(
        centres, counts, weights, torch.cat([directions, added]), squares + added.square().sum(0)
    )


def _leading(rows: Tensor, rank: int, generator: Generator) -> Tensor:
    """Give ``rank`` rows whose scatter is nearly the leading part of these rows', never more."""
    rank = min(rank, *rows.shape)
    basis = rows.new_empty(len(rows), rank).normal_(generator=generator)
    for _ in range(2):  # Subspace iteration.
        basis = torch.linalg.qr(rows @ torch.linalg.qr(rows.T @ basis).Q).Q
    return basis.T @ rows
