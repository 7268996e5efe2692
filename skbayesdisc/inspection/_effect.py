"""Partial dependence, draw by draw."""

from __future__ import annotations

import re
from numbers import Integral
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils import check_random_state, check_scalar

from skbayesdisc._estimators.base import column_names
from skbayesdisc._estimators.parameters import central_levels
from skbayesdisc._tables.cells import Cells, ColumnError
from skbayesdisc._tables.readers.base import Reader
from skbayesdisc._tables.readers.category import Category
from skbayesdisc._tables.readers.date import Date
from skbayesdisc._tables.readers.numerals import plain_number
from skbayesdisc._tables.schema import Schema
from skbayesdisc._tables.table import Frame
from skbayesdisc.inspection._rows import Rows, checked_table

_ENDS = 0.02, 0.98  # Beyond these quantiles a few outliers would take most of the grid.
# The seconds in a week and in a day, and the points that it takes to show their 3 and 6 harmonics.
_CYCLES = {7 * 86400: 7, 86400: 13}


class Effect(NamedTuple):
    """The mean prediction at each of a column's values. A regressor's has no axis of classes.

    Attributes
    ----------
    feature_name : str
        The column's name.
    grid_values : ndarray of shape (n_values,)
        Floats, datetime64 or, for levels, objects. A gap is NaN, NaT or None. Numbers are in the
        column's commonest unit, and durations in seconds.
    average : ndarray of shape (n_values, n_classes)
        The mean over the rows of ``predict_proba``, or of a regressor's ``predict``.
    interval : ndarray of shape (n_values, n_classes, 2)
        The ends of its credible interval, value by value.
    draws : ndarray of shape (n_draws, n_values, n_classes)
        The curves of equally likely draws. Subtract two values' for the posterior of a contrast.
    """

    feature_name: str
    grid_values: np.ndarray
    average: np.ndarray
    interval: np.ndarray
    draws: np.ndarray


def effect(
    estimator: Any,
    X: ArrayLike,
    column: str | int,
    *,
    values: ArrayLike | None = None,
    grid_resolution: int = 40,
    coverage: float = 0.9,
    max_samples: int = 2000,
    random_state: int | np.random.RandomState | None = 0,
) -> Effect:
    """Find how the prediction moves with one column, with a credible band.

    All rows are given one value in the column, and their predictions are averaged: Friedman's
    partial dependence. Each posterior draw has its own curve, and the band is their spread.

    Parameters
    ----------
    estimator : estimator
        Any of this package's estimators, fitted.
    X : array-like or DataFrame of shape (n_samples, n_features)
        The rows to average over, such as the training rows.
    column : str or int
        The column's name or position.
    values : array-like of shape (n_values,), default=None
        The cells to try, written as in ``X``; a column of free text needs them. None means the
        commonest levels, the distinct numbers or dates if they are few, or else an even grid over
        the central 96% of them; and last a gap, if the column has one. On a grid of dates that is
        too coarse to show the week or the day, each row keeps its own weekday or time of day.
    grid_resolution : int, default=40
        The most values to choose.
    coverage : float, default=0.9
        The posterior probability that the band holds the true curve, at each value.
    max_samples : int, default=2000
        Of more rows than this, so many are chosen at random.
    random_state : int, RandomState or None, default=0
        The source of that choice.

    Returns
    -------
    Effect
        A named tuple of ``feature_name``, ``grid_values``, ``average``, ``interval`` and ``draws``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skbayesdisc import LieGroupBayesRegressor
    >>> from skbayesdisc.inspection import effect
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = LieGroupBayesRegressor(random_state=0).fit(X[:200], y[:200])
    >>> lean, obese = effect(model, X, "bmi", values=[20, 35]).interval
    >>> bool(lean[1] < obese[0])
    True
    """
    table, levels = checked_table(estimator, X), central_levels(coverage)
    check_scalar(grid_resolution, "grid_resolution", Integral, min_val=2)
    check_scalar(max_samples, "max_samples", Integral, min_val=1)
    names = column_names(estimator)
    position = _position(column, names)
    if estimator.column_kinds_[position] == "ignored":
        raise ValueError(f"{table.describe(position)} is ignored by the model, so has no effect.")
    if len(table) > max_samples:
        table = table[check_random_state(random_state).choice(len(table), max_samples, False)]
    posterior = estimator.posterior_
    rows, schema = Rows.read(posterior, table), posterior.schemas[0]

    try:
        if values is None:
            own = rows.fields(position)[schema][:, 0]
            if isinstance(reader := schema.reader(position), Date):
                own = reader.seconds(table.cells(position, reader.zone))
            dtype = table.dtypes[position] if isinstance(table, Frame) else None
            grid, cells = _grid(reader, own, grid_resolution, dtype)
        else:
            grid = _given(values, schema.reader(position))
            cells = grid[:, None]
        usual = rows.fields(position)
        tried = [{s: _fields(s, position, each, usual[s]) for s in usual} for each in cells]
    except ColumnError as error:
        raise ValueError(f"{table.describe(position)} {error}") from None
    totals: Any = 0
    for batch in rows.batches(len(tried)):
        changes = [{position: {s: fields[s][batch] for s in fields}} for fields in tried]
        totals += rows.take(batch).predictions(changes).sum(-1)
    draws = totals.swapaxes(1, 2) / len(table)
    draws = draws if is_classifier(estimator) else draws[..., 0]
    average, draws = np.average(draws, 0, posterior.draw_weights), draws[posterior.resampled()]
    interval = np.moveaxis(np.quantile(draws, levels, axis=0, method="weibull"), 0, -1)
    return Effect(names[position], grid, average, interval, draws)


