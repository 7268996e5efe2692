"""Plain, immutable data that a model file can hold."""

from __future__ import annotations

from typing import Any, ClassVar

import numpy as np


class Record:
    """The base of frozen dataclasses whose fields are arrays, plain values, tuples and records.

    A class that names its ``kind`` is written to a file field by field, under that name. Its
    ``__post_init__`` refuses fields that do not fit together, since they may come from a file.
    """

    kinds: ClassVar[dict[str, type[Record]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls.kind = kind
            Record.kinds[kind] = cls

    def require(self, condition: Any, what: str) -> None:
        """Raise a ValueError, which says ``what`` is needed, unless the condition holds."""
        if not condition:
            raise ValueError(f"a {type(self).__name__} needs {what}")

    def require_shape(self, shape: tuple[int, ...], *names: str) -> None:
        """Raise a ValueError unless each named field is an array of this shape."""
        for name in names:
            value = getattr(self, name)
            fits = isinstance(value, np.ndarray) and value.shape == shape
            self.require(fits, f"{name} of shape {shape}; got {np.shape(value)}")
