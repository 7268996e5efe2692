"""`to_onnx`: an estimator's columns, networks and likelihood, joined into one graph."""

from __future__ import annotations

import json
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted

from skbayesdisc._estimators.base import PosteriorEstimator, column_names
from skbayesdisc._estimators.columns import column_kinds
from skbayesdisc._estimators.parameters import quantile_levels
from skbayesdisc._io.onnx import columns, graph, labels, networks
from skbayesdisc._io.onnx.symbols import Symbol
from skbayesdisc._io.onnx.thinning import thinned
from skbayesdisc._posterior import Posterior
from skbayesdisc._tables.findings import describe
from skbayesdisc._tables.schema import Schema
from skbayesdisc._tables.table import Table

_ROWS_PER_CHUNK = 128  # Fewer slow the products down, and more take the units out of the cache.
_OUTPUTS = "probabilities", "mean", "quantiles"


def to_onnx(
    estimator: Any, *, quantiles: ArrayLike = (0.05, 0.5, 0.95), n_draws: int | None = None
) -> Any:
    """Export a fitted estimator as an ONNX model, which predicts without torch.

    The graph holds all that predictions use: the reading of gaps and levels, the encoder, every
    posterior draw, and the doubt about unseen values. It needs the ``onnx`` extra to be made, and
    onnxruntime 1.20 or later to be run.

    Parameters
    ----------
    estimator : estimator
        Any of this package's estimators, fitted on numbers and categories.
    quantiles : array-like of shape (n_quantiles,), default=(0.05, 0.5, 0.95)
        A regressor's levels. With none, its graph gives the mean alone.
    n_draws : int, default=None
        The most draws to export; None means all. Fewer are quicker on many rows, and are chosen to
        predict nearly as all do. See :ref:`fewer-draws`.

    Returns
    -------
    onnx.ModelProto
        It has an input of shape (rows, 1) for each column that is not ignored, under the column's
        name, or ``x0``, ``x1``, ... for an array's. A number is float64, with NaN for a gap; a
        category is a string, with ``""`` for a gap. The outputs are float64: ``"probabilities"``
        (rows, classes), or ``"mean"`` (rows,) and ``"quantiles"`` (rows, quantiles). The metadata
        list the ``"classes"`` or the ``"quantiles"``, in JSON.

    Raises
    ------
    ValueError
        If the model reads dates, free text, or numbers with units. It names all such columns.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skbayesdisc import LieGroupBayesClassifier, to_onnx
    >>> model = LieGroupBayesClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    >>> [each.name for each in to_onnx(model).graph.input]
    ['x0', 'x1', 'x2', 'x3']
    """
    if not isinstance(estimator, PosteriorEstimator):
        raise TypeError(
            f"to_onnx takes one of skbayesdisc's estimators; got a {type(estimator).__name__}."
        )
    check_is_fitted(estimator)
    posterior, levels = estimator.posterior_, quantile_levels(quantiles)
    inputs, matrices = _read(posterior, column_names(estimator))
    if n_draws is not None:
        posterior = thinned(posterior, check_scalar(n_draws, "n_draws", Integral, min_val=1))
    ends = np.cumsum([matrix.shape[1] for matrix in matrices.values()]).tolist()
    spans = dict(zip(matrices, map(slice, [0, *ends], ends), strict=True))
    classifies = is_classifier(estimator)
    # A probability needs 1e-4, which float32 gives twice as fast. A label may be of any size.
    dtype = np.float32 if classifies else np.float64

    def predict(fields: Any) -> Any:
        outputs, encoded = [], {}
        for component in posterior.components:
            matrix = fields[:, spans[component.schema]] if len(spans) > 1 else fields
            if (key := (component.schema, component.encoder)) not in encoded:
                encoded[key] = networks.inputs(component, matrix)
            outputs.append(networks.outputs(component, matrix, encoded[key], dtype))
        if classifies:
            return labels.probabilities(posterior, outputs)
        return labels.mean_and_quantiles(posterior, outputs, levels)

    result = graph.in_chunks(predict, np.concatenate(list(matrices.values()), 1), _ROWS_PER_CHUNK)
    if classifies:
        classes = json.dumps(estimator.classes_.tolist(), default=str)
        return graph.model(inputs, {"probabilities": result}, {"classes": classes})
    outputs = {"mean": result[:, 0]} | ({"quantiles": result[:, 1:]} if len(levels) else {})
    return graph.model(inputs, outputs, {"quantiles": json.dumps(levels.tolist())})


def _read(posterior: Posterior, names: list[str]) -> tuple[dict[str, Symbol], dict[Schema, Any]]:
    """Make the graph's inputs, and each schema's fields (rows, fields) from them."""
    used = {schema: np.zeros(len(names), bool) for schema in posterior.schemas}
    for schema, encoder in {(each.schema, each.encoder) for each in posterior.components}:
        used[schema] |= column_kinds(schema, encoder) != "ignored"
    readers = {s: [s.reader(c) for c in np.flatnonzero(own).tolist()] for s, own in used.items()}

    dtypes: dict[int, type] = {}
    errors = {}
    for reader in (reader for own in readers.values() for reader in own):
        column, dtype = reader.column, columns.input_dtype(reader)
        if holds := columns.refusal(reader):
            errors[column] = f"holds {holds}, and fit again."
        elif names[column] in ("", *_OUTPUTS):
            errors[column] = "needs another name: ONNX takes no empty one, nor that of an output."
        elif dtypes.setdefault(column, dtype) != dtype:
            errors[column] = "is a number to some of estimators_, and a category to others."
    if errors:
        remarks = describe(Table(None, names), errors)
        raise ValueError(f"An ONNX graph cannot read all of this model's columns.\n{remarks}")

    inputs = {column: graph.placeholder(1, dtypes[column]) for column in sorted(dtypes)}
    matrices = {}
    for schema, own in readers.items():
        fields = {r.column: columns.read(r, inputs[r.column]) for r in own}
        gap = np.full_like(fields[own[0].column], np.nan)
        matrices[schema] = np.concatenate([fields.get(i, gap) for i in range(max(fields) + 1)], 1)
    return {names[column]: each for column, each in inputs.items()}, matrices
