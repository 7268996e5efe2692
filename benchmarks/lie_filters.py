"""Draw the first-layer filters that the additive and the multiplicative group learn on MNIST.

python -m benchmarks.lie_filters [--data mnist.npz] [--output doc/figures/lie_filters.png]
"""

import math
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from benchmarks.lie_images import image_parser, make_model, read_images
from skbayesdisc.plotting import FilterDisplay

N_EPOCHS = 10


def _energy(filters: np.ndarray) -> np.ndarray:
    """Give each pixel's share of its filter's sum of squares."""
    return filters**2 / (filters**2).sum(axis=1, keepdims=True)


def sparsity_curve(filters: np.ndarray) -> np.ndarray:
    """Give the mean share of a filter's energy that its 1, 2, ... largest weights hold."""
    return np.sort(_energy(filters), axis=1)[:, ::-1].cumsum(axis=1).mean(axis=0)


def radius(filters: np.ndarray) -> float:
    """Give the mean distance, as a root mean square in pixels, of the energy from its centre."""
    places = np.column_stack(np.divmod(np.arange(filters.shape[1]), math.isqrt(filters.shape[1])))
    energy = _energy(filters)
    return float(np.sqrt((energy @ places**2 - (energy @ places) ** 2).sum(axis=1)).mean())


def main() -> None:
    """Save the picture and print its figures, which take in every filter."""
    parser = image_parser(__doc__)
    parser.add_argument("--output", type=Path, default=Path("doc/figures/lie_filters.png"))
    options = parser.parse_args()
    images = read_images(options)
    figure, (*mosaics, curves) = plt.subplots(1, 3, figsize=(10, 3.5), layout="constrained")
    for group, ax in zip(("additive", "multiplicative"), mosaics, strict=True):
        model = make_model(group, seed=0).set_params(max_iter=N_EPOCHS, n_draws=256)
        model.fit(images.X_train, images.y_train)
        FilterDisplay.from_estimator(model, n_filters=25, ax=ax)
        ax.set_title(group)
        filters = model.coef_draws_[0].mean(axis=0).T
        curve = sparsity_curve(filters)
        curves.semilogx(np.arange(1, len(curve) + 1), curve, label=group)
        print(
            f"{group}: {np.searchsorted(curve, 0.5) + 1} of {len(curve)} weights hold half of a "
            f"filter's energy, {np.searchsorted(curve, 0.9) + 1} nine tenths; "
            f"its radius is {radius(filters):.1f} pixels"
        )
    curves.set(xlabel="largest weights of a filter", ylabel="share of its sum of squares")
    curves.legend()
    options.output.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(options.output, dpi=90)


if __name__ == "__main__":
    main()
