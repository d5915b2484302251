"""A snapshot as one file: a versioned JSON manifest, then its arrays. Nothing is pickled.

The manifest mirrors the tree of dataclasses, so renaming a class or a field changes the format.
A new field needs a default.
"""

import dataclasses
import json
import mmap
import struct
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, BinaryIO, get_args, get_type_hints

import numpy as np

from braid.arrays import Array
from braid.errors import BraidError
from braid.model.snapshot import Snapshot

VERSION = 1
_RENAMED = {
    "curvature": "weight",
    "pull": "weighted_target",
    "fade": "shrinkage",
    "leanings": "prior_offsets",
}
_MAGIC = b"BRAIDSNP"
_HEADER = struct.Struct("<8sIQ")  # magic, version, length of the manifest
_ALIGNMENT = 64


def _fields(kind: Any) -> tuple[str, ...]:
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return tuple(getattr(kind, "_fields", ()))


@cache
def _parts() -> dict[str, type]:
    """The only classes that a file can name: those that `Snapshot`'s annotations reach."""
    found: dict[str, type] = {}
    waiting: list[Any] = [Snapshot]
    while waiting:
        kind = waiting.pop()
        waiting += get_args(kind)
        if isinstance(kind, type) and _fields(kind) and kind.__name__ not in found:
            found[kind.__name__] = kind
            waiting += get_type_hints(kind).values()
    return found


def _leaves(value: Any) -> Iterator[Any]:
    if names := _fields(type(value)):
        value = tuple(getattr(value, name) for name in names)
    if isinstance(value, tuple):
        for part in value:
            yield from _leaves(part)
    else:
        yield value


def is_finite(snapshot: Snapshot) -> bool:
    numbers = (leaf for leaf in _leaves(snapshot) if isinstance(leaf, np.ndarray | float))
    return all(np.isfinite(number).all() for number in numbers)


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    arrays: dict[int, Array] = {id(a): a for a in _leaves(snapshot) if isinstance(a, np.ndarray)}
    offsets, end = {}, 0
    for identity, array in arrays.items():
        offsets[identity] = end
        end += array.nbytes + -array.nbytes % _ALIGNMENT

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return {"dtype": value.dtype.str, "shape": value.shape, "offset": offsets[id(value)]}
        if names := _fields(type(value)):
            fields = {name: describe(getattr(value, name)) for name in names}
            return {"part": type(value).__name__, "fields": fields}
        if isinstance(value, tuple):
            return [describe(part) for part in value]
        return value.item() if isinstance(value, np.generic) else value

    manifest = json.dumps(describe(snapshot)).encode()
    manifest += b" " * (-(_HEADER.size + len(manifest)) % _ALIGNMENT)
    file.write(_HEADER.pack(_MAGIC, VERSION, len(manifest)) + manifest)
    for array in arrays.values():
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        file.write(bytes(-array.nbytes % _ALIGNMENT))


def read(path: Path) -> Snapshot:
    """Map the file, so that the workers of one machine share its memory."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(_MAGIC):
            raise BraidError("the snapshot is damaged: it has no header")
        # Copy-on-write, though nothing writes: numba would compile again for read-only arrays.
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
    _, version, length = _HEADER.unpack(header)
    if version > VERSION:
        raise BraidError(f"the snapshot has format {version}, from a newer Braid; upgrade this one")
    start = _HEADER.size + length

    def build(node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(build, node))
        if not isinstance(node, dict):
            return node
        if "part" in node:
            return _parts()[node["part"].replace("Rows", "CSRMatrix")](
                **{_RENAMED.get(k, k): build(v) for k, v in node["fields"].items()}
            )
        count = int(np.prod(node["shape"]))
        flat = np.frombuffer(memory, node["dtype"], count, start + node["offset"])
        return flat.reshape(node["shape"])

    try:
        snapshot: Snapshot = build(json.loads(memory[_HEADER.size : start]))
    except (KeyError, TypeError, ValueError) as error:
        raise BraidError(f"the snapshot is damaged: {error}") from error
    return snapshot
