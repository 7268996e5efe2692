"""A model saved by 0.1.0 keeps that release's readings."""

from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

from skbayesdisc import load

FOLDER = Path(__file__).parents[1] / "version_1"


@pytest.mark.parametrize("name", ["discretized", "lie", "ensemble"])
def test_other_cases_and_marks_stay_unseen_levels(name):
    model = load(FOLDER / f"{name}.zip")

    def proba(colour):
        return model.predict_proba({"size": 0.2, "colour": colour})

    assert model.column_kinds_.tolist() == ["number", "category", "ignored"]
    for colour in "Red", "?", "n/a":
        assert_array_equal(proba(colour), proba("pink"))
    for colour in "red", None:
        assert (proba(colour) != proba("pink")).all()
