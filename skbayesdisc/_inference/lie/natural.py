"""The Bayesian learning rule of Khan and Rue, for a diagonal Gaussian of mean m and precision P.

It takes natural-gradient steps in an exponential family, with no group. With G the loss's
gradient, <.> the mean over draws, and the loss's curvature h = <noise G> sqrt(P) by Stein's lemma::

    weights = m + noise / sqrt(P)
    Y_m = (<G> + precision (m - mean)) / sqrt(P)
    Y_P = 1 - (h + precision) / P
    P_new = P (1 + X_P + X_P^2 / 2)
    m <- m + X_m sqrt(P) / P_new

With X = -rate Y and without the square, this is the linear step in the natural parameters. The
square, as in IVON, keeps P positive however far that step would overshoot.
"""

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.group import Family, Group, Prior, average


class Natural(Group):
    """The element stacks m and P, to shape (members, 2, n_parameters)."""

    bases = ("gaussian",)
    learns_widths = True

    @staticmethod
    def start(weights: Tensor, family: Family, generator: Generator) -> Tensor:
        precision = (family.noise_scale * family.unit) ** -2
        return torch.stack([weights, precision.expand_as(weights)], dim=1)

    @property
    def relative_rates(self) -> tuple[float, ...]:
        return 1, 0.3  # Y_P is mostly noise: at the full rate some P stray far, and drag m along.

    def act(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.element[:, :1], noise, self._deviation()[:, None])

    def direction(self, noise: Tensor, weights: Tensor, gradient: Tensor) -> Tensor:
        tangent, deviation = self._workspace[:, :2], self._deviation()
        shift = self.prior.gradient(self.element[:, 0], out=tangent[:, 0])
        shift.add_(average(gradient)).mul_(deviation)
        slope = average(noise.mul_(gradient)).addcmul_(self.prior.on_widths, deviation)
        torch.addcmul(slope.new_ones(()), slope, deviation, value=-1, out=tangent[:, 1])
        return tangent

    def move(self, tangent: Tensor) -> None:
        mean, precision = self.element.unbind(1)
        shift, change = tangent.unbind(1)
        factor = change.addcmul_(change, change, value=0.5).add_(1)
        mean.addcdiv_(shift.mul_(self._deviation()), factor)
        precision.mul_(factor)

    def anchor(self, firmness: Tensor) -> None:
        mean, precision = self.element.clone().unbind(1)
        self.prior = Prior(mean, self.prior.precision.lerp(precision, firmness), precision)

    def _deviation(self) -> Tensor:
        return torch.rsqrt(self.element[:, 1], out=self._workspace[:, 2])
