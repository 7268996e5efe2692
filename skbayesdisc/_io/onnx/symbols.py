"""Arrays whose values are not known yet: NumPy's functions, applied to them, record ONNX nodes.

Code that is to run on symbols must not branch on the rows' values, nor write into an array. That,
or a function that is not listed here, raises a TypeError.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

_SERIALS = count()
_END = np.iinfo(np.int64).max


class Symbol(NDArrayOperatorsMixin):
    """The output of an ONNX ``operator`` on ``inputs``, which are symbols or constant arrays.

    ``like`` is the result for a table of no rows, so that NumPy itself works out dtypes and shapes.
    """

    def __init__(self, like: Any, operator: str, *inputs: Any, **attributes: Any) -> None:
        self.like, self.operator, self.attributes = np.asarray(like), operator, attributes
        self.inputs: list[Any] = [
            each if isinstance(each, Symbol) else np.asarray(each) for each in inputs
        ]
        self.serial = next(_SERIALS)  # Above those of its inputs.
        self.dtype, self.shape, self.ndim = self.like.dtype, self.like.shape, self.like.ndim

    def __bool__(self) -> bool:
        raise TypeError("An exported function cannot branch on the rows' values.")

    def __array__(self, *arguments: Any, **options: Any) -> np.ndarray:
        raise TypeError("An exported function cannot turn the rows into a NumPy array.")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
        if "out" in options or name not in _OPERATORS | _COMPOUNDS:
            return NotImplemented
        if name in _COMPOUNDS:
            return _COMPOUNDS[name](*inputs, **options)
        like = ufunc(*map(_like, inputs))
        dtype = np.result_type(*map(_like, inputs)) if like.dtype == bool else like.dtype
        return Symbol(like, _OPERATORS[name], *(_cast(each, dtype) for each in inputs))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function.__name__ not in _COMPOUNDS:
            return NotImplemented
        return _COMPOUNDS[function.__name__](*arguments, **options)

    def __getitem__(self, key: Any) -> Symbol:
        """Index by integers, slices of step 1, None, an ellipsis and one array of positions."""
        items, result, axis = key if isinstance(key, tuple) else (key,), self, 0
        n_skipped = self.ndim - sum(item is not None and item is not ... for item in items)
        for item in items:
            if item is ...:
                axis += n_skipped
            elif item is None:
                result, axis = _expand_dims(result, axis), axis + 1
            elif isinstance(item, slice):
                result, axis = _slice(result, item, axis), axis + 1
            else:
                result, axis = result.take(item, axis), axis + np.ndim(item)
        return result

    @property
    def T(self) -> Symbol:
        """The symbol with its axes reversed."""
        return Symbol(self.like.T, "Transpose", self)

    def astype(self, dtype: Any) -> Symbol:
        """Convert the values."""
        like = self.like.astype(dtype)
        return self if like.dtype == self.dtype else Symbol(like, "Cast", self, to=like.dtype)

    def reshape(self, *shape: int) -> Symbol:
        """Give another shape, in which -1 stands for the rows."""
        return Symbol(self.like.reshape(shape), "Reshape", self, shape)

    def take(self, indices: Any, axis: int) -> Symbol:
        """Gather constant positions along an axis."""
        if np.array_equal(indices, np.arange(self.shape[axis])) and self.shape[axis]:
            return self
        indices = np.asarray(indices).astype(np.int64, casting="same_kind")
        like = self.like.take(indices, axis)
        if (axis, self.ndim, indices.ndim) == (1, 2, 1):
            # Columns of a table, which Gather would copy cell by cell, far more slowly.
            shape = np.concatenate([sizes(self)[:1], [1]])
            every_row = Symbol(like.astype(np.int64), "Expand", indices, shape)
            return _take_along_axis(self, every_row, 1)
        return Symbol(like, "Gather", self, indices, axis=axis)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        """Limit the values. Unlike ONNX's Clip, this takes arrays as limits, and keeps NaN."""
        values: Any = self
        raised = values if min is None else np.maximum(values, min)
        return raised if max is None else np.minimum(raised, max)

    def sum(self, axis: int, keepdims: bool = False) -> Symbol:
        """Add along an axis."""
        like = self.like.sum(axis, keepdims=keepdims)
        return Symbol(like, "ReduceSum", self.astype(like.dtype), [axis], keepdims=int(keepdims))

    def max(self, axis: int, keepdims: bool = False) -> Symbol:
        """Give the greatest values along an axis."""
        like = self.like.max(axis, keepdims=keepdims)
        return Symbol(like, "ReduceMax", self, [axis], keepdims=int(keepdims))