def _position(column: Any, names: list[str]) -> int:
    if isinstance(column, str) and column in names:
        return names.index(column)
    if isinstance(column, int | np.integer) and 0 <= column < len(names):
        return int(column)
    raise ValueError(
        f"column must be the name or the position of one of the {len(names)} columns, such as "
        f"{names[0]!r} or 0; got {column!r}."
    )


def _grid(reader: Reader, own: np.ndarray, size: int, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """Choose values from a column's first field, and the cells (values, rows or 1) for each."""
    known, n_gaps = own[~np.isnan(own)], int(np.isnan(own).any())
    if isinstance(reader, Category):
        levels = np.array(_commonest(reader, known, size, dtype) + [None] * n_gaps, object)
        return levels, levels[:, None]
    if reader.column_kind == "text" or not len(known):
        problem = "holds free text" if len(known) else "is empty in X"
        raise ColumnError(f"{problem}; say in values which cells to try.")
    grid, step = np.unique(known), 0.0
    if len(grid) > size:
        low, high = np.quantile(known, _ENDS, method="nearest")
        low, high = (low, high) if low < high else grid[[0, -1]]
        grid, step = np.linspace(low, high, size, retstep=True)
    grid = np.r_[grid, [np.nan] * n_gaps]
    if reader.column_kind != "date":
        return grid, grid[:, None]
    for cycle, n_points in _CYCLES.items():
        if step * n_points > cycle:  # Move each row by whole cycles, to the nearest place.
            own = np.where(np.isnan(own), np.resize(known, len(own)), own)
            return _dates(grid), _dates(own + cycle * np.round((grid[:, None] - own) / cycle))
    return _dates(grid), _dates(grid[:, None])


def _commonest(reader: Category, numbers: np.ndarray, size: int, dtype: Any) -> list[Any]:
    """List the levels that most rows have: in an ordered dtype's order, or else by `_by_size`."""
    counts = np.bincount(numbers[numbers >= 0].astype(int), minlength=len(reader.levels))
    kept = np.argsort(-counts, kind="stable")[:size].tolist()
    ordered = Cells(np.fromiter(dtype.categories if isinstance(dtype, nw.Enum) else [], object))
    ranks = {level: rank for rank, level in enumerate(reader.read(ordered).fields[:, 0])}
    kept.sort(key=lambda i: (ranks.get(i, np.inf), _by_size(reader.levels[i])))
    return [reader.levels[i] for i in kept]


def _by_size(level: str) -> tuple[float, list[Any]]:
    """Sort numbers first, then text by the alphabet and its own numbers: "5-9" before "10-19"."""
    number, parts = plain_number(level), re.split(r"(\d+)", level.casefold())
    return np.inf if number is None else number, [int(p) if p.isdecimal() else p for p in parts]


def _dates(seconds: np.ndarray) -> np.ndarray:
    return np.round(seconds * 1e6).astype("datetime64[us]")


def _given(values: Any, reader: Reader) -> np.ndarray:
    """Check the user's values, and give numbers and dates as the model reads them."""
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(f"values must be a list of cells; got {values!r}.")
    cells = Cells(np.fromiter(values, object))
    fields, unread = reader.read(cells)
    if (bad := unread | np.isinf(fields[:, 0])).any():
        cell = cells.array[bad.argmax()]
        if isinstance(reader, Category):
            raise ColumnError(f"has no level {cell!r}; it has such as {reader.levels[0]!r}.")
        raise ColumnError(f"is read as {reader.column_kind}s, but values holds {cell!r}.")
    if isinstance(reader, Date):
        return _dates(reader.seconds(cells))
    is_bare = not any(isinstance(value, str) for value in cells.values)
    is_number = reader.column_kind == "number" and (is_bare or len(reader.sorts) == 1)
    return fields[:, 0] if is_number else cells.array


def _fields(schema: Schema, column: int, cells: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Read cells for a column. A bare number leaves each row its unit, or its further numbers."""
    fields = schema.reader(column).read(Cells(cells)).fields
    if schema.direct and np.isnan(fields).any():
        raise ColumnError("cannot have a gap, which only preprocessing='auto' accepts.")
    if cells.dtype.kind != "f" or np.isnan(cells).any():
        return np.broadcast_to(fields, usual.shape)
    own = usual.copy()
    own[:, 0] = cells
    return own
