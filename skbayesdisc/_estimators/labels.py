"""Checks of class labels."""

from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skbayesdisc._tables.table import is_missing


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
