"""The most voted items at some half-lives, kept up to date without reading all items.

Decay shrinks all items' votes alike, so only a write can change their order.
"""

import numpy as np

from braid.arrays import NO_INDICES, Array, Indices, distinct, top_n
from braid.kernels.votes import JUST_NOW, Counts

_LEADER_COUNT = 100
_MIN_VOTES = 1e-3
_MAX_NOTED_WRITES = 1_000


class Leaders:
    def __init__(self, columns: list[int]) -> None:
        self._columns = columns
        self._merged = NO_INDICES
        self.forget()

    def forget(self) -> None:
        """Read all items the next time."""
        self._pool: list[Indices] | None = None
        self._cut_offs = dict.fromkeys(self._columns, 0.0)

    def note(self, items: Indices) -> None:
        """Take note that these items' votes have changed."""
        if self._pool is not None and len(self._pool) < _MAX_NOTED_WRITES:
            self._pool.append(items.copy())
        else:
            self.forget()

    def current(self, counts: Counts, decay: Counts) -> Indices:
        """Return the leaders of all the columns, merged by rank."""
        if self._pool is None:
            self._rank(
                np.flatnonzero(counts[:, self._columns[-1]] + counts[:, JUST_NOW]), counts, decay
            )
        elif len(self._pool) > 1:
            earlier_cut_offs = dict(self._cut_offs)
            self._rank(distinct(np.concatenate(self._pool)), counts, decay)
            if any(self._cut_offs[column] < earlier_cut_offs[column] for column in self._columns):
                self.forget()  # A leader lost votes, so an item outside the pool may be ahead.
                return self.current(counts, decay)
        return self._merged

    def _rank(self, pool: Array, counts: Counts, decay: Counts) -> None:
        pool = pool.astype(np.int32)
        rows = counts[pool]
        ranked = np.full((_LEADER_COUNT, len(self._columns)), -1, np.int32)
        leaders = []
        for position, column in enumerate(self._columns):
            votes = (rows[:, column] + rows[:, JUST_NOW] / decay[column]).astype(np.float32)
            items, votes = top_n(pool, votes, _LEADER_COUNT)
            self._cut_offs[column] = max(votes[-1], 0) if len(items) == _LEADER_COUNT else 0
            leaders.append(items)

            has_votes = votes * decay[column] > _MIN_VOTES
            ranked[: len(items), position] = np.where(has_votes, items, -1)

        self._pool = [np.concatenate(leaders)]
        merged = dict.fromkeys(ranked.ravel().tolist())
        merged.pop(-1, None)
        self._merged = np.array(list(merged), np.int32)
