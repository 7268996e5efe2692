"""Race MLPClassifier on large data, with only the architecture and the epochs set.

python -m benchmarks.lie_race [--data mnist.npz] [--epochs 10]
"""

import time

import numpy as np
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from benchmarks.lie_images import Images, image_parser, read_images, timed_fit
from skbayesdisc import LieGroupBayesClassifier

HIDDEN = (512, 256)


def _peer(images: Images, n_epochs: int, seed: int) -> list[tuple[float, float]]:
    """Give MLPClassifier's test log loss, and its processor seconds so far, after each epoch."""
    model = MLPClassifier(HIDDEN, random_state=np.random.RandomState(seed))
    classes, curve, seconds = np.unique(images.y_train), [], 0.0
    for _ in range(n_epochs):
        with threadpool_limits(1):
            start = time.process_time()
            model.partial_fit(images.X_train, images.y_train, classes=classes)
            seconds += time.process_time() - start
        curve.append((log_loss(images.y_test, model.predict_proba(images.X_test)), seconds))
    return curve


def _ours(images: Images, n_epochs: int, seed: int) -> tuple[float, float]:
    model = LieGroupBayesClassifier(HIDDEN, max_iter=n_epochs, random_state=seed)
    seconds = timed_fit(model, images)
    return log_loss(images.y_test, model.predict_proba(images.X_test)), seconds


def _show(label: str, n_epochs: int, loss: float, seconds: float) -> None:
    print(f"{label:28}{n_epochs:7}{loss:10.4f}{seconds:9.1f}", flush=True)


def main() -> None:
    """Print both after as many epochs, then our shortest fit that matches the peer's best epoch."""
    parser = image_parser(__doc__)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    images = read_images(options)
    print(f"{'':28}{'epochs':>7}{'log loss':>10}{'seconds':>9}")
    curve = _peer(images, options.epochs, options.seed)
    _show("MLPClassifier", options.epochs, *curve[-1])
    _show("LieGroupBayesClassifier", options.epochs, *_ours(images, options.epochs, options.seed))
    best = min(curve)
    _show("MLPClassifier at its best", curve.index(best) + 1, *best)
    for n_epochs in range(1, options.epochs):
        loss, seconds = _ours(images, n_epochs, options.seed)
        _show("LieGroupBayesClassifier", n_epochs, loss, seconds)
        if loss <= best[0]:
            break


if __name__ == "__main__":
    main()
