"""Checks of labels and weights, and the canonical order of training rows."""

import warnings
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skbayesdisc._tables.table import Table, is_missing

_FLOAT32 = np.finfo(np.float32)
_TINY, _HUGE = 0.01, 30  # Beyond these, what should be near 1 is probably in the wrong unit.


def check_labels(y: Any, n_rows: int, name: str = "y") -> np.ndarray:
    """Return one class label a row; ``name`` is the argument that holds them."""
    labels = column_or_1d(np.asarray(y), warn=True)
    if len(labels) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(labels)}."
        )
    if labels.dtype.kind not in "biu":
        distinct = set(np.asarray(y, object).ravel())  # As text, a list's NaN would be "nan".
        if any(map(is_missing, distinct)):
            raise ValueError(f"Input {name} contains NaN or another missing label; drop those.")
        if len({isinstance(label, str) for label in distinct}) > 1:
            raise ValueError(f"{name} mixes text with other labels; convert them all to one type.")
        if labels.dtype == object and not isinstance(labels[0], str):
            labels = np.array(labels.tolist())  # scikit-learn takes objects only if they are text.
        assert_all_finite(labels, input_name=name)
    check_classification_targets(labels)
    return labels


def find_classes(labels: Any) -> np.ndarray:
    """Return the sorted distinct labels, of which there must be two at least."""
    classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(f"A fit needs two classes or more; got one class, {classes.tolist()}.")
    return classes


def number_labels(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return each label's position among the classes."""
    distinct, inverse = np.unique(y, return_inverse=True)
    positions = {label: position for position, label in enumerate(classes.tolist())}
    if unseen := [label for label in distinct.tolist() if label not in positions]:
        raise ValueError(
            f"y holds the labels {unseen}, which are not among the classes {classes.tolist()} "
            "that were fixed when training began."
        )
    return np.array([positions[label] for label in distinct.tolist()])[inverse]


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
    return weights


def warn_of_weights(weights: np.ndarray, n_classes: int) -> None:
    """Warn of weights that look relative, as those do that sum to 1 or come from a survey."""
    if weights.sum() < min(n_classes, len(weights) / 10):
        effect = "learn almost nothing"
    elif weights.mean() > _HUGE and (weights % 1).any():
        effect = "be overconfident"
    else:
        return
    warnings.warn(
        f"sample_weight counts rows, so these {len(weights)} count as {weights.sum():.3g} and the "
        f"model will {effect}. If the weights are relative, divide them by their mean.",
        stacklevel=4,
    )


def class_factors(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return what each class's weights are multiplied by, given the total weight of each."""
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
    total = factors @ totals
    if not float(_FLOAT32.tiny) < total < float(_FLOAT32.max):
        raise ValueError(
            f"The rows' total weight, from sample_weight and class_weight, is {total:g}; it must "
            "be above zero and within float32's range. A weight counts rows."
        )
    return factors


def check_finite(matrix: np.ndarray, table: Table) -> None:
    """Refuse what a network cannot take without an encoder."""
    fits = (matrix.min(axis=0) >= _FLOAT32.min) & (matrix.max(axis=0) <= _FLOAT32.max)
    if not fits.all():
        raise ValueError(
            f"{table.describe(fits.argmin())} holds NaN or a number too large for float32, which "
            "only preprocessing='auto' accepts."
        )


def warn_of_scale(inputs: np.ndarray, table: Table) -> None:
    """Warn if columns that go to the network as they are lie far from the size its prior suits."""
    sizes = np.sqrt(np.einsum("rc,rc->c", inputs, inputs, dtype=np.float64) / len(inputs))
    if not _TINY < sizes.max() < _HUGE:
        warnings.warn(
            f"{table.describe(sizes.argmax())}, the largest, has a root mean square of "
            f"{sizes.max():.3g}, but preprocessing=None needs values of about 1. Scale the "
            "columns, or use preprocessing='auto'.",
            stacklevel=4,
        )


def sort_rows(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order the rows of float64 columns by their bytes, and mark each first of equal rows."""
    rows = np.ascontiguousarray(np.column_stack(columns))
    rows += 0.0  # With the next line: one pattern of bits for each value.
    rows[np.isnan(rows)] = np.nan
    order = rows.view(f"V{rows[0].nbytes}").ravel().argsort(kind="stable")
    bits = rows.view(np.uint64)
    first = np.ones(len(rows), bool)
    for start in range(0, len(rows) - 1, 1024):
        block = bits[order[start : start + 1025]]
        first[start + 1 : start + 1025] = (block[1:] != block[:-1]).any(axis=1)
    return order, first


def merge_duplicates(
    matrix: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort the rows and merge equal ones.

    A fit then depends neither on the rows' order nor on whether a row came twice or weighed 2.
    """
    order, first = sort_rows(matrix, labels)
    kept = order[first]
    return matrix[kept], labels[kept], np.add.reduceat(weights[order], np.flatnonzero(first))
