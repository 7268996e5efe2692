"""From a component's fields to its networks' outputs: `Component.predictives`, restated."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.special import expit

from skbayesdisc._model.activations import n_sines
from skbayesdisc._posterior import Component

ACTIVATIONS: dict[str, Callable[[Any], Any]] = {
    "identity": lambda x: x,
    "logistic": expit,
    "tanh": np.tanh,
    "relu": lambda x: x.clip(min=0),
    "silu": lambda x: x * expit(x),
    "mixed": lambda x: x * expit(x),  # But for its sines.
}


def inputs(component: Component, matrix: Any) -> Any:
    """Encode the fields (rows, fields). A gap that Python would refuse makes the outputs NaN."""
    parts: list[Any] = []
    for block in component.encoder.blocks:
        parts.append(block.transform(matrix, np.concatenate(parts or [matrix[:, :0]], 1)))
    encoded = np.concatenate(parts, 1)
    return encoded if component.schema.direct else np.where(np.isnan(encoded), 0, encoded)


def outputs(component: Component, matrix: Any, encoded: Any, dtype: type) -> Any:
    """Give all draws' outputs (draws, outputs, rows), given the fields and the `inputs`.

    The first layers of all draws are one product, with the novelty's weights and the biases in it.
    Sines and other units are kept in separate arrays, since joining them would cost a copy.
    """
    network, draws = component.model.network, torch.tensor(component.draws, device="cpu")
    layers = [(w.numpy().astype(dtype), b.numpy().astype(dtype)) for w, b in network.layers(draws)]
    (weight, bias), *later = layers
    sources, weights = [encoded, np.full_like(matrix[:, :1], 1)], [weight, bias[..., None]]
    if component.novelty is not None:
        sources.append(component.novelty.surprises(matrix))
        weights.append(component.novelty.weights.astype(dtype))
    rows, weight = np.concatenate(sources, 1).astype(dtype).T, np.concatenate(weights, -1)
    values = [
        (weight[:, run].reshape(-1, weight.shape[-1]) @ rows).reshape(*bias[:, run].shape, -1)
        for run, _ in _runs(network.activation, bias.shape[1], hidden=bool(later))
    ]
    for depth, (weight, bias) in enumerate(later, 1):
        runs = _runs(network.activation, weight.shape[2], hidden=True)
        post = [(run, function(each)) for (run, function), each in zip(runs, values, strict=True)]
        values = [
            sum((weight[:, own, run] @ each for run, each in post), bias[:, own, None])
            for own, _ in _runs(network.activation, weight.shape[1], hidden=depth < len(later))
        ]
    [result] = values
    if component.trend is not None and len(component.trend.fields):
        by_output = component.trend.weights[:, None] * np.eye(network.sizes[-1], 1)
        result = result + by_output @ component.trend.ramps(matrix).T
    return result


def _runs(activation: str, n_units: int, *, hidden: bool) -> list[tuple[slice, Any]]:
    """Split a layer into runs of units that share a function."""
    n = n_sines(activation, n_units) if hidden else 0
    return [(slice(n), np.sin)] * (n > 0) + [(slice(n, None), ACTIVATIONS[activation])]
