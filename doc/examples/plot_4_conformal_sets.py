"""
Conformal sets with MAPIE
=========================

Conformal prediction turns probabilities into sets of labels that hold the true one at a chosen
rate, on average over rows like the held-out ones. The better the probabilities, the smaller the
sets. MAPIE takes our estimators as it takes any classifier.
"""

import matplotlib.pyplot as plt
import numpy as np
from mapie.classification import SplitConformalClassifier
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from skbayesdisc import DiscretizedPosteriorMLPClassifier

X, y = load_digits(return_X_y=True)
X_train, X_rest, y_train, y_rest = train_test_split(
    X, y, train_size=150, stratify=y, random_state=0
)
X_held, X_test, y_held, y_test = train_test_split(X_rest, y_rest, test_size=0.5, random_state=0)
model = DiscretizedPosteriorMLPClassifier(random_state=0).fit(X_train, y_train)

levels = [0.95, 0.99]
conformal = SplitConformalClassifier(model, confidence_level=levels).conformalize(X_held, y_held)
_, sets = conformal.predict_set(X_test)  # Of shape (rows, classes, levels).

# %%
# A higher rate costs larger sets.
sizes = sets.sum(axis=1)
coverage = sets[np.arange(len(y_test)), y_test].mean(axis=0)
for level, covered, size in zip(levels, coverage, sizes.mean(axis=0), strict=True):
    print(f"Asked for {level:.0%}, got {covered:.1%}, with {size:.2f} labels a set")

_, ax = plt.subplots(layout="constrained")
ax.hist(sizes, np.arange(sizes.max() + 2) - 0.5, label=[f"{level:.0%}" for level in levels])
ax.set(xlabel="Labels in the set", ylabel="Test rows", xticks=range(sizes.max() + 1))
ax.legend(title="Coverage asked for")
plt.show()
