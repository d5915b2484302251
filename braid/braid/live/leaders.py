"""The most voted items at some half-lives, kept up to date without reading all items.

Decay shrinks all items' votes alike, so only a write can change their order.
"""

import numpy as np

from braid.arrays import NO_INDICES, Indices, distinct
from braid.kernels.votes import Counts, top_by_column

_LEADER_COUNT = 100
_MIN_VOTES = 1e-3
_MAX_NOTED_WRITES = 1_000


class Leaders:
    def __init__(self, columns: list[int]) -> None:
        self._columns = columns
        self._items = np.empty((len(columns), _LEADER_COUNT), np.int32)
        self._votes = np.zeros((len(columns), _LEADER_COUNT))
        self._merged = NO_INDICES
        self.forget()

    def forget(self) -> None:
        """Read all items the next time."""
        self._changed: list[Indices] | None = None

    def note(self, items: Indices) -> None:
        """Take note that these items' votes have changed."""
        if self._changed is not None and len(self._changed) < _MAX_NOTED_WRITES:
            self._changed.append(items.copy())
        else:
            self.forget()

    def current(self, counts: Counts, decay: Counts) -> Indices:
        """Return the leaders of all the columns, merged by rank."""
        if self._changed is not None and not self._changed:
            return self._merged

        if self._changed:
            earlier_cut_offs = self._votes[:, -1].copy()
            pool = distinct(np.concatenate([self._items[self._items >= 0], *self._changed]))
            self._rank(pool, counts, decay)
            if (self._votes[:, -1] < earlier_cut_offs).any():
                self.forget()  # A leader lost votes, so an item outside the pool may be ahead.
        if self._changed is None:
            self._rank(np.arange(len(counts), dtype=np.int32), counts, decay)

        has_votes = self._votes * decay[self._columns, None] > _MIN_VOTES
        by_rank = self._items.T[has_votes.T]
        self._merged = np.array(list(dict.fromkeys(by_rank.tolist())), np.int32)
        self._changed = []
        return self._merged

    def _rank(self, pool: Indices, counts: Counts, decay: Counts) -> None:
        for column, items, votes in zip(self._columns, self._items, self._votes, strict=True):
            top_by_column(counts, decay, column, pool, items, votes)
