"""The manual's pages on the format are enough to predict from a file."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skbayesdisc import save
from skbayesdisc._records import Record
from tests.common import each_estimator, each_regressor, frame
from tests.reference import format as reference

PAGES = Path(__file__).parents[1] / "doc" / "format"
ROWS = [[0.3, "red"], [5.5, "blue"], [-40.0, "green"], [None, "pink"]]
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


@each_estimator
def test_probabilities(make, tmp_path):
    model = make(class_weight={0: 3}).fit(*frame())
    save(model, tmp_path / "model.zip")
    expected = [reference.probabilities(tmp_path / "model.zip", row) for row in ROWS]
    assert_allclose(model.predict_proba(ROWS), expected, rtol=1e-9)


@each_regressor
@pytest.mark.parametrize("label", [np.exp, lambda x: np.round(3 * x.clip(0))])
def test_distributions(make, label, tmp_path):
    X, _ = frame()
    model = make().fit(X, label(X["size"]))
    save(model, tmp_path / "model.zip")
    for y in -1, 0, 0.7, 3, 40:
        expected = [reference.cdf(tmp_path / "model.zip", row, y) for row in ROWS]
        assert_allclose(model.predict_cdf(ROWS, y), expected, atol=1e-9)


@pytest.mark.parametrize("kind", Record.kinds)
def test_every_record_is_described(kind):
    assert any(f"``{kind}``" in page.read_text("utf-8") for page in PAGES.iterdir())
