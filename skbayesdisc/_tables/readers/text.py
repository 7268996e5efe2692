"""Columns of free text: the words that tell of the label, and the topics of the rest."""

from __future__ import annotations

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from scipy import sparse
from scipy.stats import false_discovery_control
from sklearn.utils.extmath import randomized_svd

from skbayesdisc._tables.cells import Cells, Value, is_gap, spell
from skbayesdisc._tables.readers import association
from skbayesdisc._tables.readers.base import DIRECT, MOST, Choice, Column, Reader, Reading

# Chinese and Japanese have no spaces, so each character is a word; so is each of these signs.
_SINGLES = "\u3040-\u30ff\u3400-\u9fff!?$£€%\u2600-\u27bf\U0001f300-\U0001faff"
_WORD = re.compile(rf"[{_SINGLES}]|[^\W_{_SINGLES}]+")
_CODE_PREFIX = re.compile(r"\b[^\W\d_]+(?=\d)")

_FEWEST_TEXTS = 3  # A word that fewer texts hold teaches nothing, and could single one out.
_MOST_WORDS = 4096  # The commonest; they cover about 90% of running English.
_MOST_KEYWORDS = 128  # Each is an input; the topics carry the rest.
_MOST_TEXTS = 20_000  # Enough to find words and topics; more would only cost time.
# Many small effects of words need many topics. Idle text keeps few, since each costs time.
_MOST_TOPICS, _TEXTS_A_TOPIC, _IDLE_TOPICS = 64, 5, 8
_TEXTS_FOR_A_MEAN = 1000  # They give a share to within 2%.
# Cells with at least this many words, on average, are prose. People's names have up to four.
_PROSE, _PROSE_IN_CAPITALS = 3, 5
# The share of keywords that may be there by chance. Codes and names are usually noise.
_FALSE_IN_PROSE, _FALSE_IN_CODES = 0.1, 0.01
_KEYWORD_GAIN = 2.0  # As far as a flag's score moves: a keyword has shown that it matters.
# The topics' joint standard deviation is a column's if the labels follow them at this significance.
# If not they are faint, so that idle text costs little; the prior's scale can still raise them.
_SIGNIFICANCE, _CLEAR, _FAINT = 0.02, 1.0, 0.1


@dataclass(frozen=True, eq=False)
class Text(Reader, kind="text"):
    """Reads which ``keywords`` a cell holds, then the mean direction of its ``words``.

    The second part is the sum of those words' ``loadings`` (words, topics), over the root of their
    number.
    """

    keywords: tuple[str, ...]
    words: tuple[str, ...]
    loadings: np.ndarray

    def __post_init__(self) -> None:
        self.require_shape((len(self.words), self.loadings.shape[-1]), "loadings")
        self.require(self.sorts, "a keyword or a topic")

    @property
    def sorts(self) -> tuple[int, ...]:
        """The sort of each field."""
        return (DIRECT,) * (len(self.keywords) + self.loadings.shape[1])

    def read(self, cells: Cells) -> Reading:
        """Read the cells."""
        bags = [words_of(value) for value in cells.values]
        keywords, words = (_presence(bags, positions) for positions in self._positions)
        topics = words @ self.loadings / _lengths(words)
        fields = np.hstack([_KEYWORD_GAIN * keywords.toarray(), topics])
        return Reading(fields[cells.codes], np.zeros(len(cells), bool))

    @cached_property
    def _positions(self) -> tuple[dict[str, int], dict[str, int]]:
        return _numbered(self.keywords), _numbered(self.words)


