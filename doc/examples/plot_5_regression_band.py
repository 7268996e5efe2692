"""
A band for a skewed label that is often zero
============================================

Daily rain is zero on most dry days and has a long tail on humid ones. The regressor is told none of
that, and its bands follow the truth.
"""

import matplotlib.pyplot as plt
import numpy as np

from skbayesdisc import DiscretizedPosteriorMLPRegressor
from skbayesdisc.metrics import interval_coverage

rng = np.random.default_rng(0)


def rain(humidity):
    """Simulate millimetres of rain."""
    wet = rng.logistic(60, 9, humidity.shape) < humidity
    return wet * rng.gamma(1.5, np.exp(humidity / 35 - 1))


humidity = rng.uniform(20, 100, 400)
millimetres = rain(humidity)
model = DiscretizedPosteriorMLPRegressor(random_state=0).fit(humidity[:, None], millimetres)

# %%
# The lower end of a band is exactly zero wherever a dry day is likely enough.
grid = np.linspace(20, 100, 161)[:, None]
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for coverage, alpha in (0.9, 0.2), (0.5, 0.4):
    band = model.predict_interval(grid, coverage=coverage).T
    left.fill_between(grid[:, 0], *band, color="C0", alpha=alpha, lw=0, label=f"{coverage:.0%}")
left.plot(grid, model.predict(grid), label="Mean")
truth = rain(np.tile(grid, 20_000))
left.plot(grid, np.quantile(truth, 0.95, axis=1), "k:", label="True 95th percentile")
left.scatter(humidity, millimetres, s=5, color="0.3")
left.set(xlabel="Humidity (%)", ylabel="Rain (mm)")
left.legend()

right.plot(grid, 1 - model.predict_cdf(grid, 0), label="Predicted")
right.plot(grid, (truth > 0).mean(axis=1), "k:", label="True")
right.set(xlabel="Humidity (%)", ylabel="Probability of any rain")
right.legend()
plt.show()

# %%
# Where zero is an end of the interval, all dry days count as inside, so coverage is above 90%.
fresh = rng.uniform(20, 100, 5000)
print(f"{interval_coverage(rain(fresh), model.predict_interval(fresh[:, None])):.1%}")
