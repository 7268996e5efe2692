"""The cells of one column, in the few types that the readers know."""

from __future__ import annotations

import datetime
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np

Moment = datetime.date | datetime.time
Value = float | str | Moment | None  # None is a gap.

# What programs and people write for a gap. The first are no level of any category; the others may
# be one, as "NA" is a region and "none" an amount.
SURE_GAP_MARKS = frozenset({"?", "n/a", "#n/a", "<na>", "null", "\\n"})
GAP_MARKS = SURE_GAP_MARKS | {
    *("-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "??", "???", "*", "_"),
    *("na", "n.a.", "n.a", "nat", "nd", "n.d.", "nil", "none", "missing", "unknown"),
    *("not available", "not applicable", "undefined", "(blank)", "(null)", "<null>"),
    *("#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!"),
}

# East Asian keyboards' full-width ASCII, and what is invisible: NUL, zero widths, direction marks.
_PLAIN = {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_PLAIN |= dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\ufeff"), "")


class ColumnError(ValueError):
    """A column cannot be read. The message continues a sentence that begins with its name."""


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as float64, datetime64 or timedelta64, or else as the user's own objects."""

    array: np.ndarray

    def __len__(self) -> int:
        return len(self.array)

    @cached_property
    def values(self) -> list[Value]:
        """The distinct values. A reader looks at each once, however many rows hold it."""
        distinct = self._factorized[0]
        return distinct if isinstance(distinct, list) else list(map(_value, distinct))

    @property
    def codes(self) -> np.ndarray:
        """Each row's position among the `values`."""
        return self._factorized[1]

    @cached_property
    def _factorized(self) -> tuple[list[Value] | np.ndarray, np.ndarray]:
        if self.array.dtype != object:
            return np.unique(self.array, return_inverse=True)
        cells = self.array.tolist()
        try:
            numbered = dict.fromkeys(cells, 0)
        except TypeError as error:
            cells = _containers_as_text(cells, error)
            numbered = dict.fromkeys(cells, 0)
        if any(map(_zone_name, numbered)) and len(set(map(_zone_name, cells)) - {""}) > 1:
            # Equal instants are one key, though their clocks differ. As text they stay apart.
            cells = [str(cell) if _zone_name(cell) else cell for cell in cells]
            numbered = dict.fromkeys(cells, 0)
        values: dict[Value, int] = {}
        for cell in numbered:
            numbered[cell] = values.setdefault(_value(cell), len(values))
        return list(values), np.fromiter(map(numbered.__getitem__, cells), np.intp, len(cells))


def is_missing(cell: Any) -> bool:
    """Recognise None, and NaN, NaT and ``pandas.NA``, none of which equals itself."""
    same = cell == cell
    return cell is None or not (same is True or same is np.True_)


def is_gap(value: Value) -> bool:
    """Tell whether a value is a gap, or one of the usual marks of a gap."""
    return value is None or (isinstance(value, str) and value.lower() in GAP_MARKS)


def spell(value: Value) -> str:
    """Write a value as text; a whole number has no decimal point."""
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def narrowed(text: str) -> str:
    """Put full-width characters in their ASCII forms, and drop invisible ones."""
    return text if text.isascii() and "\0" not in text else text.translate(_PLAIN)


def _value(cell: Any) -> Value:
    if isinstance(cell, str):
        text = unicodedata.normalize("NFC", cell.strip())
        return None if text.lower() in ("", "nan", "-nan", "+nan") else text
    if isinstance(cell, bytes):
        return _value(cell.decode(errors="backslashreplace"))
    if is_missing(cell):
        return None
    if isinstance(cell, np.datetime64):
        return cell.astype("datetime64[us]").item()
    if isinstance(cell, np.timedelta64 | datetime.timedelta):
        return f"{np.timedelta64(cell, 'us') / np.timedelta64(1, 's')} s"
    if isinstance(cell, complex | np.complexfloating):
        raise ColumnError(f"holds {cell}. Complex data not supported.")
    if isinstance(cell, Number | np.bool_):
        return float(cell) + 0.0  # type: ignore[arg-type]  # The sum turns -0.0 into 0.0.
    return cell if isinstance(cell, Moment) else str(cell)


def _zone_name(cell: Any) -> str:
    return str(cell.tzinfo or "") if isinstance(cell, datetime.datetime) else ""


def _containers_as_text(cells: list[Any], error: TypeError) -> list[Any]:
    """Write out a column of lists or dicts, such as tags. Among numbers, one is a mistake."""
    if any(isinstance(cell, Number) and not is_missing(cell) for cell in cells):
        raise TypeError(
            f"holds an {error}. Each cell of the X argument must be a string, a number or missing."
        ) from error
    plain = (cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells)
    return [str(cell) if isinstance(cell, list | tuple | dict | set) else cell for cell in plain]
