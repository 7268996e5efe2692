"""The Lie-group estimators, at defaults, against scikit-learn's networks on 50,000 simulated rows.

python -m benchmarks.lie_rows
"""

import time
import warnings

from sklearn.datasets import make_classification, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import get_scorer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from skbayesdisc import LieGroupBayesClassifier, LieGroupBayesRegressor

N_ROWS, N_TEST = 50_000, 10_000


def main() -> None:
    """Print each model's test log loss or RMSE, and the processor seconds of its fit."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    shape = N_ROWS + N_TEST, 20
    classes = make_classification(*shape, n_informative=10, n_classes=3, random_state=0)
    numbers = make_friedman1(*shape, noise=1, random_state=0)
    for (X, y), metric, kinds in [
        (classes, "log_loss", [LieGroupBayesClassifier, MLPClassifier]),
        (numbers, "root_mean_squared_error", [LieGroupBayesRegressor, MLPRegressor]),
    ]:
        for kind in kinds:
            with threadpool_limits(1):
                start = time.process_time()
                model = kind(random_state=0).fit(X[:N_ROWS], y[:N_ROWS])
                seconds = time.process_time() - start
            score = -get_scorer(f"neg_{metric}")(model, X[N_ROWS:], y[N_ROWS:])
            print(f"{kind.__name__:25}{metric:25}{score:8.4f}{seconds:8.1f} s", flush=True)


if __name__ == "__main__":
    main()
