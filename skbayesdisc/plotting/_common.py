"""What the displays share: a new figure, and the fitted networks behind an estimator."""

from typing import Any

from sklearn.utils.validation import check_is_fitted


def new_axes(**options: Any) -> Any:
    """Make a figure and give its axes; matplotlib is not needed before this."""
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained", **options)[1]


def members_of(estimator: Any) -> list[Any]:
    """Give a fitted ensemble's members, or a fitted single estimator alone."""
    check_is_fitted(estimator)
    return getattr(estimator, "estimators_", [estimator])
