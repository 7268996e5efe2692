"""The container of a saved model: a ZIP file of one JSON document and the arrays it names."""

import io
import json
import math
import os
import shutil
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from skbayesdisc._records import Record

DOCUMENT = "model.json"

# The most that a file may unpack to. Weights hardly compress, so ours stay far below.
_SLACK, _RATIO = 2**27, 50
_TAGS = {"dict", "float", "objects", "random_state", "tuple"}
_BIT_GENERATORS = {
    name: getattr(np.random, name) for name in ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
}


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
                name, _ = self._arrays.setdefault(id(value), entry)
                return {"array": name, "shape": value.shape}
            case np.ndarray():
                return {"objects": self.pack(value.tolist())}
            case Record():
                content = {f.name: getattr(value, f.name) for f in fields(value)}  # type: ignore[arg-type]
                return {"record": value.kind} | {k: self._field(v) for k, v in content.items()}
            case tuple():
                return {"tuple": self.pack(list(value))}
            case dict() if all(isinstance(key, str) for key in value) and not _is_tagged(value):
                return {key: self.pack(item) for key, item in value.items()}
            case dict():
                return {"dict": [self.pack(list(pair)) for pair in value.items()]}
            case np.random.RandomState():
                return {"random_state": self.pack(value.get_state(legacy=False))}
            case _ if isinstance(value, Sequence) or hasattr(value, "to_list"):
                return [self.pack(item) for item in value]
        raise TypeError(f"A model file cannot hold {value!r}, of type {type(value).__name__}.")

    def _field(self, value: Any) -> Any:
        """Pack a record's field, whose sequences are always tuples, and so need no tag."""
        return list(map(self._field, value)) if isinstance(value, tuple) else self.pack(value)

    def write(self, document: dict[str, Any], path: Path, *, compress: bool) -> None:
        """Write a document, with the arrays of all the values packed so far."""
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        with _replacing(path) as file, zipfile.ZipFile(file, "w", method) as archive:
            archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document), zipfile.ZIP_DEFLATED)
            for name, array in self._arrays.values():
                with archive.open(name, "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


class Unpacker:
    """Undoes `Packer`, given the open ZIP file. What was shared is shared again."""

    def __init__(self, archive: zipfile.ZipFile, n_bytes: int) -> None:
        if sum(member.file_size for member in archive.infolist()) > _SLACK + _RATIO * n_bytes:
            raise ValueError("it claims to hold far more than its size allows")
        self._archive = archive
        self._arrays: dict[str, np.ndarray] = {}
        self._records: dict[str, Record] = {}

    def document(self) -> Any:
        """Give the JSON document, with its values still packed."""
        return json.loads(self._archive.read(DOCUMENT))

    def unpack(self, value: Any) -> Any:
        """Give the value that a piece of JSON stands for."""
        match value:
            case list():
                return [self.unpack(item) for item in value]
            case dict() if not _is_tagged(value):
                return {key: self.unpack(item) for key, item in value.items()}
            case {"float": text}:
                return float(text)
            case {"array": name}:
                array = self._array(name)
                if array.shape != tuple(value.get("shape", array.shape)):
                    raise ValueError(f"{name} has shape {array.shape}, not {value['shape']}")
                return array
            case {"record": kind}:
                key = json.dumps(value)
                if key not in self._records:
                    names = value.keys() - {"record"}
                    content = {name: _frozen(self.unpack(value[name])) for name in names}
                    self._records[key] = Record.kinds[kind](**content)
                return self._records[key]
            case {"objects": items}:
                return np.array(self.unpack(items), object)
            case {"tuple": items}:
                return tuple(self.unpack(items))
            case {"dict": pairs}:
                return dict(self.unpack(pairs))
            case {"random_state": packed}:
                state = self.unpack(packed)
                name = state["bit_generator"] if isinstance(state, dict) else state[0]
                generator = np.random.RandomState(_BIT_GENERATORS[name]())
                generator.set_state(state if isinstance(state, dict) else tuple(state))
                return generator
        return value

    def _array(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            content = self._archive.read(name)  # Verifies the checksum.
            stream = io.BytesIO(content)
            npy.read_magic(stream)
            shape, _, dtype = npy.read_array_header_1_0(stream)
            if math.prod(shape) * max(dtype.itemsize, 1) > len(content):
                raise ValueError(f"{name} claims more data than it holds")
            self._arrays[name] = np.load(io.BytesIO(content), allow_pickle=False)
        return self._arrays[name]


def _is_tagged(value: dict[str, Any]) -> bool:
    return "array" in value or "record" in value or (len(value) == 1 and value.keys() <= _TAGS)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a new file that takes the place of ``path`` only once it is whole and on disk.

    A link is followed, and a file that is there already passes on its permissions.
    """
    path = path.resolve()
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        if error.filename == str(partial):  # The user never heard of that name.
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)
