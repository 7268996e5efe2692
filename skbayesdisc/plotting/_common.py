"""What the displays share: a new figure, users' names as text, and an estimator's networks."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

# For a label that holds a user's name: matplotlib would take "cost_$_per_$" for a formula.
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_LETTERS = 40  # A longer name would leave a panel no room.


def short(name: Any) -> str:
    """Cut the middle out of a long name, since a survey's questions often differ only at an end."""
    text, half = str(name), _MOST_LETTERS // 2
    return text if len(text) <= _MOST_LETTERS else f"{text[: half - 1]}\u2026{text[-half:]}"


def legend_label(name: Any) -> str:
    """Write a name so that any legend shows it as it is.

    Legends are made anew from their artists' labels, and so cannot keep `AS_TEXT`. They also skip
    a label that begins with an underscore, unless a space of no width comes first.
    """
    text = str(name).replace("$", r"\$")
    return "\N{ZERO WIDTH SPACE}" + text if text.startswith("_") else text


def new_axes(**options: Any) -> Any:
    """Make a figure and give its axes; matplotlib is not needed before this."""
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained", **options)[1]


def members_of(estimator: Any) -> list[Any]:
    """Give a fitted ensemble's members, or a fitted single estimator alone."""
    check_is_fitted(estimator)
    return getattr(estimator, "estimators_", [estimator])
