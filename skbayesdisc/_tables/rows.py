"""The canonical order of training rows."""

import numpy as np

_BLOCK = 1024  # Rows are compared so many at a time, so that no sorted copy of them all is made.


def sort_rows(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Order the rows of float64 columns by their bytes, and mark each first of equal rows."""
    rows = np.ascontiguousarray(np.column_stack(columns))
    rows += 0.0  # With the next line: one pattern of bits for each value.
    rows[np.isnan(rows)] = np.nan
    order = rows.view(f"V{rows[0].nbytes}").ravel().argsort(kind="stable")
    bits = rows.view(np.uint64)
    first = np.ones(len(rows), bool)
    for start in range(0, len(rows) - 1, _BLOCK):
        block = bits[order[start : start + _BLOCK + 1]]
        first[start + 1 : start + _BLOCK + 1] = (block[1:] != block[:-1]).any(axis=1)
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
