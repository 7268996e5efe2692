"""Draw images/uncertainty.png, the picture in the README and the guide."""

from pathlib import Path

from sklearn.datasets import make_moons

from skbayesdisc import PosteriorEnsembleClassifier
from skbayesdisc.plotting import UncertaintyDisplay

X, y = make_moons(200, noise=0.25, random_state=0)
model = PosteriorEnsembleClassifier(random_state=0).fit(X, y)
display = UncertaintyDisplay.from_estimator(model, X, y)
display.figure_.savefig(Path(__file__).parent / "images" / "uncertainty.png", dpi=90)
