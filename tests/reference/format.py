"""Predictions from a model file, by NumPy and the pages under doc/format/ alone."""

import io
import json
import zipfile
from itertools import pairwise

import numpy as np

from tests.reference import format_tables


def read(path):
    """Give the file's components, each with its weight in the mixture."""
    with zipfile.ZipFile(path) as archive:

        def hook(value):
            return np.load(io.BytesIO(archive.read(value["array"]))) if "array" in value else value

        estimator = json.loads(archive.read("model.json"), object_hook=hook)["estimator"]
    posteriors = [member["posterior"] for member in estimator.get("members", [estimator])]
    return [
        (weight / len(posteriors), component)
        for posterior in posteriors
        for weight, component in zip(posterior["weights"], posterior["components"], strict=True)
    ]


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


def mixed(x):
    return np.r_[np.sin(x[: len(x) // 4]), (x * sigmoid(x))[len(x) // 4 :]]


def hard_mixed(x):
    return np.r_[np.sin(x[: len(x) // 4]), (x * (x / 6 + 0.5).clip(0, 1))[len(x) // 4 :]]


ACTIVATIONS = {
    "mixed": mixed,
    "hard_mixed": hard_mixed,
    "relu": lambda x: x.clip(min=0),
    "tanh": np.tanh,
}


def novelty_inputs(record, fields):
    x, (low, high) = fields[record["fields"]], record["ends"]
    excess = np.nan_to_num(np.maximum(low - x, x - high) / (high - low) - 1).clip(min=0)
    surprise = record["gains"] * np.tanh(excess)
    surprise[np.isnan(x) & record["new_gap"] | (x < 0) & record["new_level"]] = 1
    return np.array([run.max() for run in np.split(surprise, record["starts"][1:])])


def trend_inputs(record, fields):
    near, far = record["knots"]
    return np.nan_to_num((fields[record["fields"]] - near) / (far - near)).clip(0, 1)


def decoded(record):
    if isinstance(record, np.ndarray):
        return record
    sizes, values, parts = record["network"]["sizes"], record["values"][record["codes"]], []
    sources, units, biases = (record[f"{name}_scales"] for name in ("source", "unit", "bias"))
    for fan_in, fan_out in pairwise(sizes):
        weight, bias, values = np.split(values, [fan_out * fan_in, fan_out * (fan_in + 1)], axis=1)
        weight = weight.reshape(-1, fan_out, fan_in) * sources[:fan_in] * units[:, :fan_out, None]
        parts += [weight.reshape(len(bias), -1), bias * biases[:, :fan_out]]
        sources, units, biases = sources[fan_in:], units[:, fan_out:], biases[:, fan_out:]
    return np.hstack([*parts, record["likelihood_parameters"]])


def draws(component, row):
    """Yield each draw's outputs and likelihood's parameters."""
    fields = format_tables.fields(component["schema"], row)
    inputs = format_tables.inputs(component["encoder"], fields)
    network = component["model"]["network"]
    novelty, trend = component["novelty"], component["trend"]
    for d, rest in enumerate(decoded(component["parameters"]).astype(float)):
        values = inputs
        for layer, fan_out in enumerate(network["sizes"][1:]):
            values = ACTIVATIONS[network["activation"]](values) if layer else values
            matrix, bias, rest = np.split(rest, fan_out * np.array([len(values), len(values) + 1]))
            values = matrix.reshape(fan_out, -1) @ values + bias
            if novelty and not layer:
                values += novelty["weights"][d] @ novelty_inputs(novelty, fields)
        if trend:
            values[0] += trend["weights"][d] @ trend_inputs(trend, fields)
        yield values, rest


def all_draws(path, row):
    """Yield each draw's weight, likelihood, outputs and likelihood's parameters."""
    for weight, component in read(path):
        own = list(draws(component, row))
        for outputs, rest in own:
            yield weight / len(own), component["model"]["likelihood"], outputs, rest


def probabilities(path, row):
    total = 0
    for weight, component in read(path):
        odds = [np.exp(outputs - outputs.max()) for outputs, _ in draws(component, row)]
        mean = np.mean([np.maximum(each / each.sum(), 1e-15) for each in odds], axis=0)
        weighted = component["model"]["likelihood"]["class_weights"] * mean
        total += weight * np.maximum(weighted / weighted.sum(), 1e-15)
    return total


def cdf(path, row, y):
    """Give the probability that the label is at most y."""
    total = 0
    for weight, likelihood, (m, o), e in all_draws(path, row):
        warp, support = likelihood["warp"], likelihood["support"]
        if not support["bounds"][0] <= y < support["bounds"][1]:
            return float(y >= support["bounds"][1])
        v = np.floor(y) + 0.5 if support["whole"] else y
        for atom, lower, upper in zip(support["atoms"], *support["cells"], strict=True):
            if lower <= v <= upper:
                v = upper if y >= atom else lower
                break
        knots, shares = warp["knots"], np.exp(warp["logits"] + e[2:] @ warp["shapes"])
        ramps = ((v - knots[:-1]) / np.diff(knots)).clip(0, 1)
        ramps += warp["tails"][0] * min(v - knots[0], 0) + warp["tails"][1] * max(v - knots[-1], 0)
        h = shares @ ((ramps - warp["means"]) / warp["spreads"]) / shares.sum()
        log_s = np.clip(1.5 * e[0] - 1.6 + o * np.exp(e[1] / 5) / 48, -8, 8)
        total += weight * sigmoid((h - m / 4) / np.exp(log_s))
    return total
