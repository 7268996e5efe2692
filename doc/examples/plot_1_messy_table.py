"""
A messy table
=============

Money as text, dates, free text, stray marks, a typing error and an identifier go in as they are.
"""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
n_rows = 600
bill, days = rng.lognormal(3.5, 0.5, n_rows), rng.integers(1500, size=n_rows)
phrases = ["called about the invoice", "asked for a refund", "moved house", "wants a new phone"]
phrases += ["line was down", "happy with the speed", "will call back", "changed the password"]
customers = pd.DataFrame(
    {
        "customer_id": range(1000, 1000 + n_rows),
        "joined": (pd.Timestamp("2024-01-01") - pd.to_timedelta(days, "D")).strftime("%d %b %Y"),
        "plan": rng.choice(["basic", "plus", "family"], n_rows),
        "bill": [f"${amount:,.2f}" for amount in bill],
        "height": [f"{height:.0f} cm" for height in rng.normal(170, 10, n_rows)],
        "notes": [", ".join(rng.choice(phrases, 3, replace=False)) for _ in range(n_rows)],
    }
)
log_odds = 2 * (customers["plan"] == "basic") + 2 * customers["notes"].str.contains("refund")
log_odds += 3 * (np.log(bill) - 3.5) - days / 400
outcome = np.where(log_odds + rng.logistic(size=n_rows) > 0, "left", "stayed")
customers.loc[rng.random(n_rows) < 0.1, "plan"] = None
customers.loc[rng.random(n_rows) < 0.1, "bill"] = "n/a"
customers.loc[3, ["plan", "bill"]] = " Basic", "$1,000,000,000"
customers.head()

# %%
# The fit warns of the one column that it ignores, and says what it took each column for.
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from skbayesdisc import DiscretizedPosteriorMLPClassifier

X_train, X_test, y_train, y_test = train_test_split(customers, outcome, random_state=0)
model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(X_train, y_train)
print(dict(zip(model.feature_names_in_, model.column_kinds_, strict=True)))
print(f"test log loss {log_loss(y_test, model.predict_proba(X_test)):.3f}")

# %%
# A new customer can be a dict, in other spellings and without the identifier.
customer = {"joined": "2023-11-05", "plan": "BASIC", "bill": 61.5, "height": "1.8 m"}
model.predict_proba(customer | {"notes": "Wants a refund!"})

# %%
# The importances are those of our own columns, and the reliability diagram is scikit-learn's.
import matplotlib.pyplot as plt
from sklearn.calibration import CalibrationDisplay

from skbayesdisc.plotting import ImportanceDisplay

_, (left, right) = plt.subplots(ncols=2, figsize=(10, 4), layout="constrained")
ImportanceDisplay.from_estimator(model, X_test, ax=left)
CalibrationDisplay.from_estimator(model, X_test, y_test, strategy="quantile", name="Ours", ax=right)
plt.show()
