"""The manual's pages on the format are enough to turn a table into inputs."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from skbayesdisc import DiscretizedPosteriorMLPClassifier, save
from skbayesdisc._records import Record
from skbayesdisc._tables.blocks import Block
from skbayesdisc._tables.cells import GAP_MARKS
from skbayesdisc._tables.readers import calendar, units
from skbayesdisc._tables.readers.base import Reader
from tests.reference import format_tables
from tests.tables.helpers import table

PAGES = Path(__file__).parents[2] / "doc" / "format"


def rows(seed, n):
    rng = np.random.default_rng(seed)
    times = pd.Timestamp("1995-01-01") + pd.to_timedelta(rng.integers(10**7, size=n), "min")
    grams, words = rng.integers(500, 2000, n), [f"w{i}" for i in range(30)]
    X = pd.DataFrame(
        {
            "id": range(n),
            "when": times,
            "size": np.where(rng.random(n) < 0.2, -999, rng.normal(size=n)),
            "day": times.strftime("%d/%m/%y"),
            "weight": [f"{g} g" if g < 1000 else f"{g / 1000} kg".replace(".", ",") for g in grams],
            "note": [" ".join(rng.choice(words, 4)) + " Late!" * (i % 2) for i in range(n)],
            "pressure": [f"{a}/{b}" for a, b in rng.integers(60, 160, (n, 2))],
            "answer": rng.choice(["yes", "no", None], n),
            "doors": rng.choice(["2", "4", "more"], n),
        }
    )
    return X.astype(object), np.arange(n) % 2


def records(path):
    """Gather a file's records by kind, with their arrays loaded."""
    found = {}
    with zipfile.ZipFile(path) as archive:

        def hook(value):
            if "array" in value:
                return np.load(io.BytesIO(archive.read(value["array"])))
            found[value.get("record")] = value
            return value

        json.loads(archive.read("model.json"), object_hook=hook)
    return found


@pytest.mark.parametrize("n_rows", [40, 300])
def test_the_pages_give_the_inputs(n_rows, tmp_path):
    with pytest.warns(UserWarning, match="Column 'id' is ignored"):
        model = DiscretizedPosteriorMLPClassifier(n_draws=8, random_state=0).fit(*rows(0, n_rows))
    save(model, tmp_path / "model.zip")
    file, (X, _) = records(tmp_path / "model.zip"), rows(1, 20)
    X.iloc[0], X.iloc[1] = None, "?"
    X.loc[2, ["answer", "doors", "weight"]] = " YES", 4.0, 1.5
    X.loc[3, ["answer", "doors", "weight"]] = "maybe", 3, "2 lb"
    X.loc[4, "answer"] = "N"
    fields = [format_tables.fields(file["schema"], row) for row in X.to_numpy()]
    component = model.posterior_.components[0]
    matrix = component.schema.read(table(X))
    assert set(format_tables.READERS) <= set(file)
    assert_allclose(fields, matrix, atol=1e-9)
    inputs = [format_tables.inputs(file["encoder"], row) for row in fields]
    assert_allclose(inputs, component.encoder.transform(matrix), atol=1e-7)


@pytest.mark.parametrize(
    ("base", "page", "transcribed"),
    [(Reader, "columns.rst", format_tables.READERS), (Block, "inputs.rst", format_tables.BLOCKS)],
)
def test_every_record_is_on_its_page(base, page, transcribed):
    kinds = {kind for kind, record in Record.kinds.items() if issubclass(record, base)}
    assert kinds == set(transcribed)
    assert all(f"``{kind}``" in (PAGES / page).read_text("utf-8") for kind in kinds)


def test_the_page_has_every_word_that_the_readers_know():
    page = (PAGES / "columns.rst").read_text("utf-8")
    names = [name for family in units.FAMILIES for name in family]
    words = {*GAP_MARKS, *units.CURRENCY_CODES, *names, *" ".join(calendar.OTHER_MONTHS).split()}
    on_page = set(page.replace(",", " ").replace("=", " ").split())
    assert words - on_page == {"", "\u2013", "\u2014", "not available", "not applicable"}
