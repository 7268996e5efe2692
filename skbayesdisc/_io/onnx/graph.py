"""From symbols to ONNX's messages. The only module that needs the onnx package."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from skbayesdisc._io.onnx.symbols import Symbol, sizes

OPSET = 20  # The first with regular expressions.
_INPUT = "input"  # In the place of an operator.


class _Body(NamedTuple):
    """A graph that a node holds."""

    inputs: Mapping[str, Symbol]
    outputs: Mapping[str, Symbol]


def placeholder(n_columns: int, dtype: Any) -> Symbol:
    """Make an input of shape (rows, n_columns)."""
    return Symbol(np.empty((0, n_columns), dtype), _INPUT)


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
    body = _Body({"chunk": chunk}, {"result": result})
    results = Symbol(result.like[None], "Scan", chunks, body=body, num_scan_inputs=1)
    return Symbol(result.like, "Slice", results.reshape(-1, result.shape[1]), [0], n_rows, [0])


def model(
    inputs: Mapping[str, Symbol], outputs: Mapping[str, Symbol], metadata: dict[str, str]
) -> Any:
    """Make the ``onnx.ModelProto`` that computes named outputs from named inputs."""
    from onnx import helper

    # All values share one space of names, the user's columns too.
    prefix = "/" * (1 + max(len(name) - len(name.lstrip("/")) for name in inputs))
    result = helper.make_model_gen_version(
        _graph(_Body(inputs, outputs), prefix),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="skbayesdisc",
    )
    helper.set_model_props(result, metadata)
    return result


def _ceiling(a: Any, b: Any) -> Symbol:
    return Symbol(a.like, "Div", a + b - 1, b if isinstance(b, Symbol) else np.int64(b))


def _graph(body: _Body, prefix: str) -> Any:
    """Write out the nodes that the outputs need, numbered so that a model always gives one file."""
    from onnx import helper, numpy_helper

    def describe(name: str, symbol: Symbol) -> Any:
        shape = [size or "rows" for size in symbol.shape]
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(symbol.dtype), shape
        )

    def constant(array: np.ndarray) -> str:
        constants.append(numpy_helper.from_array(array, f"{prefix}c{len(constants)}"))
        return constants[-1].name

    def attribute(value: Any, owner: str) -> Any:
        if isinstance(value, _Body):
            inner = ({f"{owner}/{name}": each for name, each in part.items()} for part in value)
            return _graph(_Body(*inner), owner + "/")
        return helper.np_dtype_to_tensor_dtype(value) if isinstance(value, np.dtype) else value

    constants: list[Any] = []
    nodes, names = [], {symbol.serial: name for name, symbol in body.inputs.items()}
    for symbol in _needed(body.outputs.values()):
        if symbol.operator != _INPUT:
            names[symbol.serial] = name = f"{prefix}{len(nodes)}"
            sources = [
                names[x.serial] if isinstance(x, Symbol) else constant(x) for x in symbol.inputs
            ]
            attributes = {key: attribute(value, name) for key, value in symbol.attributes.items()}
            results = [name, f"{name}/positions"] if symbol.operator == "TopK" else [name]
            nodes.append(helper.make_node(symbol.operator, sources, results, **attributes))
    for name, symbol in body.outputs.items():
        nodes.append(helper.make_node("Identity", [names[symbol.serial]], [name]))
    inputs, outputs = ([describe(*pair) for pair in part.items()] for part in body)
    return helper.make_graph(nodes, "posterior", inputs, outputs, constants)


def _needed(outputs: Iterable[Symbol]) -> list[Symbol]:
    """List the symbols that lead to some outputs, each after its own inputs."""
    found, waiting = {}, list(outputs)
    while waiting:
        if (symbol := waiting.pop()).serial not in found:
            found[symbol.serial] = symbol
            waiting += (each for each in symbol.inputs if isinstance(each, Symbol))
    return [found[serial] for serial in sorted(found)]
