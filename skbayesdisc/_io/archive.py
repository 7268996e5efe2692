"""The container of a saved model: a ZIP file of one JSON document and the arrays it names."""

import io
import json
import math
import os
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

DOCUMENT = "model.json"


class Packer:
    """Turns values into JSON, setting their arrays aside; a shared array is kept once."""

    def __init__(self) -> None:
        self._arrays: dict[int, tuple[str, np.ndarray]] = {}

    def pack(self, value: Any) -> Any:
        """Give a value as JSON: as it is if JSON has its type, and else as ``{tag: content}``."""
        match value:
            case np.generic():
                return self.pack(value.item())
            case float() if not math.isfinite(value):
                return {"float": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray() if value.dtype != object:
                entry = (f"arrays/{len(self._arrays)}.npy", value)
                return {"array": self._arrays.setdefault(id(value), entry)[0]}
            case np.ndarray():
                return {"objects": self.pack(value.tolist())}
            case tuple():
                return {"tuple": self.pack(list(value))}
            case dict():
                return {"dict": [self.pack(list(pair)) for pair in value.items()]}
            case np.random.RandomState():
                return {"random_state": self.pack(list(value.get_state()))}
            case _ if isinstance(value, Sequence) or hasattr(value, "to_list"):
                return [self.pack(item) for item in value]
        raise TypeError(f"A model file cannot hold {value!r}, of type {type(value).__name__}.")

    def write(self, document: dict[str, Any], path: Path) -> None:
        """Write a document, with the arrays of all the values packed so far."""
        with _replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document), zipfile.ZIP_DEFLATED)
            for name, array in self._arrays.values():
                with archive.open(name, "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


class Unpacker:
    """Undoes `Packer`, given the open ZIP file."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._arrays: dict[str, np.ndarray] = {}

    def unpack(self, value: Any) -> Any:
        """Give the value that a piece of JSON stands for."""
        match value:
            case list():
                return [self.unpack(item) for item in value]
            case {"float": text}:
                return float(text)
            case {"array": name}:
                if name not in self._arrays:
                    content = io.BytesIO(self._archive.read(name))  # Verifies the checksum.
                    self._arrays[name] = np.load(content, allow_pickle=False)
                return self._arrays[name]
            case {"objects": items}:
                return np.array(self.unpack(items), object)
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": pairs}:
                return dict(self.unpack(pairs))
            case {"random_state": state}:
                generator = np.random.RandomState()
                generator.set_state(tuple(self.unpack(state)))
                return generator
            case dict():
                raise ValueError(f"unknown tag {list(value)}")
        return value


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a new file that takes the place of ``path`` only once it is whole and on disk."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
