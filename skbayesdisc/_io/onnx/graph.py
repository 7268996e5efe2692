"""From symbols to ONNX's messages. The only module that needs the onnx package."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from skbayesdisc._io.onnx.symbols import Symbol, sizes

OPSET = 20  # The first with regular expressions.


class _Body(NamedTuple):
    """A graph, or one that a node holds."""

    inputs: list[Symbol]
    outputs: list[Symbol]


def placeholder(n_columns: int, dtype: Any) -> Symbol:
    """Make an input of shape (rows, n_columns)."""
    return Symbol(np.empty((0, n_columns), dtype), operator="")


def in_chunks(function: Callable[[Any], Any], rows: Any, most_rows: int) -> Symbol:
    """Apply a function from (rows, m) to (rows, n) to equal chunks in turn, padding the last."""
    n_rows, width = sizes(rows)[:1], rows.shape[1]
    n_chunks = _ceiling(n_rows, most_rows).clip(min=1)
    length = _ceiling(n_rows, n_chunks).clip(min=1)
    padded = Symbol(
        rows.like, "Pad", rows, np.concatenate([[0, 0], n_chunks * length - n_rows, [0]])
    )
    chunks = Symbol(rows.like[None], "Reshape", padded, np.concatenate([n_chunks, length, [width]]))
    chunk = placeholder(width, rows.dtype)
    result = function(chunk)
    body = _Body([chunk], [result])
    results = Symbol(result.like[None], "Scan", chunks, body=body, num_scan_inputs=1)
    return Symbol(result.like, "Slice", results.reshape(-1, result.shape[1]), [0], n_rows, [0])


def branch(condition: Symbol, then: Callable[[], Any], otherwise: Callable[[], Any]) -> Symbol:
    """Compute one of two results. What was made before the condition is computed outside both."""
    first, second = _Body([], [then()]), _Body([], [otherwise()])
    return Symbol(first.outputs[0].like, "If", condition, then_branch=first, else_branch=second)


def model(
    inputs: Mapping[str, Symbol], outputs: Mapping[str, Symbol], metadata: dict[str, str]
) -> Any:
    """Make the ``onnx.ModelProto`` that computes named outputs from named inputs."""
    from onnx import helper

    # All values share one space of names, the user's columns too.
    prefix = "/" * (1 + max(len(name) - len(name.lstrip("/")) for name in inputs))
    body = _Body(list(inputs.values()), list(outputs.values()))
    result = helper.make_model_gen_version(
        _Writer(prefix).graph(body, list(inputs), list(outputs)),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="skbayesdisc",
    )
    helper.set_model_props(result, metadata)
    return result


def _ceiling(a: Any, b: Any) -> Symbol:
    return Symbol(a.like, "Div", a + b - 1, b if isinstance(b, Symbol) else np.int64(b))


class _Writer:
    """Numbers the values in the order of their use, so that a model always gives the same file."""

    def __init__(self, prefix: str) -> None:
        self._fresh = (f"{prefix}{number}" for number in count())
        self._names: dict[Any, str] = {}
        self._constants: list[Any] = []

    def graph(self, body: _Body, inputs: list[str], outputs: list[str]) -> Any:
        """Write the outermost graph, which holds the constants of all, each once."""
        result = self._graph(body, inputs, outputs)
        result.initializer.extend(self._constants)
        return result

    def _graph(self, body: _Body, inputs: list[str], outputs: list[str]) -> Any:
        from onnx import helper

        self._names |= {each.serial: name for each, name in zip(body.inputs, inputs, strict=True)}
        nodes = [self._node(each) for each in _needed(body) if each.serial not in self._names]
        for each, name in zip(body.outputs, outputs, strict=True):
            nodes.append(helper.make_node("Identity", [self._name(each)], [name]))
        ends = (
            list(map(_describe, body.inputs, inputs)),
            list(map(_describe, body.outputs, outputs)),
        )
        return helper.make_graph(nodes, "posterior", *ends)

    def _node(self, symbol: Symbol) -> Any:
        from onnx import helper

        attributes = dict(symbol.attributes)
        for key, value in attributes.items():
            if isinstance(value, np.dtype):
                attributes[key] = helper.np_dtype_to_tensor_dtype(value)
            elif isinstance(value, _Body):
                ends = ([next(self._fresh) for _ in part] for part in (value.inputs, value.outputs))
                attributes[key] = self._graph(value, *ends)
        inputs = [self._name(each) for each in symbol.inputs]
        outputs = [next(self._fresh) for _ in range(2 if symbol.operator == "TopK" else 1)]
        self._names[symbol.serial] = outputs[0]
        return helper.make_node(symbol.operator, inputs, outputs, outputs[0], **attributes)

    def _name(self, value: Symbol | np.ndarray) -> str:
        from onnx import numpy_helper

        if isinstance(value, Symbol):
            return self._names[value.serial]
        if (key := (value.dtype, value.shape, value.tobytes())) not in self._names:
            self._names[key] = next(self._fresh)
            self._constants.append(numpy_helper.from_array(value, self._names[key]))
        return self._names[key]


def _describe(symbol: Symbol, name: str) -> Any:
    from onnx import helper

    shape = [size or "rows" for size in symbol.shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(symbol.dtype), shape)


def _needed(body: _Body) -> list[Symbol]:
    """List the symbols that lead to a body's outputs, each after its own inputs."""
    found, waiting = {}, list(body.outputs)
    while waiting:
        if (symbol := waiting.pop()).serial not in found:
            found[symbol.serial] = symbol
            waiting += (each for each in symbol.inputs if isinstance(each, Symbol))
            if symbol.operator == "If":
                inner = (each for body in symbol.attributes.values() for each in _needed(body))
                waiting += (each for each in inner if each.serial < symbol.inputs[0].serial)
    return [found[serial] for serial in sorted(found)]
