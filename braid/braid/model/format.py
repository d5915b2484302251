"""A snapshot as one file: a header, a JSON manifest, and then its arrays. Nothing is pickled.

The manifest is a tree. A part appears under its name in `PARTS`, with its fields by their names,
so renaming a class changes nothing on disk. A new field needs a default, and renaming or removing
one needs a new `VERSION` and a migration. An array with long runs of equal rows is stored as those
runs.
"""

import dataclasses
import json
import mmap
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from braid.arrays import Array, CSRMatrix
from braid.errors import BraidError
from braid.feedback import Interest, Scale
from braid.model.content_features import ContentFeatures
from braid.model.encoding import Encoding
from braid.model.head import Head, Side, Term
from braid.model.index import Index
from braid.model.item_statistics import Clock, ItemStatistics
from braid.model.outputs import Ordinal
from braid.model.papers.bag import Bag
from braid.model.papers.network import Layer, Network
from braid.model.papers.topics import Topics
from braid.model.priors.linear import Linear, Reading
from braid.model.ranker import Ranker
from braid.model.runs import Runs
from braid.model.segments import Segments
from braid.model.sequence import Encoder, SequenceModel
from braid.model.snapshot import Fingerprints, Reranking, Snapshot
from braid.model.temporal import Temporal
from braid.text import Vocabulary

VERSION = 2

PARTS: dict[str, type] = {
    "bag of terms": Bag,
    "clock": Clock,
    "content features": ContentFeatures,
    "csr": CSRMatrix,
    "encoding": Encoding,
    "fingerprints": Fingerprints,
    "head": Head,
    "index": Index,
    "interest": Interest,
    "item statistics": ItemStatistics,
    "layer": Layer,
    "linear prior": Linear,
    "linear prior input": Reading,
    "network prior": Network,
    "ordinal": Ordinal,
    "ranker": Ranker,
    "rating scale": Scale,
    "reranking": Reranking,
    "sequence encoder": Encoder,
    "sequence model": SequenceModel,
    "segments": Segments,
    "side": Side,
    "snapshot": Snapshot,
    "temporal": Temporal,
    "term": Term,
    "topic prior": Topics,
    "vocabulary": Vocabulary,
}
"""The only classes that a file can hold, by their names in it."""

_PART_NAMES = {kind: name for name, kind in PARTS.items()}
_MAGIC = b"BRAIDSNP"
_HEADER = struct.Struct("<8sIQ")  # the magic bytes, the version and the manifest's length
_ALIGNMENT = 64  # bytes


def field_names(kind: Any) -> tuple[str, ...]:
    """Return the names of the fields of a dataclass or a named tuple."""
    if dataclasses.is_dataclass(kind):
        return tuple(field.name for field in dataclasses.fields(kind))
    return tuple(kind._fields)


def _fields(part: Any) -> dict[str, Any]:
    return {name: getattr(part, name) for name in field_names(type(part))}


def _leaves(value: Any) -> Iterator[Any]:
    """Yield every array, number and string in a part."""
    if type(value) in _PART_NAMES:
        value = _fields(value)
    if isinstance(value, Mapping):
        value = tuple(value.values())

    if isinstance(value, tuple):
        for child in value:
            yield from _leaves(child)
    else:
        yield value


def is_finite(snapshot: Snapshot) -> bool:
    """Return whether no number in the snapshot is NaN or infinite."""
    numbers = (leaf for leaf in _leaves(snapshot) if isinstance(leaf, np.ndarray | float))
    return all(np.isfinite(number).all() for number in numbers)


def _encode(value: Any, array_nodes: Mapping[int, Any]) -> Any:
    """Return a value's node in the manifest, given the node of each array by its `id`."""

    def encode_all(children: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _encode(child, array_nodes) for name, child in children.items()}

    if isinstance(value, np.ndarray):
        return array_nodes[id(value)]
    if type(value) in _PART_NAMES:
        return {"part": _PART_NAMES[type(value)], "fields": encode_all(_fields(value))}
    if isinstance(value, Mapping):
        return {"mapping": encode_all(value)}
    if isinstance(value, tuple):
        return [_encode(child, array_nodes) for child in value]
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, memory: mmap.mmap, arrays_start: int) -> Any:
    """Return the value that a node of the manifest stands for."""

    def decode_all(children: Mapping[str, Any]) -> dict[str, Any]:
        return {name: _decode(child, memory, arrays_start) for name, child in children.items()}

    if isinstance(node, list):
        return tuple(_decode(child, memory, arrays_start) for child in node)
    if not isinstance(node, dict):
        return node
    if "part" in node:
        return PARTS[node["part"]](**decode_all(node["fields"]))
    if "mapping" in node:
        return decode_all(node["mapping"])
    if "runs" in node:
        return Runs(**decode_all(node["runs"])).expanded()

    count = int(np.prod(node["shape"]))
    flat = np.frombuffer(memory, node["dtype"], count, arrays_start + node["offset"])
    return flat.reshape(node["shape"])


def write(snapshot: Snapshot, file: BinaryIO) -> None:
    """Write a snapshot. An array that several parts share is written once."""
    stored: list[Array] = []
    end = 0

    def store(array: Array) -> dict[str, Any]:
        nonlocal end
        node = {"dtype": array.dtype.str, "shape": array.shape, "offset": end}
        stored.append(array)
        end += array.nbytes + _padding(array.nbytes)
        return node

    array_nodes = {}
    for leaf in _leaves(snapshot):
        if not isinstance(leaf, np.ndarray) or id(leaf) in array_nodes:
            continue
        if runs := Runs.of(leaf):
            parts = {"rows": store(runs.rows), "lengths": store(runs.lengths)}
            array_nodes[id(leaf)] = {"runs": parts}
        else:
            array_nodes[id(leaf)] = store(leaf)

    manifest = json.dumps(_encode(snapshot, array_nodes), separators=(",", ":")).encode()
    manifest += b" " * _padding(_HEADER.size + len(manifest))
    file.write(_HEADER.pack(_MAGIC, VERSION, len(manifest)) + manifest)

    for array in stored:
        file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        file.write(bytes(_padding(array.nbytes)))


def read(path: Path) -> Snapshot:
    """Return the snapshot in a file, mapped so that one machine's workers share its memory."""
    with path.open("rb") as file:
        header = file.read(_HEADER.size)
        if len(header) < _HEADER.size or not header.startswith(_MAGIC):
            raise BraidError("the snapshot is damaged: it has no header")
        # Nothing writes to the arrays, but numba would compile again for read-only ones.
        memory = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)

    _, version, manifest_length = _HEADER.unpack(header)
    if version > VERSION:
        raise BraidError(f"the snapshot has format {version}, from a newer Braid; upgrade this one")
    if version < VERSION:
        raise BraidError(f"the snapshot has format {version}, from an older Braid; train again")

    arrays_start = _HEADER.size + manifest_length
    try:
        manifest = json.loads(memory[_HEADER.size : arrays_start])
        snapshot: Snapshot = _decode(manifest, memory, arrays_start)
    except (KeyError, TypeError, ValueError) as error:
        raise BraidError(f"the snapshot is damaged: {error}") from error
    return snapshot


def _padding(length: int) -> int:
    return -length % _ALIGNMENT
