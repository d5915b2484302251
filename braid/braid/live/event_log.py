"""The events in memory, which can be read by user and by item, and are cheap to change.

Most lie in a sorted base that is never written to, and that copies share. Later ones are appended
to a tail, where each user's and each item's rows form a linked list. A removed event is only marked
as such, until the log is compacted.
"""

from copy import copy
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from braid.arrays import NO_INDICES, Indices, distinct
from braid.changes import EVENT, Events
from braid.growable import GrowableArray
from braid.kernels import event_log as kernels
from braid.kernels.grouping import group_by

_COMPACTION_THRESHOLD = 0.25  # changed rows, as a share of the base's length


@dataclass(frozen=True)
class _RowIndex:
    """Finds the rows of an owner, which is a user or an item as `field` says."""

    field: Literal["user", "item"]
    starts: NDArray[np.int64]
    """Where each owner's rows of the base start in `order`."""
    order: Indices
    """The base's rows by owner. It is empty for users, by whom the base is sorted already."""
    newest: GrowableArray
    """Each owner's last row in the tail."""
    previous: GrowableArray
    """For each row of the tail, the same owner's row before it."""

    @classmethod
    def of(cls, base: Events, field: Literal["user", "item"]) -> Self:
        owners = base[field].copy()
        starts, order = group_by(owners, int(owners.max(initial=-1)) + 1)
        if field == "user":
            order = NO_INDICES
        return cls(field, starts, order, GrowableArray(NO_INDICES), GrowableArray(NO_INDICES))

    def copy(self) -> Self:
        return replace(self, newest=self.newest.copy(), previous=GrowableArray(self.previous.rows))

    def append(self, events: Events, first_row: int) -> None:
        owners = events[self.field].copy()
        self.newest.reach(int(owners.max(initial=-1)) + 1, kernels.NO_ROW)
        self.previous.append(kernels.link_rows(owners, first_row, self.newest.rows))


class EventLog:
    """Every method takes and returns events that are sorted by user, item, time and type."""

    def __init__(self, events: Events) -> None:
        self._set_base(events)

    def __len__(self) -> int:
        return len(self._is_current.rows) - self._removed_count

    def copy(self) -> Self:
        twin = copy(self)
        twin._tail = GrowableArray(self._tail.rows)
        twin._is_current = self._is_current.copy()
        twin._by_user = self._by_user.copy()
        twin._by_item = self._by_item.copy()
        return twin

    def of_user(self, user: int) -> Events:
        """Return one user's events. They may be a view of the base, so do not write to them."""
        newest = self._by_user.newest.rows
        has_tail_rows = user < len(newest) and newest[user] != kernels.NO_ROW
        if has_tail_rows:
            return self.of_users(np.array([user], np.int32))

        starts = self._by_user.starts
        rows = slice(*starts[user : user + 2]) if user + 1 < len(starts) else slice(0)
        if self._removed_count:
            return self._base[rows][self._is_current.rows[rows]]
        return self._base[rows]

    def of_users(self, users: Indices) -> Events:
        return self._read(self._rows(self._by_user, distinct(users)))

    def of_items(self, items: Indices) -> Events:
        return self._read(self._rows(self._by_item, distinct(items)))

    def apply(self, events: Events, reloaded: Indices) -> tuple[Events, Events]:
        """Add or replace `events`, and remove all other events of the `reloaded` users.

        Returns the removed events and the added ones. One that was sent unchanged is in neither.
        """
        if not len(events) and not len(reloaded):
            return events, events

        old_rows = self._rows(self._by_user, distinct(np.concatenate([events["user"], reloaded])))
        old_events = self._read(old_rows)
        is_outdated = np.zeros(len(old_events), np.bool_)
        if len(reloaded):
            is_outdated = np.isin(old_events["user"], reloaded)
        added = events.compress(kernels.reconcile(old_events, events, is_outdated))
        removed = old_events.compress(is_outdated)

        self._is_current.rows[old_rows[is_outdated]] = False
        self._removed_count += len(removed)
        self._append(added)

        is_large_change = len(added) + len(removed) > _COMPACTION_THRESHOLD * len(self._base)
        if is_large_change or self._removed_count > len(self):
            self.compact()
        return removed, added

    def compact(self) -> None:
        """Merge a long tail into the base and drop the removed events. It reads every event."""
        changed_count = len(self._tail.rows) + self._removed_count
        if changed_count > _COMPACTION_THRESHOLD * len(self._base):
            current_rows = np.flatnonzero(self._is_current.rows).astype(np.int32)
            self._set_base(self._read(current_rows))

    def _append(self, events: Events) -> None:
        first_row = len(self._is_current.rows)
        self._by_user.append(events, first_row)
        self._by_item.append(events, first_row)
        self._tail.append(events)
        self._is_current.reach(first_row + len(events), True)

    def _set_base(self, events: Events) -> None:
        self._base = np.require(events, requirements=["C", "W"])
        self._tail = GrowableArray(np.empty(0, EVENT))
        self._is_current = GrowableArray(np.ones(len(events), np.bool_))
        self._removed_count = 0
        self._by_user = _RowIndex.of(self._base, "user")
        self._by_item = _RowIndex.of(self._base, "item")

    def _rows(self, index: _RowIndex, owners: Indices) -> Indices:
        rows = kernels.select_rows(
            owners.astype(np.int32, copy=False),
            index.starts,
            index.order,
            index.newest.rows,
            index.previous.rows,
            self._is_current.rows,
        )
        rows.sort()
        return rows

    def _read(self, rows: Indices) -> Events:
        """Return the events in ascending rows, and reorder `rows` in place to match them."""
        return kernels.read_sorted(self._base, self._tail.rows, rows)
