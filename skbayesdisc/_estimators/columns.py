"""The user's columns: wrapped, recorded and compared on an estimator, declared and reported."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from skbayesdisc._tables.encoder import Encoder
from skbayesdisc._tables.findings import describe, warn
from skbayesdisc._tables.readers.base import Ignored
from skbayesdisc._tables.schema import Schema
from skbayesdisc._tables.table import Frame, Table

_TINY, _HUGE = 0.01, 30  # Beyond these, what should be near 1 is probably in the wrong unit.
_SMALL = 2**20  # Cells: 8 MB. On fewer, work by the column costs more than a copy.
_MOST_NAMES = 5  # In a list, as in scikit-learn's message.


def check_table(estimator: Any, X: Any, *, reset: bool) -> Table:
    """Wrap ``X``; record its columns on the estimator if ``reset``, and else compare them."""
    fitted = None if reset else getattr(estimator, "feature_names_in_", None)
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biufO":
        table = Table(X, range(X.shape[1]))
    elif (columns := _by_name(X, fitted)) is not None:
        table = _from_columns(estimator, columns, fitted)
    elif isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
        table = _from_frame(frame if fitted is None else _completed(estimator, frame, fitted))
    elif isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame; collect it first.")
    else:
        table = _from_rows(estimator, X)
    if not (len(table) and table.n_columns):
        shape = len(table), table.n_columns
        raise ValueError(f"X has shape {shape}; it needs a row and a column at least.")
    _match_columns(estimator, table, fitted, reset=reset)
    return table


def column_kinds(schema: Schema, encoder: Encoder) -> np.ndarray:
    """Say what each column is taken for; one that gives no input is ignored."""
    kinds = np.full(schema.n_columns, "ignored", object)
    for column in set(encoder.layout(schema).columns.tolist()) - {-1}:
        kinds[column] = schema.reader(column).column_kind
    return kinds


def declared_kinds(
    table: Table, categorical_features: Any, kinds: Mapping[Any, str] | None
) -> dict[int, str]:
    """Gather, by position, the kinds that the two parameters give."""
    items = [] if categorical_features is None else list(categorical_features)
    if any(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != table.n_columns or np.array(items).dtype != bool:
            raise ValueError(
                f"As a mask, categorical_features needs a boolean for each of the "
                f"{table.n_columns} columns; got {categorical_features!r}."
            )
        items = np.flatnonzero(items).tolist()
    declared = {_position(table, item, "categorical_features"): "category" for item in items}
    for item, kind in (kinds or {}).items():
        if declared.setdefault(_position(table, item, "column_kinds"), kind) != kind:
            raise ValueError(f"Column {item!r} is declared a {kind} and also something else.")
    return declared


def check_declared(schema: Schema, table: Table, declared: Mapping[int, str]) -> None:
    """Refuse to go on training if a column is now declared other than it is read."""
    for column, kind in declared.items():
        reader = schema.reader(column)
        if reader.column_kind != kind and not (isinstance(reader, Ignored) and reader.empty):
            raise ValueError(
                f"{table.describe(column)} is declared {kind!r}, by categorical_features or "
                f"column_kinds, but training began with it as {reader.column_kind!r}. To start "
                "afresh, call fit with warm_start=False."
            )


def warn_of_columns(
    table: Table, notes: dict[int, str], kinds: np.ndarray, declared: Mapping[int, str]
) -> None:
    """Name, in one warning, the columns that were ignored or read by a guess.

    A constant column loses nothing, and clean tables have them: it is named only beside others.
    """
    constant = set(np.flatnonzero(kinds == "ignored").tolist()) - set(declared)
    remarks = dict.fromkeys(constant, "is ignored, since it is constant") | notes
    first = min(notes)
    name = table.names[first] if isinstance(table.names[first], str) else first
    warn(
        f"{describe(table, {column: f'{note}.' for column, note in remarks.items()})}\n"
        f"To overrule a reading or to confirm it, pass column_kinds={{{name!r}: kind}}, where kind "
        "is 'number', 'category', 'date', 'text' or 'ignored'."
    )


def warn_of_scale(inputs: np.ndarray, table: Table) -> None:
    """Warn if columns that go to the network as they are lie far from the size its prior suits."""
    sizes = np.sqrt(np.einsum("rc,rc->c", inputs, inputs, dtype=np.float64) / len(inputs))
    if not _TINY < sizes.max() < _HUGE:
        warn(
            f"{table.describe(sizes.argmax())}, the largest, has a root mean square of "
            f"{sizes.max():.3g}, but preprocessing=None needs values of about 1. Scale the "
            "columns, or use preprocessing='auto'."
        )


def _position(table: Table, item: Any, parameter: str) -> int:
    if isinstance(item, str) and item in table.names:
        return table.names.index(item)
    if isinstance(item, int | np.integer) and 0 <= item < table.n_columns:
        return int(item)
    raise ValueError(
        f"{parameter} lists {item!r}, which is neither the name nor the position of one of the "
        f"{table.n_columns} columns."
    )


def _from_rows(estimator: Any, X: Any) -> Table:
    array = check_array(X, dtype=None, ensure_all_finite=False, estimator=estimator)
    if array.dtype.kind == "U" and not isinstance(X, np.ndarray):
        array = np.array(X, object)  # NumPy has turned a mixed list's numbers into text.
    if np.ma.is_masked(X):
        array = np.where(X.mask, None, array)
    return Table(array, range(array.shape[1]))


def _from_frame(frame: nw.DataFrame[Any]) -> Table:
    """Wrap a frame; or, where that is a view or a small copy, the array of its plain numbers."""
    if is_pandas_dataframe(native := frame.to_native()):
        dtypes = set(native.dtypes)
        are_plain = all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes)
        if are_plain and (len(dtypes) == 1 or native.size <= _SMALL):
            return Table(native.to_numpy(None if len(dtypes) == 1 else np.float64), frame.columns)
    return Frame.of(frame)


def _by_name(X: Any, fitted: np.ndarray | None) -> dict[Any, list[Any]] | None:
    """Give the columns of a dict of cells or of columns, of records or of a frame's row."""
    if is_pandas_series(X) and fitted is not None and fitted[0] in X.index:
        X = X.to_dict()
    if isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1:
        X = {name: X[name] for name in X.dtype.names}
    if isinstance(X, Mapping) and not hasattr(X, "nnz"):  # SciPy has a sparse dict.
        if X and all(isinstance(own, Mapping) for own in X.values()):  # As pandas' to_dict gives.
            index = dict.fromkeys(key for own in X.values() for key in own)
            return {name: [own.get(key) for key in index] for name, own in X.items()}
        many = [hasattr(own, "__len__") and not isinstance(own, str | bytes) for own in X.values()]
        if all(many):
            return {name: list(cells) for name, cells in X.items()}
        X = [X]
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        names = dict.fromkeys(name for row in X for name in row)
        return {name: [row.get(name) for row in X] for name in names}
    return None


