"""The report's Figures 2 to 5, written to doc/figures."""

from pathlib import Path

import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse
from PIL import Image
from scipy import stats

from skbayesdisc._inference.report.conditionals import conditional_mean, posterior_rb
from skbayesdisc._model.codebook import Codebook
from tests.reference import report as transcription

FOLDER = Path(__file__).parents[1] / "doc" / "figures"
CODEBOOK = Codebook.bisected(4, torch.zeros((), dtype=torch.float64))
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"


def posterior_map() -> None:
    """Figure 2: where the prior sends a likelihood's mean, for three widths of likelihood."""
    figure, axes = _panels(3, height=3.3)
    values, mass = CODEBOOK.values, (-CODEBOOK.lengths).exp()
    grid = torch.cartesian_prod(*2 * [torch.linspace(-0.1, 1.3, 15, dtype=torch.float64)])
    example, diameter = values.new_tensor([0.8, 0.45]), 2 * stats.chi(2).ppf(0.9)
    for ax, width in zip(axes, (0.4, 0.15, 0.06), strict=True):
        gradient, curvature = values.new_zeros(()), values.new_tensor(width**-2)
        shifts = conditional_mean(CODEBOOK, grid, gradient, curvature) - grid
        ax.scatter(*torch.cartesian_prod(values, values).T, 2500 * mass.outer(mass), GREY, lw=0)
        ax.quiver(*grid.T, *shifts.T, color=BLUE, angles="xy", scale_units="xy", scale=1)
        proba = posterior_rb(CODEBOOK, example, gradient, curvature)
        mean = values @ proba
        sd = (values**2 @ proba - mean**2).sqrt()
        style = {"fill": False, "color": ORANGE, "lw": 1.5}
        ax.add_patch(
            Ellipse(example.tolist(), diameter * width, diameter * width, ls="--", **style)
        )
        ax.add_patch(Ellipse(mean.tolist(), *(diameter * sd).tolist(), **style))
        ax.set(xlim=(-0.2, 1.4), ylim=(-0.2, 1.4), aspect=1, title=f"Likelihood's s.d. {width}")
        ax.set(xlabel=r"$\theta_1$", ylabel=r"$\theta_2$")
    _save(figure, "posterior_map")


def training(curves: dict[str, np.ndarray]) -> None:
    """Figure 3, from each method's training and test log loss (epochs, 2)."""
    figure, axes = _panels(2)
    for i, (ax, name) in enumerate(zip(axes, ("Training", "Test"), strict=True)):
        for (label, losses), color in zip(curves.items(), (ORANGE, GREY, BLUE), strict=True):
            ax.semilogx(1 + np.arange(len(losses)), losses[:, i], color=color, label=label)
        ax.set(xlabel="Epoch", ylabel=f"{name} log loss")
    axes[1].legend(frameon=False)
    _save(figure, "training")


def ensemble(members: np.ndarray, averaged: tuple[float, float], sgd: tuple[float, float]) -> None:
    """Figure 4, from pairs of log loss and accuracy."""
    figure, (ax,) = _panels(1, width=7)
    ax.scatter(*members.T, 12, GREY, lw=0, label=f"{len(members)} members")
    ax.scatter(*averaged, 130, BLUE, marker="*", label="Their ensemble")
    ax.scatter(*sgd, 40, ORANGE, marker="s", label="Tuned SGD")
    ax.set(xlabel="Test log loss", ylabel="Test accuracy")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    _save(figure, "ensemble")


def eigenvector_kernel(delta: float = 8.0, mu: float = 0.4) -> None:
    """Figure 5: appendix A.2's kernel, as a difference of Gaussians and over the code values."""
    figure, (left, right) = _panels(2)
    x, values = np.linspace(-1.2, 1.9, 400), CODEBOOK.values.numpy()
    nu, sigma = mu * delta / (1 + delta), (1 + delta) ** -0.5

    def difference(points: np.ndarray, prior: np.ndarray) -> np.ndarray:
        kernels = (transcription.eigenvector_kernel(delta, mu, sign) for sign in (1, -1))
        plus, minus = (
            prior * stats.norm.pdf(points, c, precision**-0.5) for precision, c in kernels
        )
        return plus / plus.sum() - minus / minus.sum()

    left.plot(x, (x - nu) / sigma * stats.norm.pdf(x, nu, sigma), color=BLUE, label="Exact")
    approximation = difference(x, stats.norm.pdf(x)) / (x[1] - x[0])
    left.plot(x, approximation, "--", color=ORANGE, label="Two Gaussians")
    left.legend(frameon=False)
    left.set(xlabel="$c$", ylabel="Kernel's density", title="Normal prior")
    masses = difference(values, (-CODEBOOK.lengths).exp().numpy())
    right.stem(values, masses, linefmt=BLUE, markerfmt=".", basefmt=GREY)
    right.set(xlabel="$c$", ylabel="Kernel's mass", title="Bisected codes", xlim=left.get_xlim())
    _save(figure, "kernel")


def _panels(n: int, width: float = 9, height: float = 3) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(1, n, squeeze=False)[0])


def _save(figure: Figure, name: str) -> None:
    FOLDER.mkdir(exist_ok=True)
    path = FOLDER / f"report_{name}.png"
    figure.savefig(path, dpi=90)
    Image.open(path).convert("RGB").quantize(64).save(path, optimize=True)
