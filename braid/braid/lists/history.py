"""Joining the `history` of a request to the user's stored events."""

from collections.abc import Sequence

import numpy as np

from braid import times
from braid.changes import EVENT, Events
from braid.lists.options import HistoryEvent
from braid.live.state import State
from braid.records import check_declared


def with_history(state: State, user: int | None, history: Sequence[HistoryEvent]) -> Events:
    """Return the events that the user would have if `history` were stored now, as one batch."""
    now = times.now()
    sent: dict[tuple[int, int, int], tuple[float, float]] = {}
    for event in history:
        event_type = type_key(state, "history", event.type_name)
        item = state.catalogue.keys.get(event.item)
        if item is None:
            continue

        identity = item, now if event.timestamp is None else event.timestamp, event_type
        rating, weight = sent.get(identity, (np.nan, 0))
        if event.rating is not None:
            rating = event.rating
        sent[identity] = rating, weight + (event.weight or 1)

    stored = {
        (item, time, event_type): (rating, weight)
        for _, item, time, event_type, rating, weight in state.events_of_user(user).tolist()
    }
    merged = stored | sent
    rows = [(user or 0, *identity, *merged[identity]) for identity in sorted(merged)]
    return np.array(rows, EVENT)


def type_key(state: State, field: str, name: str) -> int:
    """Return the key of an event type, or raise an error that names the request's `field`."""
    check_declared([name], state.event_types, field)
    return state.event_types[name].key
