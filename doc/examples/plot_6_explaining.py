"""
Which columns matter, and how
=============================

Patients are readmitted more often if they are old, if their potassium is far from normal or was not
measured, if they came as emergencies, and in winter. Their blood group and height play no part.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from skbayesdisc import DiscretizedPosteriorMLPClassifier
from skbayesdisc.plotting import EffectDisplay, ImportanceDisplay

rng, n = np.random.default_rng(0), 800
X = pd.DataFrame(
    {
        "age": rng.integers(20, 90, n),
        "potassium": np.where(rng.random(n) < 0.15, np.nan, rng.normal(4.2, 0.6, n).round(1)),
        "admission": rng.choice(["emergency", "planned", "transfer"], n),
        "discharged": pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 730, n), "D"),
        "blood group": rng.choice(["A", "B", "AB", "O"], n),
        "height": rng.normal(170, 10, n).round(),
    }
)
risk = (
    (X["age"] - 55) / 20
    + (2 * (X["potassium"] - 4.2) ** 2).fillna(2)
    + 1.5 * (X["admission"] == "emergency")
    + np.cos(2 * np.pi * X["discharged"].dt.day_of_year / 365)
)
y = np.where(risk > rng.logistic(2, 1, n), "readmission", "none")
model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(X, y)

# %%
# A grey interval reaches zero: the data have not shown that the column matters.
ImportanceDisplay.from_estimator(model, X)
plt.show()

# %%
# The bands are 90% credible intervals. They widen where patients are few.
_, axes = plt.subplots(2, 2, figsize=(9, 6), sharey=True, layout="constrained")
for column, ax in zip(X.columns[:4], axes.flat, strict=True):
    EffectDisplay.from_estimator(model, X, column, ax=ax)
plt.show()
