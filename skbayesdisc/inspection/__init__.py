"""What a fitted model does with each column, and how sure it is of that."""

from skbayesdisc.inspection._effect import Effect, effect
from skbayesdisc.inspection._importance import Importance, importance

__all__ = ["Effect", "Importance", "effect", "importance"]
