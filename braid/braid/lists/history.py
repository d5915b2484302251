"""What a user's own events mean for their list."""

from collections.abc import Sequence

import numpy as np

from braid import times
from braid.arrays import Indices
from braid.changes import EVENT, Events
from braid.errors import InvalidError
from braid.lists.options import HistoryEvent, RecommendOptions
from braid.live.state import State
from braid.records import check_declared


def events(state: State, user: int | None, history: Sequence[HistoryEvent] | None = None) -> Events:
    """The events that the user would have if `history` were stored now, as one batch."""
    stored = np.empty(0, EVENT) if user is None else state.events_of_user(user)
    if not history:
        return stored
    now = times.now()
    sent: dict[tuple[int, int, int], tuple[float, float]] = {}
    for event in history:
        type_key = _type_key(state, "history", event.type_name)
        if (item := state.catalogue.keys.get(event.item)) is not None:
            identity = item, now if event.timestamp is None else event.timestamp, type_key
            rating, weight = sent.get(identity, (np.nan, 0))
            rating = rating if event.rating is None else event.rating
            sent[identity] = rating, weight + (event.weight or 1)
    merged = {row[1:4]: row[4:] for row in stored.tolist()} | sent
    return np.array([(user or 0, *key, *merged[key]) for key in sorted(merged)], EVENT)


def seen(state: State, events: Events) -> Events:
    """The events that make an item seen by default: all but the likes of impressions."""
    return events.compress(state.strengths[events["type"]] != 0)


def left_out(state: State, events: Events, options: RecommendOptions) -> Indices:
    """The items that the user disliked, and those that count as seen under the options."""
    strengths = state.strengths[events["type"]]
    counted = strengths != 0
    if options.seen_type:
        chosen = np.zeros(len(state.strengths), np.bool_)
        chosen[[_type_key(state, "seen_type", name) for name in options.seen_type]] = True
        counted = chosen[events["type"]]
    if options.seen_within is not None:
        counted &= events["time"] >= times.now() - options.seen_within
    items: Indices = events["item"][
        strengths < 0 if options.keeps_seen else (strengths < 0) | counted
    ]
    return items


def _type_key(state: State, field: str, name: str) -> int:
    try:
        check_declared([name], state.event_types)
    except InvalidError as error:
        raise InvalidError(field + str(error).removeprefix("type")) from None
    return state.event_types[name].key
