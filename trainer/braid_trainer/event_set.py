"""The events that a training reads, or some of them, and their pairs.

A training works on several subsets, and large data has no room for a copy of each. So a subset
stores only a mask. Its arrays are made when they are asked for, and a large one is freed as soon as
no caller holds it.
"""

import weakref
from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from braid.arrays import Array, Mask, Vector
from braid.changes import Events
from braid.feedback import PAIR, Pairs
from braid.kernels.pairs import combine

_MAX_KEPT_BYTES = 400_000_000
_EVENTS_PER_BLOCK = 100_000


class _Recomputable:
    """An array that is kept if it is small, and otherwise only while something else holds it."""

    def __init__(self) -> None:
        self._recall: Callable[[], Array | None] = lambda: None

    def get(self, compute: Callable[[], Array]) -> Array:
        if (known := self._recall()) is not None:
            return known

        array = compute()
        self._recall = weakref.ref(array) if array.nbytes > _MAX_KEPT_BYTES else lambda: array
        return array


class EventSet:
    def __init__(self, all_events: Events, strengths: Vector, kept: Mask | None = None) -> None:
        self.strengths = strengths
        self._all_events = all_events
        self._kept = kept
        self._count = len(all_events) if kept is None else int(np.count_nonzero(kept))
        self._events = _Recomputable()
        self._pairs = _Recomputable()

    def __len__(self) -> int:
        return self._count

    @property
    def events(self) -> Events:
        if (kept := self._kept) is None:
            return self._all_events
        return self._events.get(lambda: self._all_events.compress(kept))

    @property
    def pairs(self) -> Pairs:
        return self._pairs.get(self._combine)

    def where(self, kept: Mask) -> "EventSet":
        """Return the set of those of `events` that a mask marks."""
        if self._kept is not None:
            among_all = self._kept.copy()
            among_all[self._kept] = kept
            kept = among_all
        return EventSet(self._all_events, self.strengths, kept)

    def _combine(self) -> Pairs:
        """Return the pairs. The events are picked a block at a time, and so never all copied."""
        users = self._all_events["user"]
        starts = [bisect_left(users, user) for user in users[::_EVENTS_PER_BLOCK]]

        combined = np.empty(self._count, PAIR)
        count = 0
        for start, stop in pairwise([*starts, len(users)]):
            events = self._all_events[start:stop]
            if self._kept is not None:
                events = events.compress(self._kept[start:stop])
            count += combine(events, self.strengths, combined[count:])
        combined.resize(count, refcheck=False)
        return combined
