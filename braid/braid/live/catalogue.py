"""The items in memory: their records, and the columns that lists are filtered by."""

import zlib
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from braid.arrays import Array, Indices
from braid.changes import StoredItem
from braid.errors import NotFoundError
from braid.growable import GrowableArray
from braid.live import facet
from braid.times import now

NEVER = np.iinfo(np.int64).max
TAGS = None
"""The name of the tags' facet, which no attribute can have."""

_ALWAYS_EXPIRED = np.iinfo(np.int64).min
_BATCH_SIZE = 20_000  # items; it bounds the Python objects that loading makes


class Catalogue:
    """Holds every item by its key.

    Each batch of changes is a revision. An item remembers the revision that last changed it, so
    whatever is derived from the catalogue can be brought up to date from the changed items alone.
    """

    def __init__(self) -> None:
        self.items: list[StoredItem] = []
        self.keys: dict[str, int] = {}
        """The key of each present item, which is one that is neither deleted nor only cited."""
        self.revision = 0
        self.revisions = GrowableArray(np.empty(0, np.int32))
        self.published = GrowableArray(np.empty(0, np.int64))
        self.listed_until = GrowableArray(np.empty(0, np.int64))
        self.fingerprints = GrowableArray(np.empty(0, np.uint64))
        self._facets: dict[str | None, GrowableArray] = {}
        self._attribute_counts: Counter[str] = Counter()

    def copy(self) -> Self:
        twin = copy(self)
        twin.items = self.items.copy()
        twin.keys = self.keys.copy()
        twin.revisions = self.revisions.copy()
        twin.published = self.published.copy()
        twin.listed_until = self.listed_until.copy()
        twin.fingerprints = self.fingerprints.copy()
        twin._facets = {name: GrowableArray(entries.rows) for name, entries in self._facets.items()}
        twin._attribute_counts = self._attribute_counts.copy()
        return twin

    def key(self, item_id: str) -> int:
        """Return the key of a present item, or raise `NotFoundError`."""
        try:
            return self.keys[item_id]
        except KeyError:
            raise NotFoundError(f"item: there is no item {item_id!r}") from None

    def is_listed(self, item_id: str) -> bool:
        """Return whether an id names a present item that is neither hidden nor expired."""
        key = self.keys.get(item_id)
        return key is not None and bool(self.listed_until.rows[key] > now())

    def known(self, item_ids: Sequence[str]) -> Indices:
        """Return the keys of those ids that name a present item."""
        keys = [self.keys[item_id] for item_id in item_ids if item_id in self.keys]
        return np.array(keys, np.int32)

    def has_attribute(self, name: str) -> bool:
        """Return whether any present item has an attribute."""
        return self._attribute_counts[name] > 0

    def entries(self, name: str | None, after: int) -> Array:
        """Return a facet's current entries for the items that changed after a revision."""
        if name not in self._facets:
            return np.empty(0, facet.ENTRY)

        entries = self._facets[name].rows
        entries = entries[bisect_right(entries["revision"], after) :]
        is_current = self.revisions.rows[entries["item"]] == entries["revision"]
        return entries.compress(is_current)

    def apply(self, items: Sequence[StoredItem]) -> None:
        """Add items, or replace those that have the same keys."""
        for start in range(0, len(items), _BATCH_SIZE):
            batch = items[start : start + _BATCH_SIZE]
            self.revision += 1
            self._update_records(batch)
            self._update_columns(batch)
            self._update_facets(batch)

    def _update_records(self, items: Sequence[StoredItem]) -> None:
        new_keys = range(len(self.items), max(item.key for item in items) + 1)
        self.items.extend(StoredItem(key, "", "deleted") for key in new_keys)

        for item in items:
            former = self.items[item.key]
            if self.keys.get(former.id) == item.key:
                del self.keys[former.id]
            if former.presence == "present":
                for name in former.attributes:
                    self._attribute_counts[name] -= 1

            self.items[item.key] = item
            if item.presence == "present":
                self.keys[item.id] = item.key
                for name in item.attributes:
                    self._attribute_counts[name] += 1

    def _update_columns(self, items: Sequence[StoredItem]) -> None:
        keys = np.array([item.key for item in items])
        for column, fill, values in [
            (self.revisions, 0, self.revision),
            (self.published, 0, [item.published for item in items]),
            (self.listed_until, _ALWAYS_EXPIRED, [_listed_until(item) for item in items]),
            (self.fingerprints, 0, content_fingerprints(items)),
        ]:
            column.reach(len(self.items), fill)
            column.rows[keys] = values

    def _update_facets(self, items: Sequence[StoredItem]) -> None:
        added: dict[str | None, list[facet.Entry]] = defaultdict(list)
        for item in items:
            added[TAGS] += facet.entries(item.key, self.revision, list(item.tags))
            for name, value in item.attributes.items():
                added[name] += facet.entries(item.key, self.revision, value)

        for facet_name, entries in added.items():
            stored = self._facets.get(facet_name)
            if stored is None or stored.spare_capacity < len(entries):
                # Growing copies the entries anyway, so it is the time to drop outdated ones.
                self._facets[facet_name] = GrowableArray(self.entries(facet_name, after=0))
            self._facets[facet_name].append(np.array(entries, facet.ENTRY))


def content_fingerprints(items: Sequence[StoredItem]) -> Array:
    """Return a hash of each item's title, text and tags."""
    texts = (repr((item.title, item.text, sorted(item.tags))).encode() for item in items)
    return np.fromiter(map(zlib.crc32, texts), np.uint64, len(items))


def _listed_until(item: StoredItem) -> int:
    if item.hidden or item.presence != "present":
        return _ALWAYS_EXPIRED
    return NEVER if item.expires is None else item.expires
