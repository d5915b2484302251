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
from braid.times import SECOND

EVENT_TYPES = {
    name: EventType(key, 1.0) for key, name in enumerate(["click", "play", "save", "rating"])
}


@dataclass(frozen=True)
class DataSet:
    """A data set's records. A user's or an item's key is its position in `users` or `items`."""

    folder: Path
    users: list[str]
    items: list[StoredItem]
    events: Events
    reviews: list[str]
    """The review of each event, which is empty where it has none."""
    links: Edges
    trust: Edges


class _Numbering(dict[str, int]):
    """The key of each id. An id that is looked up for the first time gets the next key."""

    def __missing__(self, id_: str) -> int:
        self[id_] = len(self)
        return self[id_]


def read_rows(folder: Path, kind: str) -> Iterator[dict[str, str]]:
    """Yield the rows of a data set's events, items, links or trust, if it has that file."""
    path = folder / f"{kind}.csv.gz"
    if path.exists():
        with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
            yield from csv.DictReader(file)


@cache
def data_set(name: str) -> DataSet:
    """Return the data set in the folder of this name."""
    folder = Path(os.environ.get("BRAID_PUBLIC_DATA", "")) / name
    if not (folder / "events.csv.gz").exists():
        raise SystemExit(f"Set BRAID_PUBLIC_DATA to a folder that holds {name}/events.csv.gz.")

    user_keys = _Numbering()
    item_keys = _Numbering()
    item_rows = {item_keys[row["id"]]: row for row in read_rows(folder, "items")}

    event_rows = list(read_rows(folder, "events"))
    events = np.array([_event(row, user_keys, item_keys) for row in event_rows], EVENT)
    order = np.lexsort([events[field] for field in ("type", "time", "item", "user")])
    reviews = [event_rows[row].get("review", "") for row in order]

    # An item that only a link names is not part of the catalogue.
    catalogue_size = len(item_keys)
    links = _edges(folder, "links", item_keys)
    trust = _edges(folder, "trust", user_keys)
    items = [
        _item(key, id_, item_rows.get(key, {}))
        if key < catalogue_size
        else StoredItem(key, id_, "cited")
        for id_, key in item_keys.items()
    ]
    return DataSet(folder, list(user_keys), items, events[order], reviews, links, trust)


def _event(row: dict[str, str], user_keys: _Numbering, item_keys: _Numbering) -> tuple[float, ...]:
    """Return an event's fields in the order of `EVENT`."""
    return (
        user_keys[row["user"]],
        item_keys[row["item"]],
        int(row["timestamp"]) * SECOND if row.get("timestamp") else UNDATED,
        EVENT_TYPES[row.get("type", "click")].key,
        float(row.get("rating") or "nan"),
        float(row.get("weight") or 1),
    )


def _edges(folder: Path, kind: str, keys: _Numbering) -> Edges:
    """Return the distinct links or trust of a data set, in order."""
    pairs = {tuple(keys[id_] for id_ in row.values()) for row in read_rows(folder, kind)}
    return np.array(sorted(pairs), np.int32).reshape(-1, 2)


def _item(key: int, id_: str, row: dict[str, str]) -> StoredItem:
    tags = row["tags"].split("|") if row.get("tags") else ()
    return StoredItem(key, id_, "present", row.get("title") or None, row.get("text") or None, tags)
