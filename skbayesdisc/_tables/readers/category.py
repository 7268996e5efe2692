"""Columns of categories."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from skbayesdisc._tables.cells import SURE_GAP_MARKS, Cells, Value, is_gap, narrowed, spell
from skbayesdisc._tables.readers import association
from skbayesdisc._tables.readers.base import MOST, Choice, Column, Reader, Reading, join_notes
from skbayesdisc._tables.readers.numerals import plain_number

UNSEEN = -1.0
ZERO_PADDED = re.compile(r"0\d+")
_WHOLE = re.compile(r"(-?[1-9]\d*|0)\.0*")

# A long table keeps fewer levels, so that one column's inputs stay near 64 MB.
MOST_LEVELS, _MOST_LEVELS_IF_LONG, _CELLS_A_COLUMN = 1024, 256, 2**24
# A second spelling is a slip of the hand unless it has this many rows, and this share of both.
_OFTEN_ROWS, _OFTEN_SHARE = 5, 0.2
_INITIALS = [{"y", "n"}, {"t", "f"}, {"m", "f"}]  # These stand for words.
# The meanings of yes and no, word by word; 1.0 is that of "1" and of "true".
_ANSWERS: dict[float | str, bool] = {1.0: True, "yes": True, "y": True, "t": True}
_ANSWERS |= {0.0: False, "no": False, "n": False, "f": False}
_SIGNIFICANCE = 0.01  # For the labels to show that two spellings differ in meaning.


@dataclass(frozen=True, eq=False)
class Category(Reader, kind="category"):
    """Reads the position of a cell among the ``levels``, or `UNSEEN`.

    A cell that is spelled as no level is, takes the first level that is the same number or, unless
    ``exact``, the same text but for case, spacing and a final stop. Levels that all say yes or no
    take any word for that.
    """

    levels: tuple[str, ...]
    exact: bool = False

    def __post_init__(self) -> None:
        self.require(len(set(self.levels)) == len(self.levels) > 0, "levels that differ")

    @property
    def sorts(self) -> tuple[int, ...]:
        """The sort of each field."""
        return (len(self.levels),)

    def read(self, cells: Cells) -> Reading:
        """Read the cells."""
        numbers = np.array([self._number(value) for value in cells.values])[cells.codes]
        return Reading(numbers[:, None], numbers == UNSEEN)

    def extended(self, column: Column) -> Category:
        """Add, after the present levels, the new ones that recur in more rows."""
        new = {v: total for v, total in column.totals.items() if self._number(v) == UNSEEN}
        totals, _ = _level_totals(column, new, declared=False)
        levels = _commonest(totals, MOST_LEVELS - len(self.levels))
        return replace(self, levels=self.levels + levels) if levels else self

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {level: position for position, level in enumerate(self.levels)}

    @cached_property
    def by_meaning(self) -> dict[float | str, int]:
        """The first level that is each number, or each text once its spelling is made plain."""
        first = {_meaning(level): self._positions[level] for level in reversed(self.levels)}
        if self.exact or not _are_answers(first):
            return first
        by_answer = {_ANSWERS[_meaning(s)]: self._positions[s] for s in reversed(self.levels)}
        return {word: by_answer[answer] for word, answer in _ANSWERS.items()} | first

    def _number(self, value: Value) -> float:
        if value is None:
            return math.nan
        text = spelling(value)
        if text in self._positions:
            return self._positions[text]
        meaning = _meaning(text)
        if self.exact and isinstance(meaning, str):
            return UNSEEN
        if (position := self.by_meaning.get(meaning)) is None:
            return math.nan if is_gap(value) else UNSEEN
        other_code = ZERO_PADDED.fullmatch(text) and ZERO_PADDED.fullmatch(self.levels[position])
        return UNSEEN if other_code else position


def choose_category(column: Column, *, declared: bool) -> Choice | None:
    """Fit a reader of the commonest levels among those that recur; None if none does."""
    totals, guess = _level_totals(column, column.totals, declared=declared)
    limit = np.clip(_CELLS_A_COLUMN // column.counts.sum(), _MOST_LEVELS_IF_LONG, MOST_LEVELS)
    if not (levels := _commonest(totals, int(limit))):
        return None
    recurring = sum(total for total in totals.values() if total >= 2)
    is_cut = sum(totals[level] for level in levels) < MOST * recurring
    cut = f"keeps only the {len(levels)} commonest of its {len(totals)} levels"
    return Choice(Category(column.position, levels), join_notes(guess, cut if is_cut else ""))


def spelling(value: Value) -> str:
    """Write a value as a level: 2, 2.0 and "2.0" are all "2", but "02" stays as it is."""
    text = spell(value)
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def _meaning(text: str) -> float | str:
    number = plain_number(text)
    if number is not None:
        return number
    return " ".join(narrowed(text).casefold().removesuffix(".").split())


def _are_answers(meanings: Iterable[float | str]) -> bool:
    """Tell whether some say yes, some say no, and none says anything else."""
    return {_ANSWERS.get(meaning) for meaning in meanings} == {True, False}


def _commonest(totals: dict[str, float], limit: int) -> tuple[str, ...]:
    recurring = sorted((-total, level) for level, total in totals.items() if total >= 2)
    return tuple(sorted(level for _, level in recurring[:limit]))


def _level_totals(
    column: Column, totals: dict[Value, float], *, declared: bool
) -> tuple[dict[str, float], str]:
    """Count each level, merging spellings that differ by accident, and say if that is a guess.

    Spellings that are each common stay apart, as the grades "a" and "A" or the genotypes "aa" and
    "Aa" must. But where whole words come in several cases, and the labels tell no two spellings
    apart, the column was just typed carelessly.
    """
    counts: dict[str, float] = defaultdict(float)
    for value, total in totals.items():
        if value is not None and (text := spelling(value)).lower() not in SURE_GAP_MARKS:
            counts[text] += total
    groups = _alike(sorted(counts, key=lambda text: (-counts[text], text)))
    ranked = list(groups.values())
    rivals = [texts for texts in ranked if len(texts) > 1 and counts[texts[1]] >= _OFTEN_ROWS]
    apart = _told_apart(column, rivals)
    often = [texts for texts in (_often(own, counts) for own in rivals) if len(texts) > 1]
    are_words = set(groups) in _INITIALS or any(len(t) > 1 and len(t[0]) > 2 for t in ranked)
    guess = ""
    if often and are_words and not (apart or declared):
        guess = f"has spellings such as {often[0][0]!r} and {often[0][1]!r} read as one level"
    else:
        apart |= {text for texts in often for text in texts}
    levels: dict[str, float] = defaultdict(float)
    for texts in ranked:
        for text in texts:
            levels[text if text in apart else texts[0]] += counts[text]
    return levels, guess


def _alike(texts: list[str]) -> dict[float | str, list[str]]:
    """Group spellings that may mean the same. Codes such as "031" and "0031" stand alone."""
    meanings = {text: _meaning(text) for text in texts}
    # Letters alone, such as "n" and "t", may stand for anything.
    are_answers = _are_answers(meanings.values()) and any(t.isalpha() and t[1:] for t in texts)
    groups: dict[float | str, list[str]] = defaultdict(list)
    for text, meaning in meanings.items():
        if are_answers:
            meaning = "y" if _ANSWERS[meaning] else "n"
        elif text[0] in "-0123456789" and not isinstance(meaning, str):
            meaning = f"code {text}"
        groups[meaning].append(text)
    return groups


def _often(texts: list[str], counts: dict[str, float]) -> list[str]:
    """Keep those of one meaning's spellings that are too common to be slips."""
    enough = max(_OFTEN_ROWS, _OFTEN_SHARE * sum(counts[text] for text in texts))
    return [text for text in texts if counts[text] >= enough]


def _told_apart(column: Column, rivals: list[list[str]]) -> set[str]:
    """Find the spellings whose labels differ from those of their rivals."""
    if not rivals:
        return set()
    yeses, n = association.outcomes(column), np.array(list(column.totals.values()))
    positions = defaultdict(list)
    for position, value in enumerate(column.cells.values):
        positions[spelling(value)].append(position)
    threshold = _SIGNIFICANCE / sum(len(texts) - 1 for texts in rivals)
    apart = set()
    for texts in rivals:
        own_yeses = np.array([yeses[positions[text]].sum(axis=0) for text in texts])
        own_n = np.array([n[positions[text]].sum() for text in texts])
        p = association.p_values(own_yeses, own_n, own_yeses.sum(axis=0), own_n.sum())
        differ = (p < threshold) & (own_n >= _OFTEN_ROWS)
        apart |= {text for text, differs in zip(texts, differ, strict=True) if differs}
    return apart
