"""Drafts: items that a request describes, and that are scored without being stored."""

import numpy as np

from braid import times
from braid.changes import Changes, StoredItem
from braid.errors import InvalidError
from braid.lists.options import Draft
from braid.live.state import State
from braid.records import VECTOR_ENTRY, merge_attributes

DRAFT_ID = "\0"
"""The id under which a draft is added to a copy of the records. No real id holds NUL."""


def draft_changes(state: State, draft: Draft) -> Changes:
    """Return the changes that would add a draft to the records as a new item."""
    if draft.vector:
        _check_vector_length(state, draft.vector)

    key = state.item_count
    item = StoredItem(
        key,
        DRAFT_ID,
        title=draft.title or None,
        text=draft.text or None,
        tags=draft.tags or [],
        attributes=merge_attributes({}, draft),
        published=times.now() if draft.published is None else draft.published,
        vector=draft.vector or None,
    )
    links = [(key, other) for other in _linked_keys(state, draft.links or [])]
    edges = np.array(links, np.int32).reshape(-1, 2)
    return Changes(state.number, state.event_types, items=[item], links=edges)


def _check_vector_length(state: State, vector: bytes) -> None:
    other = next((item.vector for item in state.catalogue.items if item.vector), vector)
    if len(vector) != len(other):
        raise InvalidError(
            f"item.vector: it has {len(vector) // VECTOR_ENTRY.itemsize:,} numbers, "
            f"and the stored items have {len(other) // VECTOR_ENTRY.itemsize:,}"
        )


def _linked_keys(state: State, item_ids: list[str]) -> list[int]:
    """Return the sorted keys of some items, including those that are only cited."""
    catalogue = state.catalogue
    keys = set(catalogue.known(item_ids).tolist())
    if absent := {item_id for item_id in item_ids if item_id not in catalogue.keys}:
        keys.update(item.key for item in catalogue.items if item.id in absent)
    return sorted(keys)
