"""What a member keeps, beside its elements, in order to go on training."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from torch import Tensor

from skbayesdisc._inference.lie.scoring import Scores
from skbayesdisc._inference.lie.summary import Summary
from skbayesdisc._inference.protocol import Checkpoint


class History(NamedTuple):
    """All that the members of one call share. Its size does not depend on the rows seen."""

    family: str
    n_fits: int
    sizes: tuple[int, ...]  # Of the network that the elements belong to.
    positions: np.ndarray  # Each element's place on the ladder.
    scores: Scores
    summary: Summary

    @classmethod
    def read(cls, checkpoint: Checkpoint, like: Tensor) -> History:
        """Undo `arrays`, with tensors of the dtype and device of ``like``."""
        return cls(
            str(checkpoint["family"]),
            int(checkpoint["n_fits"]),
            tuple(checkpoint["sizes"].tolist()),
            checkpoint["positions"],
            Scores(checkpoint["scores"], float(checkpoint["scored_weight"])),
            Summary(*(like.new_tensor(checkpoint[name]) for name in Summary._fields)).stripped(),
        )

    def arrays(self) -> dict[str, np.ndarray]:
        """Give the entries of a checkpoint."""
        plain = {name: getattr(self, name) for name in ("family", "n_fits", "sizes", "positions")}
        plain |= {"scores": self.scores.sums, "scored_weight": self.scores.weight}
        plain |= {
            name: part.cpu().numpy() for name, part in self.summary.padded()._asdict().items()
        }
        return {name: np.array(value) for name, value in plain.items()}


def n_rows_seen(checkpoint: Checkpoint) -> int:
    """Count the distinct rows behind a checkpoint."""
    return round(float(checkpoint["counts"].sum())) if checkpoint else 0
