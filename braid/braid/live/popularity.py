"""What is popular now, for users of whom nothing is known.

Each user has one vote on each item. What counts as recent, and as a bad rating, is read from the
data in a way that no single user can move.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, Indices, Mask, Vector
from braid.changes import Changes, Events
from braid.growable import GrowableArray
from braid.kernels.votes import WHOLE_VOTE, cast_votes, most_voted, note_extremes
from braid.live.state import State
from braid.times import DAY

_OUTLYING_USERS = 0.02
_SAMPLED_USERS = 4_096
_USERS_AT_ONCE = 20_000


class _Standards(NamedTuple):
    recent: int
    """The start of the day since when the latest users have been active."""
    passing: float
    """The middle of the rating scale."""


class Popularity:
    _checked: bool

    def __init__(self, state: State) -> None:
        self._state = state
        self._start_over()

    def rebind(self, state: State) -> Self:
        """An independent copy that follows a copy of the state."""
        twin = copy(self)
        twin._state, twin._extremes, twin._votes = state, self._extremes.copy(), self._votes.copy()
        return twin

    @contextmanager
    def following(self, changes: Changes) -> Iterator[None]:
        """Wrap this round applying `changes` to the state."""
        state, strengths = self._state, self._state.strengths
        users = np.union1d(changes.events["user"], changes.reloaded)
        before = state.events_of_users(users) if len(users) <= _USERS_AT_ONCE else None
        yield
        if before is not None and np.array_equal(strengths, state.strengths):
            self._update(users, before)
        else:
            self._start_over()

    def top(self, allowed: Mask, n: int) -> Indices:
        """Return the `n` allowed items with the most votes, best first."""
        self._check_standards()
        return most_voted(self._votes.rows, self._state.catalogue.published.rows, allowed, n)

    def votes(self, items: Indices) -> Vector:
        self._check_standards()
        return (self._votes.rows[items] / WHOLE_VOTE).astype(np.float32)

    def _check_standards(self) -> None:
        if not self._checked and (standards := self._read_standards()) != self._standards:
            self._recount(standards)
        self._checked = True

    def _start_over(self) -> None:
        self._extremes = GrowableArray(np.full((self._state.user_count, 3), -np.inf))
        for events in self._everyones_events():
            note_extremes(events, self._state.strengths, self._extremes.rows)
        self._recount(self._read_standards())
        self._checked = True

    def _update(self, users: Indices, before: Events) -> None:
        state = self._state
        after = state.events_of_users(users)
        self._extremes.reach(state.user_count, -np.inf)
        self._extremes.rows[users] = -np.inf
        note_extremes(after, state.strengths, self._extremes.rows)
        self._votes.reach(state.item_count, 0)
        cast_votes(before, state.strengths, *self._standards, -1, self._votes.rows)
        cast_votes(after, state.strengths, *self._standards, 1, self._votes.rows)
        self._checked = False

    def _read_standards(self) -> _Standards:
        # Coarse on purpose: every vote is counted again when they move.
        sample = self._extremes.rows[:: len(self._extremes.rows) // _SAMPLED_USERS + 1]
        latest, highest, negated_lowest = map(_robust_maximum, sample.T)
        lowest = min(-negated_lowest, highest / 5)  # where all give four or five stars, both pass
        step = math.ldexp(1 / 32, math.frexp(highest - lowest)[1])  # about a twentieth of the scale
        return _Standards(int(latest // DAY * DAY), (lowest + highest) / 2 // step * step)

    def _recount(self, standards: _Standards) -> None:
        self._standards = standards
        self._votes = GrowableArray(np.zeros(self._state.item_count, np.int64))
        for events in self._everyones_events():
            cast_votes(events, self._state.strengths, *standards, 1, self._votes.rows)

    def _everyones_events(self) -> Iterator[Events]:
        users = np.arange(self._state.user_count, dtype=np.int32)
        for start in range(0, len(users), _USERS_AT_ONCE):
            yield self._state.events_of_users(users[start : start + _USERS_AT_ONCE])


def _robust_maximum(values: Array) -> float:
    """The highest but for the outlying users: at least one of them, where there are three."""
    values = np.sort(values[values > -np.inf])
    outlying = max(int(_OUTLYING_USERS * len(values)), len(values) > 2)
    return float(values[-1 - outlying]) if len(values) else 0.0
