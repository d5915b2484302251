"""Users' histories as flat arrays."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask, distinct, packed


class Sequences(NamedTuple):
    """Each user's positive events, oldest first and with repeats. Times are in microseconds."""

    indptr: Array
    items: Indices
    event_types: Indices
    times: Array

    @classmethod
    def stacked(cls, parts: list["Sequences"]) -> "Sequences":
        """Return the users of one part after those of another."""
        return cls(
            np.concatenate([[0], *(part.lengths for part in parts)]).cumsum(),
            np.concatenate([part.items for part in parts]),
            np.concatenate([part.event_types for part in parts]),
            np.concatenate([part.times for part in parts]),
        )

    @property
    def lengths(self) -> Array:
        """The number of each user's events."""
        return np.diff(self.indptr)

    @property
    def users(self) -> Indices:
        """The user of each event."""
        return np.arange(len(self.indptr) - 1, dtype=np.int32).repeat(self.lengths)

    @property
    def transitions(self) -> int:
        """The number of events that follow another of the same user."""
        return len(self.items) - int(np.count_nonzero(self.lengths))

    @property
    def basket_size(self) -> float:
        """The mean number of a user's events that share one time."""
        is_tied = (np.diff(self.times) == 0) & (np.diff(self.users) == 0)
        return len(self.items) / max(len(self.items) - int(is_tied.sum()), 1)

    @property
    def repeat_share(self) -> float:
        """The share of transitions that lead to an item which the user already had."""
        repeats = len(self.items) - len(distinct(packed(self.users, self.items)))
        return repeats / max(self.transitions, 1)

    def where(self, keep: Mask) -> "Sequences":
        """Return the same users with only the marked events."""
        kept = np.flatnonzero(keep)
        indptr = kept.searchsorted(self.indptr)
        return Sequences(indptr, self.items[kept], self.event_types[kept], self.times[kept])

    def around(self, marked: Mask, before: int) -> "Sequences":
        """Return the stretches that reach from `before` events before a marked one to one after.

        Each stretch becomes a history of its own, unless it touches another.
        """
        users = self.users
        events = np.arange(len(users))
        window_starts = np.maximum(events - 1, self.indptr[users])
        window_ends = np.minimum(events + before + 1, self.indptr[users + 1])
        marks_so_far = np.concatenate([[0], marked.cumsum()])
        kept = np.flatnonzero(marks_so_far[window_ends] > marks_so_far[window_starts])

        starts = (np.diff(kept, prepend=-2) > 1) | (np.diff(users[kept], prepend=-1) != 0)
        indptr = np.append(np.flatnonzero(starts), len(kept))
        return Sequences(indptr, self.items[kept], self.event_types[kept], self.times[kept])
