"""Joining the `history` of a request to the user's stored events."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from braid import times
from braid.changes import EVENT, UNDATED, Events
from braid.kernels.event_log import merge_events
from braid.lists.options import HistoryEvent
from braid.live.state import State
from braid.records import check_declared

_UNTIMED_GAP = 20 * times.SECOND


def with_history(state: State, user: int | None, history: Sequence[HistoryEvent]) -> Events:
    """Return the events that the user would have if `history` were stored now.

    Its entries without a timestamp are taken to be in order, and later than all other events.
    """
    stored_events = state.events_of_user(user)
    untimed_count = sum(event.timestamp is None for event in history)
    known_times = [event.timestamp for event in history if event.timestamp is not None]
    latest = max([int(stored_events["time"].max(initial=UNDATED)), *known_times])
    first_untimed = max(times.now() - (untimed_count - 1) * _UNTIMED_GAP, latest + 1)
    made_up_times = count(first_untimed, _UNTIMED_GAP)

    sent: dict[tuple[int, int, int], tuple[float, float]] = {}
    for event in history:
        event_type = type_key(state, "history", event.type_name)
        time = next(made_up_times) if event.timestamp is None else event.timestamp
        item = state.catalogue.keys.get(event.item)
        if item is None:
            continue

        identity = item, time, event_type
        rating, weight = sent.get(identity, (np.nan, 0))
        if event.rating is not None:
            rating = event.rating
        sent[identity] = rating, weight + (event.weight or 1)

    rows = [(user or 0, *identity, *sent[identity]) for identity in sorted(sent)]
    sent_events = np.array(rows, EVENT)
    return merge_events(stored_events, sent_events) if len(stored_events) else sent_events


def type_key(state: State, field: str, name: str) -> int:
    """Return the key of an event type, or raise an error that names the request's `field`."""
    check_declared([name], state.event_types, field)
    return state.event_types[name].key
