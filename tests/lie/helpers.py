"""Groups on small problems, in float64."""

import math

import torch

from skbayesdisc._inference.lie import GROUPS
from skbayesdisc._inference.lie.descent import Descent
from skbayesdisc._inference.lie.distributions import base_distribution
from skbayesdisc._inference.lie.group import Family, Prior
from skbayesdisc._model.network import Network

SCALARS = Network((1, 1), "identity")  # Two parameters, which separable losses treat alike.
DEEP = Network((3, 5, 4, 2), "tanh")  # One tall hidden layer and one wide.


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def make_group(
    name, base=None, *, network=SCALARS, width=0.5, signs="weight", precision=0.0, n_members=1
):
    kind, generator = GROUPS[name], seeded()
    unit = torch.ones(network.n_parameters, dtype=torch.float64)
    family = Family(
        network.tensor_shapes, unit, base_distribution(base or kind.bases[0], width), width, signs
    )
    weights = unit.new_empty(n_members, len(unit)).normal_(0, 0.5, generator=generator)
    return kind(kind.start(weights, family, generator), family, Prior(0 * unit, precision * unit))


def make_noise(group, n_samples, generator=None):
    noise = group.element.new_empty(len(group.element), n_samples, *group.noise_shape)
    return group.family.base.fill(noise, generator or seeded(1))


def as_prior(group):
    """Give the Gaussian of an affine or natural group as a mean and a precision."""
    mean, width = group.element.clone().unbind(1)
    return Prior(mean, width if isinstance(group, GROUPS["natural"]) else width**-2)


def find_direction(group, noise, gradient):
    weights = group.act(noise)
    return group.direction(noise.clone(), weights, gradient(weights))


def optimise(group, gradient, *, rate=0.05, n_steps=500, n_samples=1024):
    """Run the rule, with its momentum and step control, on a loss given by its gradient."""
    descent, generator = Descent(group, 0.9), seeded(2)
    for step in range(n_steps):
        direction = find_direction(group, make_noise(group, n_samples, generator), gradient)
        decayed = rate * (1 + math.cos(math.pi * step / n_steps)) / 2
        group.move(descent.step(direction, torch.tensor(decayed)))
    return group.element[0]
