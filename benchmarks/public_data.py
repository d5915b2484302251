"""The public data sets, read from the folder that BRAID_PUBLIC_DATA names."""

import csv
import gzip
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from braid.changes import EVENT, UNDATED, Edges, Events, EventType, StoredItem

EVENT_TYPES = {
    name: EventType(key, strength)
    for key, (name, strength) in enumerate(
        {"click": 1.0, "play": 1.0, "save": 1.0, "rating": 1.0}.items()
    )
}


@dataclass(frozen=True)
class DataSet:
    """Keys index `users` and `items`. `reviews` has a text, often empty, for each event."""

    folder: Path
    users: list[str]
    items: list[StoredItem]
    events: Events
    reviews: list[str]
    links: Edges
    trust: Edges


def read_rows(folder: Path, kind: str) -> Iterator[dict[str, str]]:
    """A set's events, items, links or trust; nothing if it has none."""
    path = folder / f"{kind}.csv.gz"
    if path.exists():
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            yield from csv.DictReader(file)


@cache
def data_set(name: str) -> DataSet:
    folder = Path(os.environ.get("BRAID_PUBLIC_DATA", "")) / name
    if not (folder / "events.csv.gz").exists():
        raise SystemExit(f"Set BRAID_PUBLIC_DATA to a folder that holds {name}/events.csv.gz.")
    users: dict[str, int] = {}
    items: dict[str, int] = {}

    def key(keys: dict[str, int], id_: str) -> int:
        return keys.setdefault(id_, len(keys))

    def edges(keys: dict[str, int], kind: str) -> Edges:
        pairs = {tuple(key(keys, id_) for id_ in row.values()) for row in read_rows(folder, kind)}
        return np.array(sorted(pairs), np.int32).reshape(-1, 2)

    content = {key(items, row["id"]): row for row in read_rows(folder, "items")}
    rows = list(read_rows(folder, "events"))
    events = np.array(
        [
            (
                key(users, row["user"]),
                key(items, row["item"]),
                int(row["timestamp"]) * 10**6 if row.get("timestamp") else UNDATED,
                EVENT_TYPES[row["type"]].key,
                float(row.get("rating") or "nan"),
                float(row.get("weight") or 1),
            )
            for row in rows
        ],
        EVENT,
    )
    order = np.lexsort([events[field] for field in ("type", "time", "item", "user")])
    listed = len(items)
    links, trust = edges(items, "links"), edges(users, "trust")
    catalogue = [
        _item(key, id_, content.get(key, {})) if key < listed else StoredItem(key, id_, "cited")
        for id_, key in items.items()
    ]
    reviews = [rows[row].get("review", "") for row in order]
    return DataSet(folder, list(users), catalogue, events[order], reviews, links, trust)


def _item(key: int, id_: str, row: dict[str, str]) -> StoredItem:
    tags = row["tags"].split("|") if row.get("tags") else ()
    return StoredItem(key, id_, "present", row.get("title") or None, row.get("text") or None, tags)
