"""Pictures of fitted models, in scikit-learn's Display convention. They need matplotlib.

For reliability diagrams, use :class:`sklearn.calibration.CalibrationDisplay`.
"""

from skbayesdisc.plotting._codebook import CodebookDisplay
from skbayesdisc.plotting._effect import EffectDisplay
from skbayesdisc.plotting._filters import FilterDisplay
from skbayesdisc.plotting._importance import ImportanceDisplay
from skbayesdisc.plotting._risk_coverage import RiskCoverageDisplay
from skbayesdisc.plotting._uncertainty import UncertaintyDisplay

__all__ = [
    "CodebookDisplay",
    "EffectDisplay",
    "FilterDisplay",
    "ImportanceDisplay",
    "RiskCoverageDisplay",
    "UncertaintyDisplay",
]
