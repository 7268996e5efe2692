"""Hidden-unit functions with their derivatives. Units lie along axis -2."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Activation(NamedTuple):
    """``forward(pre)`` gives ``post``; ``backward(delta, pre, post)`` may overwrite ``delta``."""

    forward: Callable[[Tensor], Tensor]
    backward: Callable[[Tensor, Tensor, Tensor], Tensor]


_aten = torch.ops.aten  # The fused derivative kernels that autograd itself calls.


_SILU = Activation(functional.silu, lambda delta, pre, post: _aten.silu_backward(delta, pre))
# x clip(x / 6 + 1 / 2, 0, 1): nearly SiLU, at a quarter of its cost.
_HARD_SWISH = Activation(
    functional.hardswish, lambda delta, pre, post: _aten.hardswish_backward.default(delta, pre)
)


def n_sines(activation: str, n_units: int) -> int:
    """Count the leading units of a hidden layer that are sines."""
    return n_units // 4 if activation in ("mixed", "hard_mixed") else 0


def _with_sines(others: Activation) -> Activation:
    def forward(pre: Tensor) -> Tensor:
        post, n = others.forward(pre), n_sines("mixed", pre.shape[-2])
        torch.sin(pre.narrow(-2, 0, n), out=post.narrow(-2, 0, n))
        return post

    def backward(delta: Tensor, pre: Tensor, post: Tensor) -> Tensor:
        result, n = others.backward(delta, pre, post), n_sines("mixed", pre.shape[-2])
        torch.cos(pre.narrow(-2, 0, n), out=result.narrow(-2, 0, n)).mul_(delta.narrow(-2, 0, n))
        return result

    return Activation(forward, backward)


ACTIVATIONS = {
    "identity": Activation(lambda pre: pre, lambda delta, pre, post: delta),
    "logistic": Activation(
        torch.sigmoid, lambda delta, pre, post: _aten.sigmoid_backward(delta, post)
    ),
    "tanh": Activation(torch.tanh, lambda delta, pre, post: _aten.tanh_backward(delta, post)),
    "relu": Activation(
        torch.relu_, lambda delta, pre, post: _aten.threshold_backward(delta, post, 0)
    ),
    "silu": _SILU,
    "mixed": _with_sines(_SILU),
    "hard_mixed": _with_sines(_HARD_SWISH),
}
