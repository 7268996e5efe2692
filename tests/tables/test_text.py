"""Free text: which words become inputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency

from skbayesdisc._tables.readers.association import linear_p_value, p_values
from tests.tables.helpers import fit

WORDS = np.array([f"word{i}" for i in range(300)])


def sentences(rng, n_rows=200):
    return [" ".join(rng.choice(WORDS, 8)) for _ in range(n_rows)]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_the_test_of_a_word_is_the_g_test():
    table = [[12, 8], [30, 150]]
    expected = chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
    p = p_values(np.array(table[:1]), np.array([20]), np.sum(table, axis=0), 200)
    assert_allclose(p, expected)


def test_the_linear_test_on_indicators_is_pearsons():
    table = np.array([[12, 8], [30, 150], [9, 11]])
    p = linear_p_value(np.eye(3), table, table.sum(axis=1))
    assert_allclose(p, chi2_contingency(table).pvalue)


@pytest.mark.parametrize("numeric", [False, True])
def test_a_word_that_tells_of_the_label_is_a_keyword(rng, numeric):
    angry = rng.random(200) < 0.2
    cells = [
        text + " Refund." * int(flag) for text, flag in zip(sentences(rng), angry, strict=True)
    ]
    labels = 2 * angry + rng.normal(size=200) if numeric else angry ^ (rng.random(200) < 0.1)
    column = fit(cells, labels=labels if numeric else labels.astype(int))
    assert (column.kind, column.note, column.reader.keywords[0]) == ("text", "", "refund")
    assert (column.read(["a REFUND, please", "no", None])[:, 0] > 0).tolist() == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize("repeats", [1, 3])
def test_noise_seldom_has_a_keyword_even_after_a_join(rng, repeats):
    columns = [
        fit(sentences(rng) * repeats, labels=np.tile(rng.integers(2, size=200), repeats))
        for _ in range(20)
    ]
    assert np.mean([len(column.reader.keywords) for column in columns]) < 0.5


def test_topics_part_texts_of_two_vocabularies(rng):
    topic = np.arange(200) % 2
    fields = fit([" ".join(rng.choice(WORDS[k::2], 8)) for k in topic]).fields
    fitted = fields @ np.linalg.lstsq(fields, 2 * topic - 1, rcond=None)[0]
    assert ((fitted > 0) == topic).all()


def test_no_rare_word_is_kept(rng):
    cells = [f"{text} patient{i // 2}" for i, text in enumerate(sentences(rng))]
    reader = fit(cells, labels=np.arange(200) // 2 % 2).reader
    assert not [word for word in reader.words + reader.keywords if word.startswith("patient")]


def test_the_letters_of_a_code_and_its_absence_can_be_keywords():
    deck = np.arange(120) % 3
    cells = [None if d == 2 else f"{'CE'[d]}{i}" for i, d in enumerate(deck)]
    assert set(fit(cells, labels=deck).reader.keywords) == {"c", "e", ""}
    assert fit(cells).kind == "ignored"


def test_text_without_spaces_has_words(rng):
    cells = ["".join(rng.choice(list("天地人山川日月水火木金土退"), 6)) for _ in range(100)]
    assert fit(cells, labels=[int("退" in cell) for cell in cells]).reader.keywords[0] == "退"


def test_lists_of_tags_are_text(rng):
    cells = [rng.choice(WORDS[:20], 4).tolist() for _ in range(100)]
    column = fit(cells, labels=[int("word3" in cell) for cell in cells])
    assert column.reader.keywords[0] == "word3"


def test_a_few_phrases_are_categories():
    assert fit([f"some phrase of kind {i}" for i in range(20)] * 5).kind == "category"


def test_names_are_not_kept_unless_they_tell_of_the_label(rng):
    names = [" ".join(rng.choice(np.char.title(WORDS[:40]), 3)) for _ in range(200)]
    sex = np.arange(200) % 2
    assert fit(names, labels=sex).kind == "ignored"
    titled = [f"{['Mr', 'Mrs'][k]}. {name}" for k, name in zip(sex, names, strict=True)]
    assert fit(titled, labels=sex).reader.keywords == ("mr", "mrs")
