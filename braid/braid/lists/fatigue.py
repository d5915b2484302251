"""Fatigue: an item that a user was shown many times without effect sinks in their lists."""

from typing import NamedTuple

import numpy as np

from braid import times
from braid.arrays import Indices, Vector
from braid.changes import UNDATED, Events
from braid.lists.context import Context
from braid.lists.query import Query
from braid.live.state import State
from braid.model.user_state import UserState

_MEMORY = 30 * times.DAY
_PATIENCE = 8
"""After k impressions, an item's log-odds have lost (k / this) cubed."""
_MAX_LOSS = 60


class Fatigue(NamedTuple):
    items: Indices
    """They are sorted, and there is at least one."""
    log_factors: Vector

    def of(self, items: Indices) -> Vector:
        """Return the logarithm of the factor by which each item's odds are multiplied."""
        positions = self.items.searchsorted(items)
        is_tired = self.items.take(positions, mode="clip") == items
        log_factors: Vector = self.log_factors.take(positions, mode="clip") * is_tired
        return log_factors


def fatigue_of(query: Query, context: Context) -> Fatigue | None:
    """Return the fatigue of the query's user, or None if they have none."""
    if context.user:
        return context.user.derived(_of_user, context.state)
    return _of_events(context.state, context.events(query))


def _of_user(state: State, user: UserState) -> Fatigue | None:
    return _of_events(state, user.events)


def _of_events(state: State, events: Events) -> Fatigue | None:
    """Sum the recent impressions of each item that came after the user's last action on it."""
    is_action = state.is_action(events)
    if np.count_nonzero(is_action) == len(events):
        return None

    is_action |= ~np.isnan(events["rating"])
    event_times = events["time"]
    items, starts, owners = np.unique(events["item"], return_index=True, return_inverse=True)
    last_actions = np.maximum.reduceat(np.where(is_action, event_times, UNDATED - 1), starts)

    counts = (event_times > last_actions[owners]) & (event_times >= event_times.max() - _MEMORY)
    impressions = np.bincount(owners, events["weight"] * counts)
    tired = np.flatnonzero(impressions)
    if not len(tired):
        return None

    losses = np.minimum((impressions[tired] / _PATIENCE) ** 3, _MAX_LOSS)
    return Fatigue(items[tired], -losses.astype(np.float32))
