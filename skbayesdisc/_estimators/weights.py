"""Checks of the weights of rows and of classes."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils import check_array

_FLOAT32 = np.finfo(np.float32)
_LARGE = 30  # A mean of fractional weights above this is a survey's population, not a count.


def check_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    """Return one non-negative float64 weight a row, not all zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight must have shape {(n_rows,)}; got {weights.shape}.")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative; got {weights.min()}.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one must be positive.")
    if not float(_FLOAT32.tiny) < weights.sum() < float(_FLOAT32.max):
        raise ValueError(
            f"The rows' total weight, from sample_weight, is {weights.sum():g}; it must be within "
            "float32's range. A weight counts rows."
        )
    return weights


def warn_of_weights(weights: np.ndarray, factor: float, n_outputs: int) -> None:
    """Warn of weights that look relative, as those do that sum to 1 or come from a survey."""
    if weights.sum() < min(n_outputs, len(weights) / 10):
        effect = "learn almost nothing"
    elif factor * weights.mean() > _LARGE and (weights % 1).any():
        effect = "be overconfident"
    else:
        return
    warnings.warn(
        f"sample_weight counts rows, so these {len(weights)} count as {weights.sum():.3g} and the "
        f"model will {effect}. If the weights are relative, divide them by their mean.",
        stacklevel=4,
    )


def class_factors(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the weight of each class, given the total weight of its rows."""
    if class_weight is None:
        factors = np.ones(len(classes))
    elif class_weight == "balanced":
        present = totals > 0
        factors = np.divide(totals[present].mean(), totals, np.ones(len(classes)), where=present)
    else:
        labels = classes.tolist()
        unknown = [label for label in class_weight if label not in labels]
        if unknown and not class_weight.keys() >= set(labels):  # A fold may just lack a class.
            raise ValueError(f"class_weight lists {unknown}, but the classes are {labels}.")
        factors = np.array([class_weight.get(label, 1) for label in labels], np.float64)
    if not factors.any():
        raise ValueError("Every class_weight is zero; at least one must be positive.")
    return factors
