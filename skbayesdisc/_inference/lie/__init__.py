"""The Lie-group Bayesian learning rule, on torch alone."""

from skbayesdisc._inference.lie.additive import Additive
from skbayesdisc._inference.lie.affine import Affine
from skbayesdisc._inference.lie.group import Group
from skbayesdisc._inference.lie.multiplicative import Multiplicative
from skbayesdisc._inference.lie.natural import Natural
from skbayesdisc._inference.lie.stiefel import Stiefel

GROUPS: dict[str, type[Group]] = {
    "affine": Affine,
    "additive": Additive,
    "multiplicative": Multiplicative,
    "stiefel": Stiefel,
    "natural": Natural,
}
