"""Checks of labels."""

import unicodedata
from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from skbayesdisc._tables.cells import is_missing
from skbayesdisc._tables.findings import warn

MOST_CLASSES = 1000  # As in ImageNet. With more, the labels are almost always a quantity.


def one_label_a_row(y: Any, n_rows: int) -> np.ndarray:
    """Return the labels as a vector, of any dtype."""
    labels = column_or_1d(np.asarray(y), warn=True)
    if len(labels) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(labels)}."
        )
    return labels


def check_labels(y: Any, n_rows: int, name: str = "y") -> np.ndarray:
    """Return one class label a row; ``name`` is the argument that holds them."""
    labels = one_label_a_row(y, n_rows)
    if labels.dtype.kind not in "biu":
        distinct = set(np.asarray(y, object).ravel())  # As text, a list's NaN would be "nan".
        if any(map(is_missing, distinct)):
            raise ValueError(f"Input {name} contains NaN or another missing label; drop those.")
        if len({isinstance(label, str) for label in distinct}) > 1:
            raise ValueError(f"{name} mixes text with other labels; convert them all to one type.")
        if labels.dtype == object and not isinstance(labels[0], str):
            labels = np.array(labels.tolist())  # scikit-learn takes objects only if they are text.
        assert_all_finite(labels, input_name=name)
    if (n_classes := len(np.unique(labels))) > MOST_CLASSES and not _has_fractions(labels):
        raise ValueError(
            f"{name} holds {n_classes:,} different labels, above the limit of {MOST_CLASSES:,} "
            "classes. If they are amounts, use a regressor, such as "
            "DiscretizedPosteriorMLPRegressor."
        )
    check_classification_targets(labels)
    return labels


def find_classes(labels: Any) -> np.ndarray:
    """Return the sorted distinct labels, of which there must be two at least."""
    classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(f"A fit needs two classes or more; got one class, {classes.tolist()}.")
    _warn_of_twins(classes)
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


def _has_fractions(labels: np.ndarray) -> bool:
    """Tell labels that scikit-learn refuses as continuous, in the words that its users know."""
    return labels.dtype.kind == "f" and bool((labels % 1).any())


def _warn_of_twins(classes: np.ndarray) -> None:
    """Warn of classes that differ only in spacing, a final stop, or the case of a word."""
    groups = defaultdict(list)
    for label in classes.tolist():
        if isinstance(label, str):
            text = " ".join(unicodedata.normalize("NFKC", label).split()).removesuffix(".")
            # Letters and genotypes, such as "a" and "A" or "aa" and "Aa", do differ by case.
            groups[text.casefold() if len(text) > 2 else text].append(label)
    if twins := [" and ".join(map(repr, group)) for group in groups.values() if len(group) > 1]:
        warn(
            f"The labels {'; '.join(twins)} look alike, but count as different classes. If they "
            "mean the same, spell them alike."
        )
