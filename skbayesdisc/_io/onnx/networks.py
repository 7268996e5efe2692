"""From a component's fields to its networks' outputs: `Component.predictives`, restated."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from skbayesdisc._io.onnx.graph import branch
from skbayesdisc._io.onnx.symbols import Symbol
from skbayesdisc._model.activations import n_sines
from skbayesdisc._posterior import Component


def _silu(x: Any) -> Any:
    # onnxruntime fuses the first form, into a kernel that it has for float32 alone.
    return x * expit(x) if x.dtype == np.float32 else x / (1 + np.exp(-x))


def _hard_swish(x: Any) -> Any:
    if x.dtype == np.float32:  # The operator, too, is for float32 alone.
        return x * Symbol(x.like, "HardSigmoid", x, alpha=1 / 6, beta=0.5)
    return x * (x / 6 + 0.5).clip(0, 1)


ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda x: x,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda x: Symbol(x.like, "Relu", x),
    "silu": _silu,
    "mixed": _silu,  # But for its sines.
    "hard_mixed": _hard_swish,  # Likewise.
}


def inputs(component: Component, matrix: Any) -> Any:
    """Encode the fields (rows, fields). A gap that Python would refuse makes the outputs NaN."""
    parts: list[Any] = []
    for block in component.encoder.blocks:
        parts.append(block.transform(matrix, np.concatenate(parts or [matrix[:, :0]], 1)))
    encoded = np.concatenate(parts, 1)
    return encoded if component.schema.direct else np.where(np.isnan(encoded), 0, encoded)


def outputs(component: Component, matrix: Any, encoded: Any, dtype: Any) -> Any:
    """Give all draws' outputs (draws, outputs, rows), given the fields and the `inputs`."""
    network, draws = component.model.network, torch.tensor(component.draws, device="cpu")
    (weight, bias), *later = (
        (w.numpy().astype(dtype), b.numpy().astype(dtype)) for w, b in network.layers(draws)
    )
    # With a row of ones, the first layers of all draws are one product.
    rows = np.concatenate([encoded, np.full_like(matrix[:, :1], 1)], 1).astype(dtype).T
    usual = np.concatenate([weight, bias[..., None]], -1), rows
    forward = partial(_forward, network.activation, later, usual)
    if component.novelty is None:
        result = forward()
    else:
        surprises = component.novelty.surprises(matrix).astype(dtype).T
        novel = component.novelty.weights.astype(dtype), surprises
        result = branch(surprises.sum(0).sum(0) > 0, partial(forward, novel), forward)
    if component.trend is not None and len(component.trend.fields):
        by_output = component.trend.weights[:, None] * np.eye(network.sizes[-1], 1)
        result = result + _product(by_output, component.trend.ramps(matrix).T)
    return result


def _forward(activation: str, later: list[Any], *first: tuple[np.ndarray, Any]) -> Any:
    """Go through the layers. The first is a sum of weights (draws, units, n) times (n, rows).

    Sines and other units are kept in separate arrays, since joining them would cost a copy.
    """
    values = [
        reduce(add, [_product(weight[:, run], rows) for weight, rows in first])
        for run, _ in _runs(activation, first[0][0].shape[1], hidden=bool(later))
    ]
    for depth, (weight, bias) in enumerate(later, 1):
        runs = _runs(activation, weight.shape[2], hidden=True)
        post = [(run, function(each)) for (run, function), each in zip(runs, values, strict=True)]
        values = [
            sum((weight[:, own, run] @ each for run, each in post), bias[:, own, None])
            for own, _ in _runs(activation, weight.shape[1], hidden=depth < len(later))
        ]
    return values[0]


def _product(weights: np.ndarray, rows: Any) -> Any:
    """Multiply (draws, units, n) by (n, rows) in one product, to give (draws, units, rows)."""
    stacked = weights.reshape(-1, weights.shape[-1])
    # Older runtimes fuse a MatMul with the transposition before it, and then lack it for float64.
    product = Symbol(stacked @ rows.like, "Gemm", stacked, rows)
    return product.reshape(*weights.shape[:2], -1)


def _runs(activation: str, n_units: int, *, hidden: bool) -> list[tuple[slice, Any]]:
    """Split a layer into runs of units that share a function."""
    n = n_sines(activation, n_units) if hidden else 0
    return [(slice(n), np.sin)] * (n > 0) + [(slice(n, None), ACTIVATIONS[activation])]
