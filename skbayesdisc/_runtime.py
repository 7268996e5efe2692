"""How torch runs our code: apart from the caller's settings, which are left as they were."""

import ctypes
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

_forked = False


def _note_fork() -> None:
    global _forked
    _forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def check_device(name: str) -> None:
    """Raise a ValueError unless training can run on the named device."""
    if name.startswith("mps"):
        raise ValueError(f"device={name!r} has no float64, which training needs; use 'cpu'.")
    try:
        torch.empty(1, device=torch.Generator(name).device)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"device={name!r} is not available to torch here; use 'cpu'.") from error


@contextmanager
def isolated(device: torch.device, *, one_thread: bool) -> Iterator[None]:
    """Compute in full float32, without autograd or autocast, whatever the caller has chosen.

    Float32 sums on several threads give other bits, which chains amplify.
    """
    with (
        torch.inference_mode(),
        torch.autocast(device.type, enabled=False),
        _FULL_PRECISION,
        threads(one=one_thread),
        _denormals_flushed(),
    ):
        yield


@contextmanager
def threads(*, one: bool) -> Iterator[None]:
    """Keep this thread's torch calls to one thread, if ``one`` or if the process is a fork.

    A forked child has OpenMP's pool of threads without the threads, and would wait for them for
    ever. The limits set here hold for the calling thread alone, unlike ``torch.set_num_threads``.
    """
    with ExitStack() as stack:
        # The count comes first, so that torch sets up a new thread now, and not over our limit.
        several = torch.get_num_threads() > 1
        if several and (one or _forked):
            stack.enter_context(_openmp().limit(limits=1))
        if (not several or one or _forked) and (limit_mkl := _mkl_limit()):
            stack.callback(limit_mkl, limit_mkl(1))
        yield


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


@cache
def _mkl_limit() -> Callable[[int], int] | None:
    """Find the thread's own limit in the MKL inside torch, which threadpoolctl cannot see."""
    return getattr(ctypes.CDLL(torch._C.__file__), "MKL_Set_Num_Threads_Local", None)


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Take tiny numbers as zero on this thread: Intel's processors are very slow with them."""
    if torch.get_num_threads() > 1:  # Threads inherit the mode, so the pool must start before.
        torch.ones(2**17, device="cpu")
    before = float(np.float32(1e-30) * np.float32(1e-10)) == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)


class _FullPrecision:
    """Float32 products in float32. The setting is global, so the last to leave restores it."""

    def __init__(self) -> None:
        self._lock, self._depth, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._depth += 1
            if self._depth > 1:
                return
            if not hasattr(torch.backends, "fp32_precision"):  # Before torch 2.9.
                before = torch.get_float32_matmul_precision()
                self._undo.callback(torch.set_float32_matmul_precision, before)
                torch.set_float32_matmul_precision("highest")
                return
            for matmul in torch.backends.mkldnn.matmul, torch.backends.cuda.matmul:  # type: ignore[attr-defined]
                if matmul.fp32_precision not in ("none", "ieee"):
                    self._undo.callback(setattr, matmul, "fp32_precision", matmul.fp32_precision)
                    matmul.fp32_precision = "ieee"

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._depth -= 1
            if not self._depth:
                self._undo.close()


_FULL_PRECISION = _FullPrecision()
