"""Whether the labels tell some of a column's values from the others, beyond chance."""

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, xlogy

from skbayesdisc._tables.readers.base import Column

NEGLIGIBLE = 1e-9  # A spread this small, in numbers of about unit size, is rounding.
_BANDS = np.array([1 / 6, 1 / 2, 5 / 6])  # A numeric label is asked about its tails and its half.


def outcomes(column: Column) -> sparse.csr_array:
    """Count, for each distinct value and each yes-or-no question about the label, the yeses.

    The questions are "is it this class?", or "is it above this quantile?".
    """
    rows = np.arange(len(column.labels))
    if column.labels.dtype.kind == "f":
        order = np.argsort(column.labels)
        below = np.cumsum(column.counts[order]) / column.counts.sum()
        cuts = np.unique(column.labels[order][np.searchsorted(below, _BANDS)])
        answers = sparse.csr_array(column.labels[:, None] > cuts)
    else:
        answers = sparse.csr_array((np.ones(len(rows)), (rows, column.labels)))
    return sparse.csr_array((column.counts, (column.cells.codes, rows))) @ answers


def p_values(yeses: np.ndarray, n: np.ndarray, all_yeses: np.ndarray, all_n: float) -> np.ndarray:
    """Test each group's rate of yeses (groups, questions) against that of the other trials.

    This is the G-test of a two-by-two table, which holds for rare classes better than Pearson's.
    Each group's best question is taken, with Bonferroni's correction.
    """

    def log_likelihood(k: np.ndarray, trials: np.ndarray | float) -> np.ndarray:
        k, misses = k.clip(min=0), (trials - k).clip(min=0)
        return xlogy(k, k) + xlogy(misses, misses) - xlogy(k + misses, k + misses)

    n = n[:, None]
    apart = log_likelihood(yeses, n) + log_likelihood(all_yeses - yeses, all_n - n)
    g = 2 * (apart - log_likelihood(all_yeses, all_n)).max(axis=1).clip(min=0)
    return np.minimum(_n_tests(len(all_yeses)) * chdtrc(1, g), 1)


def linear_p_value(fields: np.ndarray, yeses: np.ndarray, n: np.ndarray) -> float:
    """Test whether the groups' rates of yeses (groups, questions) are linear in their fields.

    This is the score test of a logistic regression on all the fields, for the best question.
    """
    rates = yeses.sum(axis=0) / n.sum()
    design = np.sqrt(n)[:, None] * (fields - np.average(fields, 0, n))
    residuals = (yeses - n[:, None] * rates) / np.sqrt(n)[:, None]
    basis, sizes, _ = np.linalg.svd(design, full_matrices=False)
    basis = basis[:, sizes > NEGLIGIBLE * np.sqrt(n.sum())]
    if not (basis.size and len(rates)):
        return 1.0
    scores = ((basis.T @ residuals) ** 2).sum(axis=0) / (rates * (1 - rates)).clip(min=NEGLIGIBLE)
    return min(_n_tests(len(rates)) * chdtrc(basis.shape[1], scores.max()), 1.0)


def _n_tests(n_questions: int) -> int:
    return 1 if n_questions == 2 else n_questions  # Two classes are one question.
