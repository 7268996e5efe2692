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


def n_sines(activation: str, n_units: int) -> int:
    """Count the leading units of a hidden layer that are sines; in "mixed" the rest are SiLU."""
    return n_units // 4 if activation == "mixed" else 0


def _sines(values: Tensor) -> Tensor:
    return values.narrow(-2, 0, n_sines("mixed", values.shape[-2]))


def _mixed(pre: Tensor) -> Tensor:
    post = functional.silu(pre)
    torch.sin(_sines(pre), out=_sines(post))
    return post


def _mixed_backward(delta: Tensor, pre: Tensor, post: Tensor) -> Tensor:
    result = _aten.silu_backward(delta, pre)
    torch.mul(_sines(delta), _sines(pre).cos(), out=_sines(result))
    return result


ACTIVATIONS = {
    "identity": Activation(lambda pre: pre, lambda delta, pre, post: delta),
    "logistic": Activation(
        torch.sigmoid, lambda delta, pre, post: _aten.sigmoid_backward(delta, post)
    ),
    "tanh": Activation(torch.tanh, lambda delta, pre, post: _aten.tanh_backward(delta, post)),
    "relu": Activation(
        torch.relu_, lambda delta, pre, post: _aten.threshold_backward(delta, post, 0)
    ),
    "silu": Activation(functional.silu, lambda delta, pre, post: _aten.silu_backward(delta, pre)),
    "mixed": Activation(_mixed, _mixed_backward),
}
