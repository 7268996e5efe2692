"""Whether a fit that a file holds is whole: finite, and with parts that fit together."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from skbayesdisc._inference.protocol import Checkpoint
from skbayesdisc._posterior import Posterior
from skbayesdisc._runtime import threads
from skbayesdisc._tables.cells import is_missing


def check_fit(posterior: Posterior, checkpoint: Checkpoint, attributes: Mapping[str, Any]) -> None:
    """Raise an error unless the posterior can predict for the estimator with these attributes."""
    if any(map(is_missing, attributes.get("classes_", ()))):
        raise ValueError("one of its classes is missing")
    for array in (*_arrays(posterior), *checkpoint.values()):
        kind = array.dtype.kind
        if kind not in "biufU" or (kind == "f" and not np.isfinite(array).all()):
            raise ValueError("one of its arrays holds something other than finite numbers")
    n_columns = attributes["n_features_in_"]
    for component in posterior.components:
        n_outputs = component.model.likelihood.n_outputs
        if np.shape(attributes.get("classes_", range(n_outputs))) != (n_outputs,):
            raise ValueError("its classes do not fit its network")
        if component.schema.n_columns != n_columns:
            raise ValueError("its columns do not fit its schema")
        # Positions that point nowhere show up on any row, so try one of zeros and one of gaps.
        matrix = np.zeros((2, len(component.schema.columns))) + np.array([[0], [np.nan]])
        with threads(one=True):
            next(component.predictives(matrix, component.encoder.transform(matrix)))


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _arrays(item)
    elif is_dataclass(value):
        for field in fields(value):
            yield from _arrays(getattr(value, field.name))
