"""The Lie-group Bayesian learning rule, on torch alone."""

from skbayesdisc._lie.additive import Additive
from skbayesdisc._lie.affine import Affine
from skbayesdisc._lie.group import Group
from skbayesdisc._lie.multiplicative import Multiplicative
from skbayesdisc._lie.natural import Natural
from skbayesdisc._lie.stiefel import Stiefel

GROUPS: dict[str, type[Group]] = {
    "affine": Affine,
    "additive": Additive,
    "multiplicative": Multiplicative,
    "stiefel": Stiefel,
    "natural": Natural,
}
