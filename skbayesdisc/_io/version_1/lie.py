"""Format 1's checkpoints of the Lie-group rule: one element, and a factor on its prior's scale."""

from typing import Any

import numpy as np

_WIDTHS = np.array([1.4, 0.8, 0.45, 0.25, 0.1])  # Format 1's candidates, which match the rungs.
_NATS_A_RUNG = 0.3  # Times the root of the rows: it gives the next rung a seventh of the odds.


def migrate(entry: dict[str, Any]) -> dict[str, Any]:
    """Complete an entry, fitted or not, whose posterior is already of format 2.

    Format 1 kept no summary of the inputs. Its encoder centred them and gave them a spread of about
    1, so a standard normal stands in. Its factor becomes scores that favour the matching rung.
    """
    if "posterior" not in entry:
        return entry
    [component], old = entry["posterior"].components, entry["checkpoint"]
    if old["element"].size < component.model.n_parameters:
        raise ValueError("its state does not fit its network")
    sizes, weight = component.model.network.sizes, float(old["weight"])
    rungs = np.arange(len(_WIDTHS))
    position = np.interp(-np.log(old["width"]), -np.log(_WIDTHS), rungs)
    checkpoint = {
        "family": old["family"],
        "n_fits": old["n_fits"],
        "sizes": np.array(sizes),
        "elements": old["element"][None],
        "positions": position,
        "scores": -_NATS_A_RUNG * np.sqrt(weight) * (rungs - position)[:, None] ** 2,
        "scored_weight": np.array(weight),
        "centres": np.zeros((1, sizes[0])),
        "counts": np.array([weight]),
        "weights": np.array([weight]),
        "directions": np.zeros((0, sizes[0])),
        "squares": np.full(sizes[0], weight),
    }
    return entry | {"checkpoint": checkpoint}
