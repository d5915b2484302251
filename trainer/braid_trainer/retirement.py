"""Leaving retired items out of training, so that a snapshot does not grow as items come and go.

An item is retired if it has no events, is not on offer, and has no link with an item that has
events or is on offer. It keeps its key, but its rows are empty, and a snapshot's file stores a run
of equal rows once. The service folds it in like a new item if it is needed again.
"""

from dataclasses import replace

import numpy as np

from braid import times
from braid.arrays import Mask
from braid.changes import Changes, StoredItem
from braid.live.catalogue import listing_end
from braid.model.head import Head


def retired_items(records: Changes) -> Mask:
    """Return which items are retired, given a full read of the records."""
    now = times.now()
    is_in_use = np.zeros(len(records.items), np.bool_)
    is_in_use[[item.key for item in records.items if listing_end(item) > now]] = True
    is_in_use[records.events["item"]] = True

    is_kept = is_in_use.copy()
    has_end_in_use = is_in_use[records.links].any(axis=1)
    is_kept[records.links[has_end_in_use]] = True
    return ~is_kept


def without_retired(records: Changes, is_retired: Mask) -> Changes:
    """Return the records as if the retired items had been deleted."""
    items = [
        StoredItem(item.key, item.id, "deleted") if is_retired[item.key] else item
        for item in records.items
    ]
    has_retired_end = is_retired[records.links].any(axis=1)
    return replace(records, items=items, links=records.links[~has_retired_end])


def without_retired_vectors(head: Head | None, is_retired: Mask | None) -> Head | None:
    """Return the head with zeros for the retired items, whose vectors nothing reads."""
    if head is None or is_retired is None:
        return head
    if not head.items.vectors.any(where=is_retired[:, None]):
        return head

    vectors = np.where(is_retired[:, None], np.float32(0), head.items.vectors)
    return replace(head, items=replace(head.items, vectors=vectors))
