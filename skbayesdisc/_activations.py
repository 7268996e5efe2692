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


def _mixed(pre: Tensor) -> Tensor:
    n_sines = pre.shape[-2] // 4
    post = functional.silu(pre)
    torch.sin(pre[..., :n_sines, :], out=post[..., :n_sines, :])
    return post


def _mixed_backward(delta: Tensor, pre: Tensor, post: Tensor) -> Tensor:
    n_sines = pre.shape[-2] // 4
    result = _aten.silu_backward(delta, pre)
    torch.mul(delta[..., :n_sines, :], pre[..., :n_sines, :].cos(), out=result[..., :n_sines, :])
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
