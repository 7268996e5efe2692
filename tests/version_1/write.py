"""Write the model files beside this script: ``python -m tests.version_1.write``.

They stand for files that users hold. Once a release has shipped version 1, never write them again.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from skbayesdisc import save
from tests.common import discretized, ensemble, lie

FOLDER = Path(__file__).parent
MODELS = {"discretized": discretized, "lie": lie, "ensemble": ensemble}

X = pd.DataFrame(
    {
        "size": [np.nan, *np.linspace(-2, 3, 39) ** 3],
        "colour": ["red"] * 16 + ["green", None] * 4 + ["blue"] * 16,
        "id": [f"row {i}" for i in range(40)],
    }
)
Y = ["no"] * 20 + ["yes"] * 20
PROBE = pd.DataFrame(
    {"size": [-3, 0.2, np.nan, 1e9], "colour": ["red", None, "blue", "pink"], "id": "new"}
)

if __name__ == "__main__":
    expected = {}
    for name, make in MODELS.items():
        model = make().fit(X, Y)
        save(model, FOLDER / f"{name}.zip")
        expected[name] = model.predict_proba(PROBE).tolist()
    (FOLDER / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
