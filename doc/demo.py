"""Fit the ensemble on scikit-learn's breast cancer table, beside MLPClassifier."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold, cross_validate
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skbayesdisc import PosteriorEnsembleClassifier

data = load_breast_cancer()
X, y = data.data, data.target_names[data.target]
folds = list(StratifiedKFold(3, shuffle=True, random_state=0).split(X, y))
models = {
    "MLPClassifier, scaled": make_pipeline(
        StandardScaler(), MLPClassifier(max_iter=1000, random_state=0)
    ),
    "PosteriorEnsembleClassifier": PosteriorEnsembleClassifier(random_state=0),
}

print(f"Breast cancer, {len(X)} rows: means over {len(folds)} folds\n")
print(f"{'':30}{'log loss':>10}{'accuracy':>10}{'seconds':>10}")
fitted = {}
for name, model in models.items():
    scores = cross_validate(
        model, X, y, cv=folds, scoring=["neg_log_loss", "accuracy"], return_estimator=True
    )
    fitted[name] = scores["estimator"]
    print(
        f"{name:30}{-scores['test_neg_log_loss'].mean():10.3f}"
        f"{scores['test_accuracy'].mean():10.3f}{scores['fit_time'].mean():10.1f}"
    )

ensemble, (_, rows) = fitted["PosteriorEnsembleClassifier"][0], folds[0]
malignant = ensemble.predict_proba(X[rows])[:, list(ensemble.classes_).index("malignant")]
total, aleatoric, epistemic = ensemble.predict_uncertainty(X[rows])
print("\nThe ensemble's least certain rows in the first test fold (uncertainty in nats)\n")
print(f"{'row':>4}{'truth':>11}{'P(malignant)':>14}{'aleatoric':>11}{'epistemic':>11}")
for i in np.argsort(-total)[:5]:
    print(
        f"{rows[i]:4}{y[rows[i]]:>11}{malignant[i]:14.2f}{aleatoric[i]:11.2f}{epistemic[i]:11.2f}"
    )
