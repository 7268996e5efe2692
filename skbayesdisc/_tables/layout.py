"""Where each of a network's inputs comes from: all that the encoder and the prior share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class InputLayout(NamedTuple):
    """One entry an input, in the inputs' order."""

    columns: np.ndarray  # The user's column behind it, or -1 if it draws on many.
    blocks: np.ndarray  # The kind of the encoder's block that makes it, such as "scores".

    @classmethod
    def direct(cls, n_inputs: int) -> InputLayout:
        """Describe inputs that are the user's columns as they stand."""
        return cls(np.arange(n_inputs), np.full(n_inputs, "direct"))
