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

NEVER = np.iinfo(np.int64).max
TAGS = None
"""The name of the tags' facet, which no attribute can have."""

_LONG_AGO = np.iinfo(np.int64).min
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
        self.listed_from = GrowableArray(np.empty(0, np.int64))
        self.listed_until = GrowableArray(np.empty(0, np.int64))
        self.has_record = GrowableArray(np.empty(0, np.bool_))
        self.event_counts = GrowableArray(np.empty(0, np.int64))
        self.fingerprints = GrowableArray(np.empty(0, np.uint64))
        self._facets: dict[str | None, GrowableArray] = {}
        self._attribute_counts: Counter[str] = Counter()
        self._is_titled = GrowableArray(np.empty(0, np.bool_))
        self._is_untitled = GrowableArray(np.empty(0, np.bool_))
        self._requires_records: bool | None = None

    def copy(self) -> Self:
        twin = copy(self)
        twin.items = self.items.copy()
        twin.keys = self.keys.copy()
        twin.revisions = self.revisions.copy()
        twin.published = self.published.copy()
        twin.listed_from = self.listed_from.copy()
        twin.listed_until = self.listed_until.copy()
        twin.has_record = self.has_record.copy()
        twin.event_counts = self.event_counts.copy()
        twin.fingerprints = self.fingerprints.copy()
        twin._facets = {name: GrowableArray(entries.rows) for name, entries in self._facets.items()}
        twin._attribute_counts = self._attribute_counts.copy()
        twin._is_titled = self._is_titled.copy()
        twin._is_untitled = self._is_untitled.copy()
        return twin

    def key(self, item_id: str) -> int:
        """Return the key of a present item, or raise `NotFoundError`."""
        try:
            return self.keys[item_id]
        except KeyError:
            raise NotFoundError(f"item: there is no item {item_id!r}") from None

    def known(self, item_ids: Sequence[str]) -> Indices:
        """Return the keys of those ids that name a present item."""
        keys = [self.keys[item_id] for item_id in item_ids if item_id in self.keys]
        return np.array(keys, np.int32)

    def has_attribute(self, name: str) -> bool:
        """Return whether any present item has an attribute."""
        return self._attribute_counts[name] > 0

    @property
    def requires_records(self) -> bool:
        """Whether an item needs a record to be listed, as it does once most used items have titles.

        In such a catalogue, an id that only events name is most likely a slip, such as `undefined`.
        """
        if self._requires_records is None:
            has_events = self.event_counts.rows > 0
            titled_count = np.count_nonzero(has_events & self._is_titled.rows)
            untitled_count = np.count_nonzero(has_events & self._is_untitled.rows)
            self._requires_records = bool(titled_count > untitled_count)
        return self._requires_records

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
            self._requires_records = None

    def count_events(self, added: Indices, removed: Indices) -> None:
        """Take note of events that came and went, given the item of each."""
        counts = self.event_counts.rows
        has_first_event = not counts[added].all()
        np.add.at(counts, added, 1)
        np.subtract.at(counts, removed, 1)

        has_lost_last_event = not counts[removed].all()
        if has_first_event or has_lost_last_event:
            self._requires_records = None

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
        is_present = np.array([item.presence == "present" for item in items])
        has_title = np.array([bool(item.title) for item in items])
        self.event_counts.reach(len(self.items), 0)

        for column, fill, values in [
            (self.revisions, 0, self.revision),
            (self.published, 0, [item.published for item in items]),
            (self.listed_from, _LONG_AGO, [_listed_from(item) for item in items]),
            (self.listed_until, _LONG_AGO, [listing_end(item) for item in items]),
            (self.has_record, False, [item.has_record for item in items]),
            (self._is_titled, False, is_present & has_title),
            (self._is_untitled, False, is_present & ~has_title),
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


def _listed_from(item: StoredItem) -> int:
    return item.published if item.published_given else _LONG_AGO


def listing_end(item: StoredItem) -> int:
    """Return the time from which an item is not listed. It is long ago for a hidden one."""
    if item.hidden or item.presence != "present":
        return _LONG_AGO
    return NEVER if item.expires is None else item.expires
