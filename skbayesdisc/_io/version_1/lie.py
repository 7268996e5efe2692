"""Format 1's parameters and checkpoints of the Lie-group rule."""

from typing import Any


def migrate(entry: dict[str, Any]) -> dict[str, Any]:
    """Check an entry, fitted or not, whose posterior is already of format 2."""
    if "posterior" in entry:
        [component] = entry["posterior"].components
        if entry["checkpoint"]["element"].size < component.model.n_parameters:
            raise ValueError("its state does not fit its network")
    return entry
