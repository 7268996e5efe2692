"""
A messy table in a pipeline
===========================

Text, gaps, a typing error and an identifier go in as they are. Only the date needs a step of our
own, since only we know what about it matters.
"""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
n_rows = 600
customers = pd.DataFrame(
    {
        "id": [f"C{number:05}" for number in range(n_rows)],
        "joined": pd.Timestamp("2024-01-01")
        - pd.to_timedelta(rng.integers(1500, size=n_rows), "D"),
        "plan": rng.choice(["basic", "plus", "family"], n_rows),
        "bill": rng.lognormal(3.5, 0.5, n_rows),
        "height": rng.normal(170, 10, n_rows),
    }
)
log_odds = (
    2 * (customers["plan"] == "basic")
    + 3 * (np.log(customers["bill"]) - 3.5)
    - (pd.Timestamp("2024-01-01") - customers["joined"]).dt.days / 400
)
outcome = np.where(log_odds + rng.logistic(size=n_rows) > 0, "left", "stayed")
customers.loc[rng.random(n_rows) < 0.1, "plan"] = None
customers.loc[rng.random(n_rows) < 0.1, "bill"] = np.nan
customers.loc[3, "bill"] = 1e9
customers.head()

# %%
# The defaults need no search, but the estimator goes through one like any other.
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from skbayesdisc import DiscretizedPosteriorMLPClassifier


def days_since_joining(frame):
    """Replace the date by an age."""
    return frame.assign(joined=(pd.Timestamp("2024-01-01") - frame["joined"]).dt.days)


pipeline = Pipeline(
    [
        ("dates", FunctionTransformer(days_since_joining)),
        ("model", DiscretizedPosteriorMLPClassifier(random_state=0)),
    ]
)
grid = {"model__hidden_layer_sizes": [(), (16,)]}
X_train, X_test, y_train, y_test = train_test_split(customers, outcome, random_state=0)
search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3).fit(X_train, y_train)
print(search.best_params_, f"test log loss {-search.score(X_test, y_test):.3f}")

# %%
# The importances are those of our own columns, and the reliability diagram is scikit-learn's.
import matplotlib.pyplot as plt
from sklearn.calibration import CalibrationDisplay

model = search.best_estimator_["model"]
_, (left, right) = plt.subplots(ncols=2, figsize=(10, 4), layout="constrained")
left.barh(model.feature_names_in_, model.feature_importances_)
left.set(xlabel="Importance")
CalibrationDisplay.from_estimator(search, X_test, y_test, strategy="quantile", ax=right)
plt.show()