def sizes(array: Symbol) -> Symbol:
    """Give an array's shape, as it will be when the graph runs."""
    return Symbol(np.ones(array.ndim, np.int64), "Shape", array)


def _like(value: Any) -> Any:
    return value.like if isinstance(value, Symbol) else value


def _cast(value: Any, dtype: np.dtype) -> Any:
    return value.astype(dtype) if isinstance(value, Symbol) else np.asarray(value, dtype)


def _slice(array: Symbol, part: slice, axis: int) -> Symbol:
    if part.step is not None:
        raise TypeError("An exported function cannot slice in steps.")
    if part == slice(None):
        return array
    like = array.like[(slice(None),) * axis + (part,)]
    stop = _END if part.stop is None else part.stop
    return Symbol(like, "Slice", array, [part.start or 0], [stop], [axis])


def _where(condition: Any, chosen: Any, other: Any) -> Symbol:
    like = np.where(_like(condition), _like(chosen), _like(other))
    return Symbol(like, "Where", condition, _cast(chosen, like.dtype), _cast(other, like.dtype))


def _concatenate(arrays: Sequence[Any], axis: int = 0) -> Symbol:
    like = np.concatenate([_like(array) for array in arrays], axis)
    parts = [_cast(array, like.dtype) for array in arrays]
    return Symbol(like, "Concat", *parts, axis=axis) if len(parts) > 1 else parts[0]


def _stack(arrays: Sequence[Symbol], axis: int = 0) -> Symbol:
    return _concatenate([_expand_dims(array, axis) for array in arrays], axis)


def _expand_dims(array: Symbol, axis: int) -> Symbol:
    return Symbol(np.expand_dims(array.like, axis), "Unsqueeze", array, [axis])


def _full_like(array: Symbol, fill_value: float) -> Symbol:
    return Symbol(array.like, "Expand", np.asarray(fill_value, array.dtype), sizes(array))


def _sort(array: Symbol, axis: int = -1) -> Symbol:
    return Symbol(array.like, "TopK", array, [array.shape[axis]], axis=axis, largest=0)


def _take_along_axis(array: Symbol, indices: Symbol, axis: int) -> Symbol:
    return Symbol(indices.like.astype(array.dtype), "GatherElements", array, indices, axis=axis)


def _fmax(array: Symbol, floor: float) -> Symbol:
    return _where(array > floor, array, floor)


def _interp(x: Symbol, knots: np.ndarray, values: np.ndarray) -> Any:
    """Give ``np.interp`` as a sum of ramps. Equal knots must have equal values."""
    widths = np.diff(knots).clip(min=1e-300)
    ramps = (x[..., None].clip(knots[:-1], knots[1:]) - knots[:-1]) / widths
    return values[0] + (ramps * np.diff(values)).sum(-1)


def _maxima_of_runs(array: Symbol, starts: np.ndarray, axis: int) -> Symbol:
    """Give ``np.maximum.reduceat``. A short run repeats its last position, up to the longest."""
    lasts = np.r_[starts[1:], array.shape[axis]] - 1
    runs = np.minimum(starts[:, None] + np.arange((lasts - starts).max() + 1), lasts[:, None])
    return array.take(runs, axis).max(axis + 1) if runs.shape[1] > 1 else array.take(starts, axis)


_OPERATORS = {  # The universal functions that are one operator each.
    **{"add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "matmul": "MatMul"},
    **{"negative": "Neg", "absolute": "Abs", "rint": "Round", "maximum": "Max", "minimum": "Min"},
    **{"sqrt": "Sqrt", "exp": "Exp", "log": "Log", "sin": "Sin", "tanh": "Tanh"},
    **{"expit": "Sigmoid", "isnan": "IsNaN", "equal": "Equal"},
    **{"less": "Less", "less_equal": "LessOrEqual"},
    **{"greater": "Greater", "greater_equal": "GreaterOrEqual"},
    **{"invert": "Not", "bitwise_and": "And", "bitwise_or": "Or"},
}
_COMPOUNDS: dict[str, Callable[..., Any]] = {
    "concatenate": _concatenate,
    "fmax": _fmax,
    "full_like": _full_like,
    "interp": _interp,
    "logit": lambda p: np.log(p / (1 - p)),
    "maximum.reduceat": _maxima_of_runs,
    "sort": _sort,
    "stack": _stack,
    "take_along_axis": _take_along_axis,
    "where": _where,
    "zeros_like": partial(_full_like, fill_value=0),
}
