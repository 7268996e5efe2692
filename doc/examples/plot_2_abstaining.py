"""
Abstaining on uncertain rows
============================

A model that may pass its hardest rows to a person makes far fewer errors on the rest.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from skbayesdisc import DiscretizedPosteriorMLPClassifier
from skbayesdisc.plotting import RiskCoverageDisplay

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(
    X, y, train_size=150, stratify=y, random_state=0
)
model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(X_train, y_train)

# %%
# Each curve keeps the rows that one measure finds most certain.
proba, uncertainty = model.predict_proba(X_test), model.predict_uncertainty(X_test)
display = RiskCoverageDisplay.from_predictions(y_test, proba, name="Largest probability")
for name in "total", "epistemic":
    RiskCoverageDisplay.from_predictions(
        y_test, proba, uncertainty=getattr(uncertainty, name), name=name.title(), ax=display.ax_
    )
plt.show()

# %%
# In use, a threshold decides row by row.
wrong = model.predict(X_test) != y_test
for threshold in 0.0, 0.5, 0.8:
    answered = proba.max(axis=1) >= threshold
    print(
        f"At a probability of {threshold} or more: {np.mean(answered):.0%} answered, "
        f"{np.mean(wrong[answered]):.1%} of them wrongly"
    )
