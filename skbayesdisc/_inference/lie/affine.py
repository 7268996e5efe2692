"""The affine group: noise stretched by A and shifted by b.

With G the loss's gradient, <.> the mean over draws, and c the base's Fisher informations::

    weights = b + A noise
    Y_b = A (<G> + precision (b - mean)) / c_shift
    Y_A = (A <noise G> + precision A^2 E[noise^2] - 1) / c_stretch
    b <- b + A X_b (exp(X_A) - 1) / X_A
    A <- A exp(X_A)

The last two lines multiply [[A, b], [0, 1]] by the exact exponential of [[X_A, X_b], [0, 0]].
"""

import math

import torch
from torch import Generator, Tensor

from skbayesdisc._inference.lie.distributions import SYMMETRIC
from skbayesdisc._inference.lie.group import Family, Group, Prior, average


class Affine(Group):
    """The element stacks b and A, to shape (members, 2, n_parameters)."""

    bases = tuple(SYMMETRIC)
    learns_widths = True

    @staticmethod
    def start(weights: Tensor, family: Family, generator: Generator) -> Tensor:
        return torch.stack([weights, (family.noise_scale * family.unit).expand_as(weights)], dim=1)

    @property
    def relative_rates(self) -> tuple[float, ...]:
        # Y_A is mostly noise: at the full rate some A stray far, and drag b along. A Cauchy A must
        # be tiny, which would hold b still, and is kept down only by draws too rare to average.
        if self.family.base.mean_square < math.inf:
            return 1, 0.2
        return max(1, 0.2 / self.family.noise_scale), 0.02

    def act(self, noise: Tensor) -> Tensor:
        return torch.addcmul(self.element[:, :1], noise, self.element[:, 1:])

    def direction(self, noise: Tensor, weights: Tensor, gradient: Tensor) -> Tensor:
        base, scale = self.family.base, self.element[:, 1]
        tangent = self._prior_gradient()
        shift, stretch = tangent.unbind(1)
        shift.add_(average(gradient)).mul_(scale).mul_(1 / base.shift_information)
        stretch.add_(average(noise.mul_(gradient))).mul_(scale).sub_(1)
        stretch.mul_(1 / base.stretch_information)
        return tangent

    def move(self, tangent: Tensor) -> None:
        location, scale = self.element.unbind(1)
        shift, stretch = tangent.unbind(1)
        growth = torch.expm1(stretch, out=self._workspace[:, 2])
        location.addcmul_(shift.mul_(scale), torch.div(growth, stretch, out=stretch).nan_to_num_(1))
        scale.addcmul_(scale, growth)

    def anchor(self, firmness: Tensor) -> None:
        """Hold the widths by the Gaussian of this variance, or by this Cauchy distribution."""
        location, scale = self.element.unbind(1)
        mean_square = self.family.base.mean_square
        precision = scale**-2 / (mean_square if mean_square < math.inf else 1)
        self.prior = Prior(
            location.clone(), self.prior.precision.lerp(precision, firmness), precision
        )

    def _prior_gradient(self) -> Tensor:
        """Differentiate E_q[-log prior] by b and A."""
        location, scale = self.element.unbind(1)
        gradient, mean_square = self._workspace[:, :2], self.family.base.mean_square
        if mean_square < math.inf:
            self.prior.gradient(location, out=gradient[:, 0])
            torch.mul(scale, mean_square, out=gradient[:, 1]).mul_(self.prior.on_widths)
            return gradient
        # Cauchy noise needs a Cauchy prior. If that has scale S, the expectation is, but for a
        # constant, log((b - mean)^2 + (A + S)^2).
        torch.sub(location, self.prior.mean, out=gradient[:, 0])
        torch.add(scale, self.prior.on_widths.rsqrt(), out=gradient[:, 1])
        return gradient.div_(gradient.square().mean(1, keepdim=True))
