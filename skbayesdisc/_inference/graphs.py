"""Steps that a GPU replays as one CUDA graph, without waiting for the host."""

import threading
from collections.abc import Callable
from functools import cache

import torch

_EAGER_CALLS = 3  # CUDA's libraries allocate on first use, which a graph cannot record.
_CAPTURE = threading.Lock()  # A process may record only one graph at a time.


def replayed(step: Callable[[], None], generator: torch.Generator) -> Callable[[], None]:
    """Return a function that acts as ``step`` and, on CUDA, replays it as one graph.

    ``step`` keeps all that changes between calls in tensors, which it updates in place. It draws
    from ``generator`` alone and never reads a value back from the device.
    """
    if generator.device.type != "cuda":
        return step
    n_calls = 0
    with torch.cuda.device(generator.device):
        graph, side = torch.cuda.CUDAGraph(), _side_stream(torch.cuda.current_device())
        if torch.__version__ < "2.14":  # Later versions find the generator while they record.
            graph.register_generator_state(generator)

    def warm_up() -> None:
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            step()
        torch.cuda.current_stream().wait_stream(side)

    def replay() -> None:
        nonlocal n_calls
        n_calls += 1
        with torch.cuda.device(generator.device):
            if n_calls <= _EAGER_CALLS:
                with _CAPTURE:  # Work on the side stream would join another thread's recording.
                    return warm_up()
            if n_calls == _EAGER_CALLS + 1:
                recording = torch.cuda.graph(graph, stream=side, capture_error_mode="thread_local")
                with _CAPTURE, recording:
                    step()  # Recorded, not run.
            return graph.replay()

    return replay


@cache
def _side_stream(device_index: int) -> torch.cuda.Stream:
    """Give one stream for all warm-ups and recordings: cuBLAS keeps a workspace for each."""
    return torch.cuda.Stream(device_index)
