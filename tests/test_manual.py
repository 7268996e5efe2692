"""The code in the README and the guide runs."""

import doctest
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [page for page in sorted(ROOT.glob("doc/*.rst")) if b">>> " in page.read_bytes()]


def test_readme():
    readme, names = (ROOT / "README.md").read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", readme, re.DOTALL):
        exec(block, names)
    assert names["classifier"].column_kinds_.tolist() == ["date", "number", "category"]
    assert names["proba"][0, 1] > 0.6
    assert 150_000 < names["interval"][0, 0] < names["mean"][0] < names["interval"][0, 1]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    assert doctest.testfile(str(page), module_relative=False, encoding="utf-8").failed == 0
