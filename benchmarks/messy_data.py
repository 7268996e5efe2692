"""Made-up columns of the sorts that raw tables have, for the benchmarks of reading them."""

import numpy as np
import pandas as pd

_FORMS = ["{}kg", "{} kmpl", "${}", "USD {}", "{}%", "{} €", "{}"]
_GAP_MARKS = ["?", "n/a", "-", "NA"]
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
VOCABULARY = np.array(
    [a + b + c for a in _SYLLABLES[:30] for b in _SYLLABLES[30:40] for c in "nrst"]
)


def times(rng: np.random.Generator, n_rows: int) -> pd.Series:
    """Draw moments over five years."""
    seconds = rng.integers(5 * 365 * 86400, size=n_rows)
    return pd.Series(pd.Timestamp("2015-01-01") + pd.to_timedelta(seconds, "s"))


def sentences(rng: np.random.Generator, n_rows: int) -> list[str]:
    """Draw 5 to 15 words a row from 1,200, whose frequencies follow Zipf's law."""
    frequencies = 1 / np.arange(3, len(VOCABULARY) + 3)
    words = rng.choice(VOCABULARY, (n_rows, 15), p=frequencies / frequencies.sum())
    return [" ".join(row[:n]) for row, n in zip(words, rng.integers(5, 16, n_rows), strict=True)]


def written(rng: np.random.Generator, numbers: pd.Series) -> list[str]:
    """Write numbers with one unit or currency, with thousands marks, and with marks for gaps."""
    form, marks = rng.choice(_FORMS), str.maketrans(",.", rng.choice([",.", ",.", ".,"]))
    return [
        rng.choice(_GAP_MARKS) if np.isnan(x) else form.format(f"{x:,}".translate(marks))
        for x in numbers.astype(float)
    ]


def miscased(rng: np.random.Generator, levels: pd.Series) -> list[str]:
    """Change the case of one level in ten, and mark the gaps."""
    styles = rng.choice([str, str.upper, str.title, str.lower], len(levels), p=[0.85, *[0.05] * 3])
    pairs = zip(styles, levels, strict=True)
    return ["?" if pd.isna(level) else style(str(level)) for style, level in pairs]
