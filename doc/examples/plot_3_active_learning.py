"""
Choosing what to label next
===========================

A label teaches most where the posterior's draws disagree, which is what ``epistemic`` measures.
Buy few labels between fits: the top rows of one ranking tend to resemble each other, and a large
batch of them can teach less than a random one.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from skbayesdisc import DiscretizedPosteriorMLPClassifier

X, y = load_breast_cancer(return_X_y=True)
X_pool, X_test, y_pool, y_test = train_test_split(X, y, stratify=y, random_state=0)
budgets = range(10, 41, 5)


def learning_curve(strategy, seed):
    """Start from five rows a class, buy labels in batches, and give the test log losses."""
    rng = np.random.default_rng(seed)
    labelled = np.zeros(len(y_pool), bool)
    for label in np.unique(y_pool):
        labelled[rng.choice(np.flatnonzero(y_pool == label), 5, replace=False)] = True
    model = DiscretizedPosteriorMLPClassifier(random_state=seed)
    losses = []
    for budget in budgets:
        if n_new := budget - labelled.sum():
            pool = np.flatnonzero(~labelled)
            if strategy == "epistemic":
                priority = model.predict_uncertainty(X_pool[pool]).epistemic
            else:
                priority = rng.random(len(pool))
            labelled[pool[np.argsort(-priority)[:n_new]]] = True
        model.fit(X_pool[labelled], y_pool[labelled])
        losses.append(log_loss(y_test, model.predict_proba(X_test)))
    return losses


# %%
# Thin lines are single runs, and thick ones their means.
_, ax = plt.subplots(layout="constrained")
for strategy, colour in {"epistemic": "C0", "random": "C1"}.items():
    curves = np.array([learning_curve(strategy, seed) for seed in range(3)])
    ax.plot(budgets, curves.T, colour, linewidth=0.5)
    ax.plot(budgets, curves.mean(axis=0), colour, marker="o", label=strategy)
    print(f"{strategy}: test log loss {curves[:, -1].mean():.3f} with {budgets[-1]} labels")
ax.set(xlabel="Labels bought", ylabel="Test log loss")
ax.legend(title="Rows chosen by")
plt.show()
