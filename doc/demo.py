"""Fit the ensemble on scikit-learn's breast cancer table, beside MLPClassifier."""

import time

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbayesdisc import PosteriorEnsembleClassifier

data = load_breast_cancer()
X_train, X_test, y_train, y_test = train_test_split(
    data.data, data.target_names[data.target], stratify=data.target, test_size=0.5, random_state=0
)
ensemble = PosteriorEnsembleClassifier(random_state=0)
mlp = make_pipeline(StandardScaler(), MLPClassifier(max_iter=1000, random_state=0))

print(f"Breast cancer: {len(X_train)} rows to train on, {len(X_test)} to test on\n")
print(f"{'':30}{'log loss':>10}{'accuracy':>10}{'seconds':>10}")
for name, model in {"PosteriorEnsembleClassifier": ensemble, "MLPClassifier, scaled": mlp}.items():
    start = time.perf_counter()
    model.fit(X_train, y_train)
    seconds = time.perf_counter() - start
    loss = log_loss(y_test, model.predict_proba(X_test))
    print(f"{name:30}{loss:10.3f}{model.score(X_test, y_test):10.3f}{seconds:10.1f}")

malignant = ensemble.predict_proba(X_test)[:, list(ensemble.classes_).index("malignant")]
uncertainty = ensemble.predict_uncertainty(X_test)
print("\nThe ensemble's least certain test rows (uncertainty in nats)\n")
print(f"{'row':>4}{'truth':>11}{'P(malignant)':>14}{'aleatoric':>11}{'epistemic':>11}")
for row in np.argsort(-uncertainty.total)[:5]:
    print(
        f"{row:4}{y_test[row]:>11}{malignant[row]:14.2f}"
        f"{uncertainty.aleatoric[row]:11.2f}{uncertainty.epistemic[row]:11.2f}"
    )
