"""How torch runs our code: apart from the caller's settings, and replayed on a GPU."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

_EAGER_CALLS = 3  # CUDA's libraries allocate on first use, which a graph cannot record.


@contextmanager
def isolated(device: torch.device) -> Iterator[None]:
    """Switch off autograd and autocast, whatever the caller has switched on."""
    with torch.inference_mode(), torch.autocast(device.type, enabled=False):
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Compute on one thread; float32 sums on several give other bits, which chains amplify."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def replayed(step: Callable[[], None], generator: torch.Generator) -> Callable[[], None]:
    """Return a function that acts as ``step`` and, on CUDA, replays it as one graph.

    ``step`` keeps all that changes between calls in tensors, which it updates in place. It draws
    from ``generator`` alone and never reads a value back from the device.
    """
    if generator.device.type != "cuda":
        return step
    graph = torch.cuda.CUDAGraph()
    graph.register_generator_state(generator)
    n_calls = 0

    def replay() -> None:
        nonlocal n_calls
        n_calls += 1
        with torch.cuda.device(generator.device):
            if n_calls <= _EAGER_CALLS:
                step()
                return
            if n_calls == _EAGER_CALLS + 1:
                with torch.cuda.graph(graph, stream=torch.cuda.Stream()):
                    step()  # Recorded, not run.
            graph.replay()

    return replay
