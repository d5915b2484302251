"""Events in memory, readable by user and by item, and cheap to change.

Most lie in a sorted base that is never written to, and that copies share. Later ones are appended
to a tail, chained by user and by item. A removed event is only marked, until `compact`.
"""

from copy import copy
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from braid.arrays import NO_INDICES, Indices, distinct
from braid.changes import EVENT, Events
from braid.growable import GrowableArray
from braid.kernels import event_log as kernels
from braid.kernels.grouping import group_by

_WORTH_COMPACTING = 0.25  # of the base's length


@dataclass(frozen=True)
class _Lookup:
    """Finds the rows of a user, or of an item."""

    field: Literal["user", "item"]
    starts: NDArray[np.int64]
    order: Indices
    newest: GrowableArray
    previous: GrowableArray

    @classmethod
    def of(cls, base: Events, field: Literal["user", "item"]) -> Self:
        owners = base[field].copy()
        starts, order = group_by(owners, int(owners.max(initial=-1)) + 1)
        if field == "user":  # The base is in this order already.
            order = NO_INDICES
        return cls(field, starts, order, GrowableArray(NO_INDICES), GrowableArray(NO_INDICES))

    def copy(self) -> "_Lookup":
        previous = GrowableArray(self.previous.rows)
        return _Lookup(self.field, self.starts, self.order, self.newest.copy(), previous)

    def append(self, events: Events, first_row: int) -> None:
        owners = events[self.field].copy()
        self.newest.reach(int(owners.max(initial=-1)) + 1, kernels.END)
        self.previous.append(kernels.chain(owners, first_row, self.newest.rows))


class EventLog:
    def __init__(self, events: Events) -> None:
        self._rebase(events)

    def __len__(self) -> int:
        return len(self._alive.rows) - self._dead

    def copy(self) -> Self:
        twin = copy(self)
        twin._tail, twin._alive = GrowableArray(self._tail.rows), self._alive.copy()
        twin._by_user, twin._by_item = self._by_user.copy(), self._by_item.copy()
        return twin

    def of_user(self, user: int) -> Events:
        starts, newest = self._by_user.starts, self._by_user.newest.rows
        if user < len(newest) and newest[user] != kernels.END:
            return self.of_users(np.array([user], np.int32))
        rows = slice(*starts[user : user + 2]) if user + 1 < len(starts) else slice(0)
        return self._base[rows][self._alive.rows[rows]] if self._dead else self._base[rows]

    def of_users(self, users: Indices) -> Events:
        return self._read(self._rows(self._by_user, distinct(users)))

    def of_items(self, items: Indices) -> Events:
        return self._read(self._rows(self._by_item, distinct(items)))

    def apply(self, events: Events, reloaded: Indices) -> tuple[Events, Events]:
        """Add or replace `events`; the `reloaded` users lose all others.

        Returns what was removed and what was added. Events sent again unchanged are in neither.
        """
        if not len(events) and not len(reloaded):
            return events, events
        rows = self._rows(self._by_user, np.union1d(events["user"], reloaded))
        old = self._read(rows)
        outdated = np.isin(old["user"], reloaded) if len(reloaded) else np.zeros(len(old), np.bool_)
        added = events.compress(kernels.reconcile(old, events, outdated))
        removed = old.compress(outdated)
        self._alive.rows[rows[outdated]] = False
        self._dead += len(removed)
        first_row = len(self._alive.rows)
        self._by_user.append(added, first_row)
        self._by_item.append(added, first_row)
        self._tail.append(added)
        self._alive.reach(first_row + len(added), True)
        large = len(added) + len(removed) > _WORTH_COMPACTING * len(self._base)
        if large or self._dead > len(self):
            self.compact()
        return removed, added

    def compact(self) -> None:
        """Fold a long tail into the base and forget removed events. Reads every event."""
        if len(self._tail.rows) + self._dead > _WORTH_COMPACTING * len(self._base):
            self._rebase(self._read(np.flatnonzero(self._alive.rows).astype(np.int32)))

    def _rebase(self, events: Events) -> None:
        self._base = np.require(events, requirements=["C", "W"])
        self._tail = GrowableArray(np.empty(0, EVENT))
        self._alive = GrowableArray(np.ones(len(events), np.bool_))
        self._dead = 0
        self._by_user = _Lookup.of(self._base, "user")
        self._by_item = _Lookup.of(self._base, "item")

    def _rows(self, lookup: _Lookup, owners: Indices) -> Indices:
        rows = kernels.select(
            owners.astype(np.int32, copy=False),
            lookup.starts,
            lookup.order,
            lookup.newest.rows,
            lookup.previous.rows,
            self._alive.rows,
        )
        rows.sort()
        return rows

    def _read(self, rows: Indices) -> Events:
        return kernels.read(self._base, self._tail.rows, rows)
