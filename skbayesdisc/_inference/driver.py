"""Running an inference method: on its device, from a seed, apart from the caller's settings."""

from collections.abc import Sequence

import numpy as np
import torch

from skbayesdisc._inference.protocol import Checkpoint, DivergedError, Inference, Problem, Result
from skbayesdisc._model.dataset import Dataset
from skbayesdisc._runtime import isolated

_THREADED_WORK = 5e6  # Below this many rows times parameters, a second thread gains nothing.


def infer(
    inference: Inference,
    problem: Problem,
    checkpoints: Sequence[Checkpoint],
    *,
    seed: int,
    device: str = "cpu",
    threads: bool = True,
) -> list[Result]:
    """Run one member from each checkpoint; on one thread, unless ``threads`` and they would pay."""
    place = torch.device(device)
    large = problem.data.n_rows * problem.model.n_parameters >= _THREADED_WORK
    with isolated(place, one_thread=not (threads and large)):
        problem = problem._replace(data=Dataset(*(part.to(place) for part in problem.data)))
        _reserve(inference.floats_needed(problem, len(checkpoints)), problem, place)
        try:
            results = inference.run(problem, checkpoints, torch.Generator(place).manual_seed(seed))
        except torch.linalg.LinAlgError as error:  # What a factorisation makes of NaN.
            raise DivergedError("Training diverged.") from error
    if not all(np.isfinite(result.draws).all() for result in results):
        raise DivergedError("Training diverged.")
    return results


def _reserve(n_floats: int, problem: Problem, device: torch.device) -> None:
    """Ask for, without touching, the memory that training will need."""
    try:
        torch.empty(min(n_floats, 2**60), dtype=torch.float32, device=device)
    except RuntimeError as error:
        raise MemoryError(
            f"Training networks of {problem.model.n_parameters:,} parameters needs about "
            f"{4 * n_floats / 1e9:,.1f} GB, more than {str(device)!r} has."
        ) from error
