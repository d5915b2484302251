"""Convert the stored snapshots from format 1 to format 2.

Only a snapshot's manifest changes. Its arrays stay as they are, and are never held in memory.
"""

import hashlib
import json
import struct
from collections.abc import Iterator
from itertools import count
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Node = dict[str, Any]

_MAGIC = b"BRAIDSNP"
_HEADER = struct.Struct("<8sIQ")
_ALIGNMENT = 64

_PART_NAMES = {
    "Bag": "bag of terms",
    "Blend": "reranking",
    "Layer": "layer",
    "Linear": "linear prior",
    "Network": "network prior",
    "Reading": "linear prior input",
    "Reranker": "ranker",
    "Rows": "csr",
    "Scale": "rating scale",
    "Topics": "topic prior",
}
"""Any other class's name becomes lower case."""
_FIELD_NAMES = {
    "curvature": "weight",
    "pull": "weighted_target",
    "fade": "shrinkage",
    "leanings": "prior_offsets",
    "scanned": "indexed_factors",
}
_SIMILARITIES = [
    "text",
    "tags",
    "links",
    "title",
    "content neighbours",
    "cooccurrence",
    "regression",
]
_FEATURES = [
    *["factor product", "factor cosine"],
    *_SIMILARITIES,
    *[f"recent {name}" for name in _SIMILARITIES],
    *["likers", "trend", "short trend", "quality", "age", "has feedback", "appeal", "new"],
    "history length",
    *[f"history's mean {name}" for name in ("likers", "trend", "age")],
    "absence",
]
_SIMILARITY_WEIGHTS = {
    "factor cosine": 0.45,
    "text": 0.25,
    "tags": 0.1,
    "links": 0.1,
    "cooccurrence": 0.1,
}

_snapshots = sa.table("snapshots", *map(sa.column, ("id", "checksum", "size")))
_chunks = sa.table(
    "chunks", sa.column("snapshot"), sa.column("position"), sa.column("content", sa.LargeBinary)
)


def upgrade() -> None:
    connection = op.get_bind()
    complete = sa.select(_snapshots).where(_snapshots.c.checksum.is_not(None))
    for snapshot in connection.execute(complete).all():
        # A damaged snapshot stays as it is, so that it is still refused as damaged.
        if _checksum(connection, snapshot.id) == snapshot.checksum:
            _convert_stored(connection, snapshot.id, snapshot.size)


def _read_chunks(connection: sa.Connection, snapshot: int) -> Iterator[bytes]:
    for position in count():
        query = sa.select(_chunks.c.content).filter_by(snapshot=snapshot, position=position)
        content = connection.scalar(query)
        if content is None:
            return
        yield content


def _checksum(connection: sa.Connection, snapshot: int) -> str:
    digest = hashlib.sha256()
    for content in _read_chunks(connection, snapshot):
        digest.update(content)
    return digest.hexdigest()


def _convert_stored(connection: sa.Connection, snapshot: int, size: int) -> None:
    """Put the new manifest in the first chunk, and take the old one out of those that held it."""
    chunks = _read_chunks(connection, snapshot)
    leading = [next(chunks, b"")]
    if not leading[0].startswith(_MAGIC):
        return
    _, _, old_length = _HEADER.unpack_from(leading[0])
    arrays_start = _HEADER.size + old_length
    while sum(map(len, leading)) < arrays_start:
        leading.append(next(chunks))

    old_start = b"".join(leading)
    converted = _convert_manifest(json.loads(old_start[_HEADER.size : arrays_start]))
    manifest = json.dumps(converted, separators=(",", ":")).encode().ljust(old_length)
    manifest += b" " * (-(_HEADER.size + len(manifest)) % _ALIGNMENT)
    new_start = _HEADER.pack(_MAGIC, 2, len(manifest)) + manifest + old_start[arrays_start:]

    for position in range(len(leading)):
        update = _chunks.update().filter_by(snapshot=snapshot, position=position)
        connection.execute(update.values(content=b"" if position else new_start))
    connection.execute(
        _snapshots.update()
        .filter_by(id=snapshot)
        .values(checksum=_checksum(connection, snapshot), size=size + len(manifest) - old_length)
    )


def _convert_manifest(old: Node) -> Node:
    """Return the manifest of format 2, in which the second stage is no longer part of a head."""
    manifest: Node = _renamed(old)
    snapshot = manifest["fields"]

    encoding = snapshot["encoding"]["fields"]
    neighbourhood = {"mapping": {"idf": encoding.pop("link_idf")}}
    encoding["parameters"] = {"mapping": {"neighbourhood": neighbourhood}}

    for head in filter(None, [snapshot["ranking"], snapshot["rating"]]):
        if blend := head["fields"].pop("blend"):
            snapshot["reranking"] = _reranking(blend["fields"])
    return manifest


def _renamed(node: Any) -> Any:
    if isinstance(node, list):
        return [_renamed(child) for child in node]
    if not isinstance(node, dict) or "part" not in node:
        return node
    fields = {
        _FIELD_NAMES.get(name, name): _renamed(child) for name, child in node["fields"].items()
    }
    return _part(_PART_NAMES.get(node["part"], node["part"].lower()), **fields)


def _reranking(blend: Node) -> Node:
    return _part(
        "reranking",
        ranker=_part("ranker", features=_FEATURES, **blend["weights"]["fields"]),
        content=_part(
            "content features",
            rows=blend["described"],
            offsets=blend["offsets"],
            postings=blend["postings"],
        ),
        collaborative=blend["related"],
        statistics=_part(
            "item statistics",
            table=blend["signals"],
            popular=blend["favourites"],
            average_user=blend["average_user"],
            clock=blend["clock"],
            new_since=blend["new_since"],
        ),
        similarity_weights={"mapping": _SIMILARITY_WEIGHTS},
    )


def _part(name: str, /, **fields: Any) -> Node:
    return {"part": name, "fields": fields}
