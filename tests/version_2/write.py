"""Write the model files beside this script: ``python -m tests.version_2.write``.

They stand for files that users hold. Once a release has shipped version 2, never write them again.
"""

import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from skbayesdisc import save
from tests.common import discretized, discretized_regressor, ensemble, lie, lie_regressor

FOLDER = Path(__file__).parent

_ROWS = np.arange(48)
X = pd.DataFrame(
    {
        "size": [np.nan, *np.linspace(-2, 3, 47) ** 3],
        "colour": ["red"] * 20 + ["green", None] * 4 + ["blue"] * 20,
        "price": [f"${1000 + row * 37 % 500:,}" for row in _ROWS],
        "day": [f"{13 + row % 15} Mar {2000 + row % 11}" for row in _ROWS],
        "note": [f"the parcel {row} came {'late' if row < 24 else 'early'} today" for row in _ROWS],
    }
)
CLASSES, COUNTS = np.repeat(["no", "yes"], 24), np.maximum(_ROWS - 15, 0) // 2
PROBE = pd.DataFrame(
    {
        "size": [-3, 0.2, np.nan, 60],
        "colour": ["RED", None, "blue", "pink"],
        "price": ["$1,200", None, "$900", "$1,000,000"],
        "day": ["2004-03-20", "15 Mar 2001", None, "1 Jan 2030"],
        "note": ["came late", "early", None, "lost"],
    }
)
MODELS = {
    "discretized": (partial(discretized, class_weight="balanced", n_bisections=7), CLASSES),
    "lie": (lie, CLASSES),
    "ensemble": (partial(ensemble, integration="code"), CLASSES),
    "discretized_regressor": (partial(discretized_regressor, n_bisections=7), COUNTS),
    "lie_regressor": (lie_regressor, np.exp(_ROWS / 20)),
}


def predictions(model):
    if hasattr(model, "classes_"):
        return model.predict_proba(PROBE)
    return np.c_[model.predict(PROBE), model.predict_cdf(PROBE, 3)]


if __name__ == "__main__":
    expected = {}
    for name, (make, y) in MODELS.items():
        model = make(hidden_layer_sizes=(4,)).fit(X, y)
        save(model, FOLDER / f"{name}.zip")
        expected[name] = predictions(model).tolist()
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
