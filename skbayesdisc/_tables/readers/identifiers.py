"""Columns that name rows, and tell nothing about them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from skbayesdisc._tables.readers.base import FEW, MOST

_NAME_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_IDENTIFIER = {"id", "uid", "uuid", "guid", "identifier", "pk", "mrn", "ssn"}
_CODE = {"code", "zip", "zipcode", "postcode", "postal", "plz", "fips", "sku"}
# These end the name of a count or a score as often, so the values must look issued too.
_SERIAL = {"index", "idx", "key", "no", "nr", "num", "number", "#", "row", "rownames", "rownum"}
_SERIAL |= {"serial", "seq", "sno", "record", "obs", "case", "unnamed", "account", "ticket"}
_SERIAL |= {"phone", "telephone", "tel", "mobile"}
_ORDINARY = ("paid", "valid", "bid", "grid", "acid", "lipid", "fluid", "solid", "liquid")
_VARIABLES = {"x", "t", "time", "year", "day", "age", "step"}  # These may well run 0, 1, 2, ...
_SHORTEST_ISSUED = 100_000  # Shorter numbers of one length are often measurements.
_EXPECTED_TIES = 10  # With so many expected, measurements have none once in 22,000 columns.


def says_identifier(name: Any) -> bool:
    """Recognise names such as "id", "PassengerId" and "id_user"."""
    words = _words(name)
    return bool(words) and not _IDENTIFIER.isdisjoint({words[0], words[-1]})


def says_code(name: Any) -> bool:
    """Recognise names such as "zip" and "product_code"."""
    words = _words(name)
    return not _CODE.isdisjoint(words[-1:]) and "of" not in words


def says_serial(name: Any) -> bool:
    """Recognise names such as "row_no", "userid" and pandas' "Unnamed: 0"."""
    last = "".join(_words(name)[-1:])
    return name == "" or last in _SERIAL or (last.endswith("id") and not last.endswith(_ORDINARY))


def says_variable(name: Any) -> bool:
    """Recognise names such as "x" and "year"."""
    return not _VARIABLES.isdisjoint(_words(name)[-1:])


def could_count(n_values: Any, low: Any, high: Any) -> Any:
    """Tell whether so many whole numbers, between these ends, would have ties unless they count."""
    return low + n_values**2 / (2 * _EXPECTED_TIES) >= high + 1


def are_issued(low: float, high: float) -> bool:
    """Tell whether whole numbers are long and all of one length, as those of accounts are."""
    return low >= _SHORTEST_ISSUED and len(f"{low:.0f}") == len(f"{high:.0f}")


class DistinctRows:
    """Compares a number of values with that of the distinct rows, reading only what it must.

    Rows that differ in their label alone are two sightings of a level, not one row repeated.
    """

    def __init__(self, n_rows: int, columns: Iterable[np.ndarray]) -> None:
        self._n_rows, self._columns = n_rows, iter(columns)
        self._groups, self._n_groups = np.zeros(n_rows, np.int64), 1

    def have_one_each(self, n_values: int, filled_share: float) -> bool:
        """Tell whether nearly every distinct row with a value has its own."""
        most_rows = n_values / (MOST * filled_share)
        if n_values <= FEW or self._n_rows < most_rows:
            return n_values > FEW
        return all(n_groups < most_rows for n_groups in self._lower_bounds())

    def _lower_bounds(self) -> Iterator[int]:
        yield self._n_groups
        for codes in self._columns:
            keys = self._groups * (codes.max() + 1) + codes
            distinct, self._groups = np.unique(keys, return_inverse=True)
            self._n_groups = len(distinct)
            yield self._n_groups


def _words(name: Any) -> list[str]:
    return [word.lower() for word in _NAME_WORD.findall(name)] if isinstance(name, str) else []
