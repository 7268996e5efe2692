"""The report's method from start to end: a first view, epochs, and the networks that predict."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm.auto import tqdm

from skbayesdisc._inference.protocol import (
    Checkpoint,
    Inference,
    Problem,
    Result,
    by_member,
    members_in_cache,
    stacked,
)
from skbayesdisc._inference.report import appendix, posterior, quadrature, start
from skbayesdisc._inference.report.conditionals import ForceTable
from skbayesdisc._inference.report.rounding import round_to_code
from skbayesdisc._inference.report.training import EpochState, Training
from skbayesdisc._inference.report.view import View
from skbayesdisc._inference.start import evidence
from skbayesdisc._model.codebook import Codebook
from skbayesdisc._model.prior import Prior

APPROXIMATIONS = {
    "weak_gradient": posterior.approximate_nlpo,
    "mean_map": appendix.mean_map,
    "power_iteration": appendix.power_iteration,
}
# Each block of exploration turns the basis by one direction, and costs a fixed overhead.
_BLOCKS_PER_EPOCH, _LARGEST_BLOCK = 4, 4096
_VECTORS_IN_A_SKETCH = 300  # 96 probes, their whitened copy and their rows' gradients.
_PATIENCE = 2  # Epochs without a gain of tol.


@dataclass(frozen=True)
class Report(Inference):
    """Duersch and Catanach's Gaussian of low-rank precision over the code values.

    ``n_rounds`` of descent, with the scales updated between them, come before the epochs; with
    none, they begin at random parameters, as the report's do. With ``balance``, the first and last
    layers begin with equal gains. A ``batch_size`` of None is a quarter of the rows.

    A checkpoint is a `EpochState`. The diagnostics are the ``coded`` network, its ``n_bisections``
    and ``description_length`` in bits, ``log_evidence``, the epochs' ``losses`` a row, whether they
    ``converged``, and each input's ``squared_scales``.
    """

    prior: Prior
    approximation: str = "weak_gradient"
    integration: str = "sigma_points"
    rank: int = 24
    n_history: int = 4
    n_rounds: int = 6
    balance: bool = True
    n_epochs: int = 8
    batch_size: int | None = None
    tol: float = 1e-3
    verbose: bool = False

    def run(
        self, problem: Problem, checkpoints: Sequence[Checkpoint], generator: torch.Generator
    ) -> list[Result]:
        run = self.training(problem, generator)
        state, objectives, converged = self._iterate(run, self.begin(run, checkpoints))
        loss = run.loss(state.log_scales)
        stiffness = posterior.coordinate_curvature(state.view, state.core)
        code = round_to_code(loss, run.table.codebook, state.view.mean, stiffness, generator)
        draws = self._integrate(run, state, code) * loss.scale.unsqueeze(1)

        n_weights = problem.model.network.n_parameters
        lengths = Codebook.exact(self.prior.n_bisections).lengths
        diagnostics = {
            "description_length": lengths[code[:, :n_weights].cpu()].sum(-1) / math.log(2),
            "log_evidence": run.log_evidence(state),
            "n_bisections": torch.full((len(code),), self.prior.n_bisections, device="cpu"),
            "losses": objectives / run.data.weights.sum(),
            "converged": torch.full((len(code),), converged, device="cpu"),
            "squared_scales": run.scales.importances(state.log_scales.unsqueeze(1)),
        }
        fields = state._asdict()
        checkpoint = fields.pop("view")._asdict() | fields
        results = []
        for i, (saved, found) in enumerate(
            zip(by_member(checkpoint), by_member(diagnostics), strict=True)
        ):
            coded = run.scales.coded(run.table.codebook.values, code[i], state.log_scales[i])
            networks = coded if self.integration == "code" else draws[i].cpu().numpy()
            results.append(Result(networks, saved, found | {"coded": coded}))
        return results

    def floats_needed(self, problem: Problem, n_members: int) -> int:
        n_points = 2 * sum(self._subspace(problem)) + 1
        vectors = n_members * max(8 * n_points, _VECTORS_IN_A_SKETCH)
        activations = problem.activation_floats(n_members * n_points)
        return vectors * problem.model.n_parameters + activations

    def block_size(self, problem: Problem) -> int:
        n_points = 2 * sum(self._subspace(problem)) + 1
        floats = max(8 * n_points, _VECTORS_IN_A_SKETCH) * problem.model.n_parameters
        floats += 512 * n_points * sum(problem.model.network.sizes[1:])
        return members_in_cache(floats)

    def training(self, problem: Problem, generator: torch.Generator) -> Training:
        """Settle what depends on the problem's shape."""
        model, data, layout = problem
        return Training(
            model,
            data,
            ForceTable.bisected(self.prior.n_bisections, data.inputs),
            self.prior.scales(model, layout, data.inputs),
            APPROXIMATIONS[self.approximation],
            *self._subspace(problem),
            self.batch_size or min(-(-data.n_rows // _BLOCKS_PER_EPOCH), _LARGEST_BLOCK),
            generator,
        )

    def begin(self, run: Training, checkpoints: Sequence[Checkpoint]) -> EpochState:
        """Go on from checkpoints; if the problem has changed since, start from their means."""
        learn, like = self.prior.learn_scales, run.data.inputs
        if "mean" in checkpoints[0]:
            mean = stacked(checkpoints, "mean", like)
            log_scales = stacked(checkpoints, "log_scales", like) * learn
            if "basis" in checkpoints[0]:
                state = _restore(checkpoints, like)
                objective = run.objective(run.loss(log_scales), mean.unsqueeze(1)).squeeze(1)
                sizes = state.view.rank - run.n_history, state.history.shape[1]
                same = torch.allclose(objective, state.objective, rtol=1e-4)
                if same and sizes == (run.rank, run.n_history):
                    return state
        else:
            mean, log_scales = start.random_point(run, len(checkpoints))
            if learn and self.balance:
                log_scales = log_scales + evidence.balanced(run.scales)
        return start.start(run, mean, log_scales, self.n_rounds, learn_scales=learn)

    def _subspace(self, problem: Problem) -> tuple[int, int]:
        """Give the rank and the number of recent states, which must fit in parameter space."""
        room = problem.model.n_parameters - 1
        n_history = min(self.n_history, room // 2)
        return min(self.rank, room - n_history), n_history

    def _iterate(self, run: Training, state: EpochState) -> tuple[EpochState, Tensor, bool]:
        """Run epochs until no member gains ``tol``; give the objectives (members, epochs)."""
        least_gain = self.tol * float(run.data.weights.sum())
        curve = state.objective.unsqueeze(1)
        epochs = tqdm(range(self.n_epochs), "Posterior", unit="epoch", disable=not self.verbose)
        for epoch in epochs:
            state = run.step(state)
            curve = torch.cat([curve, state.objective.unsqueeze(1)], dim=1)
            # Exploration may climb at first, so the starting value is no mark to beat.
            if self.tol and epoch >= _PATIENCE and _gain(curve[:, 1:], _PATIENCE) < least_gain:
                return state, curve[:, 1:], True
        return state, curve[:, 1:], not self.tol or _gain(curve, 1) <= least_gain

    def _integrate(self, run: Training, state: EpochState, code: Tensor) -> Tensor:
        """Give the code values (members, draws, P) of the networks that predict."""
        if self.integration == "sigma_points":
            return quadrature.sigma_points(state.view.truncate(run.rank))
        if self.integration == "mean":
            return state.view.mean.unsqueeze(1)
        return run.table.codebook.values[code].unsqueeze(1)


def _gain(curve: Tensor, n_last: int) -> float:
    """Give the most by which any member's last values beat all its earlier ones."""
    return float((curve[:, :-n_last].amin(1) - curve[:, -n_last:].amin(1)).max())


def _restore(checkpoints: Sequence[Checkpoint], like: Tensor) -> EpochState:
    view = View(*(stacked(checkpoints, name, like) for name in View._fields))
    core, history, log_scales, objective = (
        stacked(checkpoints, name, like) for name in ("core", "history", "log_scales", "objective")
    )
    epoch = stacked(checkpoints, "epoch", torch.empty(0, dtype=torch.int64, device="cpu"))
    return EpochState(view, core, history, log_scales, objective, epoch)
