"""Format 1's parameters and checkpoints of the discretized posterior."""

from typing import Any


def migrate(entry: dict[str, Any]) -> dict[str, Any]:
    """Update an entry, fitted or not, whose posterior is already of format 2."""
    if "posterior" in entry:
        [component] = entry["posterior"].components
        if entry["checkpoint"]["mean"].shape != (component.model.n_parameters,):
            raise ValueError("its state does not fit its network")
    if entry["parameters"].get("integration") == "sample":
        # The depth then shaped the prior alone. Now it would round further draws, and coarsely.
        entry["parameters"] = entry["parameters"] | {"n_bisections": "auto"}
    return entry
