"""Oversize input is refused before it is allocated."""

import subprocess
import sys

import pytest

SCRIPT = """
import resource
import numpy as np, pandas as pd
from skbayesdisc import DiscretizedPosteriorMLPClassifier

rng = np.random.default_rng(0)
levels = np.array([f"level {i}" for i in range(256)], object)
wide = pd.DataFrame(levels[rng.integers(256, size=(20_000, 300))]), np.arange(20_000) % 2
prices = rng.normal(size=(50_000, 3)), rng.integers(10**6, size=50_000)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28,) * 2)
for X, y in wide, prices:
    try:
        DiscretizedPosteriorMLPClassifier().fit(X, y)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory is Linux's.")
def test_refusals_name_the_limit_and_need_little_memory():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    cells, classes = result.stdout.splitlines()
    assert "limit of 500,000,000 cells" in cells
    assert "limit of 1,000 classes" in classes
    assert "DiscretizedPosteriorMLPRegressor" in classes