def choose_text(column: Column, *, prose: bool) -> Choice | None:
    """Fit a reader of keywords and, for ``prose``, of topics; None if there are none."""
    values = column.cells.values
    order = sorted(range(len(values)), key=lambda i: spell(values[i]))
    order = order[:: math.ceil(len(order) / _MOST_TEXTS)]
    bags = [words_of(values[i]) for i in order]
    counts = Counter(chain.from_iterable(bags))
    # The one blank text stands for all the rows that are blank.
    usable = [w for w, n in counts.items() if _FEWEST_TEXTS <= n < len(bags) or not w]
    words = tuple(sorted(usable, key=lambda word: (-counts[word], word))[:_MOST_WORDS])
    if not words:
        return None
    presence = _presence(bags, _numbered(words))
    yeses, n = _trials(column, order)
    by_word = (presence.T @ yeses).toarray(), presence.T @ n
    p = false_discovery_control(association.p_values(*by_word, yeses.sum(axis=0), n.sum()))
    best = np.argsort(p, kind="stable")[:_MOST_KEYWORDS]
    keywords = [words[i] for i in best if p[i] < (_FALSE_IN_PROSE if prose else _FALSE_IN_CODES)]
    loadings = _topics(presence) if prose else np.empty((0, 0))
    if loadings.size:
        topics, yeses = presence @ loadings / _lengths(presence), yeses.toarray()
        tests = (
            association.linear_p_value(t, yeses, n) for t in (topics[:, :_IDLE_TOPICS], topics)
        )
        matter = 2 * min(tests) < _SIGNIFICANCE  # Bonferroni's correction.
        loadings = _CLEAR * loadings if matter else _FAINT * loadings[:, :_IDLE_TOPICS]
    elif not keywords:
        return None
    return Choice(Text(column.position, tuple(keywords), words[: len(loadings)], loadings))


def is_prose(column: Column) -> bool:
    """Tell whether a column's distinct values are phrases or lists of tags, and not just names."""
    texts = sorted(value for value in column.filled if isinstance(value, str))
    texts = texts[:: math.ceil(len(texts) / _TEXTS_FOR_A_MEAN) or 1]
    words = [word for text in texts for word in _WORD.findall(text) if not word.isdecimal()]

    def share(pattern: str) -> float:
        return sum(bool(re.search(pattern, text)) for text in texts) / (len(texts) or 1)

    if share(r"\D[,;|]\D") > 0.5 and len(set(words)) < len(texts) / 2:
        return True  # Lists of tags, from a small vocabulary.
    are_names = sum(word.istitle() for word in words) > MOST * len(words)
    enough = _PROSE_IN_CAPITALS if are_names else _PROSE
    return len(words) >= enough * len(texts) and share(rf"[\s,;|]|[{_SINGLES}]{{2}}") > 0.5


def words_of(value: Value) -> set[str]:
    """Give a cell's words, and the letters that begin its codes. A gap has the empty word."""
    if is_gap(value):
        return {""}
    text = spell(value).casefold()
    return {*_WORD.findall(text), *_CODE_PREFIX.findall(text)}


def _numbered(words: tuple[str, ...]) -> dict[str, int]:
    return {word: position for position, word in enumerate(words)}


def _presence(bags: list[set[str]], positions: dict[str, int]) -> sparse.csr_array:
    """Mark the words (texts, words) that each text holds."""
    held = [sorted(positions[word] for word in bag if word in positions) for bag in bags]
    indices = np.fromiter(chain.from_iterable(held), np.int32)
    starts = np.cumsum([0, *map(len, held)], dtype=np.int32)
    return sparse.csr_array((np.ones(len(indices)), indices, starts), (len(bags), len(positions)))


def _lengths(presence: sparse.csr_array) -> np.ndarray:
    return np.sqrt(np.diff(presence.indptr).clip(min=1))[:, None]


def _trials(column: Column, order: list[int]) -> tuple[sparse.csr_array, np.ndarray]:
    """Count a text once, however often a join repeats it, and a gap once a row."""
    totals = np.array(list(column.totals.values()))[order]
    typical = np.median(totals)
    n = np.where([is_gap(column.cells.values[i]) for i in order], totals / typical, 1)
    return association.outcomes(column)[order].multiply((n / totals)[:, None]).tocsr(), n


def _topics(presence: sparse.csr_array) -> np.ndarray:
    """Find the words' leading directions, rare ones weighing more: latent semantic analysis."""
    n_texts, n_words = presence.shape
    n_topics = min(_MOST_TOPICS, n_texts // _TEXTS_A_TOPIC, n_words)
    if not n_topics:
        return np.empty((0, 0))
    rarity = np.sqrt(np.log(n_texts / presence.sum(axis=0)))  # In full it buries common words.
    rows = presence.multiply(1 / _lengths(presence)).tocsr()
    _, _, directions = randomized_svd(rows.multiply(rarity).tocsr(), n_topics, random_state=0)
    loadings = rarity[:, None] * directions.T
    size = np.sqrt((rows @ loadings).var(axis=0).sum())
    return loadings / size if size > association.NEGLIGIBLE else np.empty((0, 0))