def _from_columns(
    estimator: Any, columns: dict[Any, list[Any]], fitted: np.ndarray | None
) -> Table:
    """Take columns by name. After a fit their order is free, and others are passed over."""
    lengths = {len(cells) for cells in columns.values()}
    if len(lengths) > 1:
        raise ValueError(f"The columns of X must have one length; got {sorted(lengths)}.")
    names = list(columns) if fitted is None else fitted.tolist()
    if fitted is not None and (needed := _needed(estimator, fitted, list(columns))):
        raise ValueError(f"X lacks the column(s) {needed}. For a gap, give None.")
    array = np.full((max(lengths, default=0), len(names)), None, object)
    for position, name in enumerate(names):
        if name in columns:
            array[:, position] = np.fromiter(columns[name], object, len(array))
    return Table(array, names)


def _needed(estimator: Any, fitted: np.ndarray, given: list[Any]) -> list[str]:
    """List the columns that are absent, and not ignored."""
    absent = set(fitted.tolist()).difference(given)
    used = fitted[estimator.column_kinds_ != "ignored"] if absent else []
    return [name for name in used if name in absent]


def _completed(estimator: Any, frame: nw.DataFrame[Any], fitted: np.ndarray) -> nw.DataFrame[Any]:
    """Put back, as gaps, the ignored columns that a frame lacks, if it is otherwise as fitted."""
    given = frame.columns
    if not 0 < len(given) < len(fitted) or _needed(estimator, fitted, given):
        return frame
    names, present = fitted.tolist(), set(given)
    if [name for name in names if name in present] != given:
        return frame
    gaps = [nw.lit(np.nan).alias(name) for name in names if name not in present]
    return frame.with_columns(gaps).select(names)


def _match_columns(estimator: Any, table: Table, fitted: np.ndarray | None, *, reset: bool) -> None:
    """Record or compare the columns, as scikit-learn would if it saw every frame's names."""
    is_text = set() if isinstance(table.names, range) else {isinstance(n, str) for n in table.names}
    if len(is_text) > 1:
        raise TypeError(
            "Feature names are only supported if all input features have string names. Convert "
            "them, as with X.columns = X.columns.astype(str)."
        )
    has_names = is_text == {True}
    if has_names and fitted is not None:
        _compare_names(list(table.names), fitted.tolist())
    elif reset or fitted is not None or table.n_columns != estimator.n_features_in_:
        validate_data(estimator, np.empty((1, table.n_columns)), reset=reset, skip_check_array=True)
    if has_names and reset:
        estimator.feature_names_in_ = np.array(table.names, object)
    elif has_names and fitted is None:
        warn(
            f"X has feature names, but {type(estimator).__name__} was fitted without feature names"
        )


def _compare_names(given: list[str], fitted: list[str]) -> None:
    if given == fitted:
        return
    message = "The feature names should match those that were passed during fit.\n"
    differences = {
        "Feature names unseen at fit time": sorted(set(given) - set(fitted)),
        "Feature names seen at fit time, yet now missing": sorted(set(fitted) - set(given)),
    }
    for title, names in differences.items():
        shown = names[:_MOST_NAMES] + ["..."] * (len(names) > _MOST_NAMES)
        if names:
            message += f"{title}:\n" + "".join(f"- {name}\n" for name in shown)
    if not any(differences.values()):
        message += "Feature names must be in the same order as they were in fit.\n"
    raise ValueError(message)
