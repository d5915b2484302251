"""The items in memory: their records, and columns of what lists are filtered by."""

import zlib
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from braid.arrays import Array, Indices
from braid.changes import StoredItem
from braid.errors import NotFoundError
from braid.growable import GrowableArray
from braid.live import facet

NEVER = np.iinfo(np.int64).max
TAGS = None  # the facet that no attribute can be named after
_ALWAYS_EXPIRED = np.iinfo(np.int64).min
_CHUNK = 20_000  # items; bounds the Python objects that loading makes


class Catalogue:
    def __init__(self) -> None:
        self.items: list[StoredItem] = []
        self.keys: dict[str, int] = {}
        """Of the items that are neither deleted nor only cited."""
        self.revision = 0
        self.revisions = GrowableArray(np.empty(0, np.int32))
        self.published = GrowableArray(np.empty(0, np.int64))
        self.listed_until = GrowableArray(np.empty(0, np.int64))
        self.fingerprints = GrowableArray(np.empty(0, np.uint64))
        self._facets: dict[str | None, GrowableArray] = {}

    def copy(self) -> Self:
        twin = copy(self)
        twin.items, twin.keys = self.items.copy(), self.keys.copy()
        twin.revisions, twin.published = self.revisions.copy(), self.published.copy()
        twin.listed_until, twin.fingerprints = self.listed_until.copy(), self.fingerprints.copy()
        twin._facets = {name: GrowableArray(entries.rows) for name, entries in self._facets.items()}
        return twin

    def key(self, item: str) -> int:
        try:
            return self.keys[item]
        except KeyError:
            raise NotFoundError(f"item: there is no item {item!r}") from None

    def known(self, items: Sequence[str]) -> Indices:
        """The keys of those ids that name an item."""
        return np.array([self.keys[item] for item in items if item in self.keys], np.int32)

    def entries(self, name: str | None, after: int) -> Array:
        """What a facet holds for the items that changed after a revision."""
        entries = self._facets[name].rows if name in self._facets else np.empty(0, facet.ENTRY)
        entries = entries[bisect_right(entries["revision"], after) :]
        return entries.compress(self.revisions.rows[entries["item"]] == entries["revision"])

    def apply(self, items: Sequence[StoredItem]) -> None:
        for start in range(0, len(items), _CHUNK):
            chunk = items[start : start + _CHUNK]
            self.revision += 1
            self._file_records(chunk)
            self._file_columns(chunk)
            self._file_facets(chunk)

    def _file_records(self, items: Sequence[StoredItem]) -> None:
        missing = range(len(self.items), max(item.key for item in items) + 1)
        self.items.extend(StoredItem(key, "", "deleted") for key in missing)
        for item in items:
            if self.keys.get(former := self.items[item.key].id) == item.key:
                del self.keys[former]
            self.items[item.key] = item
            if item.presence == "present":
                self.keys[item.id] = item.key

    def _file_columns(self, items: Sequence[StoredItem]) -> None:
        keys = np.array([item.key for item in items])
        for column, fill, values in [
            (self.revisions, 0, self.revision),
            (self.published, 0, [item.published for item in items]),
            (self.listed_until, _ALWAYS_EXPIRED, [_listed_until(item) for item in items]),
            (self.fingerprints, 0, content_fingerprints(items)),
        ]:
            column.reach(len(self.items), fill)
            column.rows[keys] = values

    def _file_facets(self, items: Sequence[StoredItem]) -> None:
        added: dict[str | None, list[facet.Entry]] = defaultdict(list)
        for item in items:
            added[TAGS] += facet.entries(item.key, self.revision, list(item.tags))
            for name, value in item.attributes.items():
                added[name] += facet.entries(item.key, self.revision, value)
        for facet_name, entries in added.items():
            if facet_name not in self._facets or self._facets[facet_name].room < len(entries):
                # It must move to grow, which is the time to leave former values behind.
                self._facets[facet_name] = GrowableArray(self.entries(facet_name, after=0))
            self._facets[facet_name].append(np.array(entries, facet.ENTRY))


def content_fingerprints(items: Sequence[StoredItem]) -> Array:
    texts = (repr((item.title, item.text, sorted(item.tags))).encode() for item in items)
    return np.fromiter(map(zlib.crc32, texts), np.uint64, len(items))


def _listed_until(item: StoredItem) -> int:
    if item.hidden or item.presence != "present":
        return _ALWAYS_EXPIRED
    return NEVER if item.expires is None else item.expires
