"""A made-up write that takes every path a real one can, for warming a copy of the state."""

import numpy as np

from braid import times
from braid.changes import EVENT, Changes, StoredItem
from braid.live.state import State

ID = "\0"  # of the new user and the new item; no real id holds NUL


def changes(state: State) -> Changes:
    """A new item with text, a tag and a link, and a new user who rates it and trusts another."""
    user, item = state.user_count, state.item_count
    liking = max(state.event_types.values(), key=lambda event_type: event_type.strength)
    rated = [(user, key, times.now(), liking.key, 1, 1) for key in sorted({0, item})]
    return Changes(
        state.number,
        state.event_types,
        users={user: ID},
        items=[StoredItem(item, ID, title="A title", text="Some text", tags=["tag"])],
        events=np.array(rated, EVENT),
        reloaded=np.array([user], np.int32),
        links=np.array([[item, 0]], np.int32),
        trust=np.array([[user, 0]], np.int32),
    )
