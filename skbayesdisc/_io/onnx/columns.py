"""The readers, restated: from an input of the graph to its column's field."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from skbayesdisc._io.onnx.symbols import Symbol
from skbayesdisc._tables.cells import GAP_MARKS, Cells
from skbayesdisc._tables.readers.base import Reader
from skbayesdisc._tables.readers.category import UNSEEN, ZERO_PADDED, Category
from skbayesdisc._tables.readers.number import Number
from skbayesdisc._tables.readers.numerals import plain_number

# What the other readers' columns hold, and the way round it. ONNX has no parser for them.
REFUSALS = {
    "date": "dates. Give numbers instead, such as days since a start, the month and the weekday",
    "measurements": "several numbers a cell. Give each a column of its own",
    "text": "free text. Give numbers instead, such as the components of its TF-IDF",
}
_SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))  # Unicode has none beyond.
_SPACE = f"[{_SPACES}]"
_MARGIN = f"[{_SPACES}\u200b\u200e\u200f\ufeff]*"  # With the marks that are invisible.
_STOP = f"(?:{_SPACE}*[.\uff0e])"
_FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def refusal(reader: Reader) -> str | None:
    """Say what a column holds, if a graph cannot read it."""
    if isinstance(reader, Number):
        units = f"units, such as {reader.units[0]!r}" if reader.units else ""
        return f"numbers with {units}. Give bare numbers instead" if units else None
    return None if isinstance(reader, Category) else REFUSALS[reader.kind]


def input_dtype(reader: Reader) -> type:
    """Give the dtype of a column's input: strings for a category, and else float64."""
    return object if isinstance(reader, Category) else np.float64


def read(reader: Reader, cells: Any) -> Any:
    """Give the field (rows, 1) of a column that has no `refusal`."""
    if isinstance(reader, Category):
        return _levels(reader, cells)
    assert isinstance(reader, Number)
    for code in reader.gap_codes:
        cells = np.where(cells == code, np.nan, cells)
    return cells


def _levels(reader: Category, cells: Symbol) -> Any:
    """Read cells by their meaning; where levels share one, by their spelling first."""
    patterns = defaultdict(list)
    for meaning, position in reader.by_meaning.items():
        if isinstance(meaning, float):
            patterns[position].append(_number(meaning, reader.levels[position]))
        elif not reader.exact:
            patterns[position].append(_words(meaning, reader.levels[position]))
    by_meaning = {position: "|".join(own) for position, own in patterns.items()}
    by_spelling = {
        position: re.escape(level) + r"(?:\.0*)?" * bool(re.fullmatch(r"-?[1-9]\d*|0", level))
        for position, level in enumerate(reader.levels)
        if position not in by_meaning
    }
    numbers = _matching(cells, by_meaning)
    if by_spelling:
        spelled = _matching(cells, by_spelling)
        numbers = np.where(spelled == UNSEEN, numbers, spelled)
    marks = np.array(sorted({"", "nan", "+nan", "-nan", *GAP_MARKS}), object)
    gaps = marks[np.isnan(reader.read(Cells(marks)).fields[:, 0])]
    return np.where(_matches(cells, [f"(?i:{re.escape(gap)})" for gap in gaps]), np.nan, numbers)


def _matching(cells: Symbol, patterns: Mapping[int, str]) -> Any:
    """Give the number of the one pattern that each cell matches, or `UNSEEN`.

    One expression tests each binary digit of that number plus 1, so that 1,000 levels cost ten.
    """
    digits = range((max(patterns, default=0) + 1).bit_length())
    tests = [_matches(cells, [p for n, p in patterns.items() if n + 1 >> d & 1]) for d in digits]
    return np.concatenate(tests, 1) @ 2.0 ** np.array(digits)[:, None] + UNSEEN


def _matches(cells: Symbol, patterns: list[str]) -> Any:
    """Tell whether each cell is any of the patterns, but for its margins."""
    pattern = f"{_MARGIN}(?:{'|'.join(sorted(patterns))}){_MARGIN}" if patterns else r"\b\B"
    return Symbol(cells.like.astype(bool), "RegexFullMatch", cells, pattern=pattern)


def _words(meaning: str, level: str) -> str:
    """Match text in any case, spacing, width or Unicode form, with or without a final stop."""
    own = meaning if level.isascii() else re.sub(f"{_STOP}$", "", level)  # Folding spells out "ß".
    forms = {own, meaning, meaning.translate(_FULL_WIDTH)}
    forms |= {unicodedata.normalize("NFD", form) for form in forms}
    patterns = sorted(f"{_SPACE}+".join(map(re.escape, form.split())) for form in forms)
    needs_stop = meaning.endswith(".") or plain_number(meaning) is not None
    return f"(?i:{'|'.join(patterns)}){_STOP}{'' if needs_stop else '?'}"


def _number(meaning: float, level: str) -> str:
    """Match a number in plain digits. A code that is padded with zeros takes no other padding."""
    if not abs(meaning) < 2**53:  # A longer code has no one float.
        return re.escape(level)
    whole, _, fraction = np.format_float_positional(abs(meaning)).partition(".")
    sign, padding = "-" if meaning < 0 else r"\+?", "" if ZERO_PADDED.fullmatch(level) else "0*"
    digits = f"{padding}{whole}" + (rf"\.{fraction}0*" if fraction else r"(?:\.0*)?")
    truth = {0.0: "|false", 1.0: "|true"}.get(meaning, "")
    return f"(?i:{re.escape(level)}|{sign}{digits}{truth})"
