"""Loops over events kept in two parts: a sorted `base`, and a `tail` in order of arrival.

A row number counts through the base and on into the tail.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Indices, Mask
from braid.changes import Events
from braid.kernels.compile import kernel

END = -1


@kernel
def _identity(event: Any) -> tuple[int, int, int, int]:
    return event["user"], event["item"], event["time"], event["type"]


@kernel
def chain(owners: Indices, first_row: int, newest: Indices) -> Indices:
    """Make new rows the `newest` of their owners, and return the row that each one follows."""
    previous = np.empty(len(owners), np.int32)
    for at, owner in enumerate(owners):
        previous[at] = newest[owner]
        newest[owner] = first_row + at
    return previous


@kernel
def select(
    owners: Indices,
    starts: NDArray[np.int64],
    order: Indices,
    newest: Indices,
    previous: Indices,
    alive: Mask,
) -> Indices:
    """The living rows of some users or items. An empty `order` stands for the base's own."""
    tail_start = len(alive) - len(previous)
    rows = [np.int32(row) for row in range(0)]
    for owner in owners:
        if owner + 1 < len(starts):
            for at in range(starts[owner], starts[owner + 1]):
                row = order[at] if len(order) else np.int32(at)
                if alive[row]:
                    rows.append(row)
        row = newest[owner] if owner < len(newest) else np.int32(END)
        while row != END:
            if alive[row]:
                rows.append(row)
            row = previous[row - tail_start]
    return np.array(rows, np.int32)


@kernel
def _merge(events: Events, rows: Indices, start: int, middle: int, end: int) -> None:
    """Join two sorted runs in place, from the back, so that only the second is copied aside."""
    later, later_rows = events[middle:end].copy(), rows[middle:end].copy()
    left = middle - 1
    for right in range(end - middle - 1, -1, -1):
        identity = _identity(later[right])
        while left >= start and _identity(events[left]) > identity:
            events[left + right + 1], rows[left + right + 1] = events[left], rows[left]
            left -= 1
        events[left + right + 1], rows[left + right + 1] = later[right], later_rows[right]


@kernel
def read(base: Events, tail: Events, rows: Indices) -> Events:
    """The events at ascending `rows`, sorted. `rows` is left in the events' order.

    The base and each write are sorted already, so merging those runs is all the sorting needed.
    """
    events = np.empty(len(rows), tail.dtype)
    from_base = int(np.searchsorted(rows, len(base)))
    for at in range(from_base):
        events[at] = base[rows[at]]
    bounds = [from_base]
    for at in range(from_base, len(rows)):
        events[at] = tail[rows[at] - len(base)]
        if at > from_base and _identity(events[at]) < _identity(events[at - 1]):
            bounds.append(at)
    runs, step = len(bounds), 1
    bounds.append(len(rows))
    while step < runs:
        for run in range(0, runs - step, 2 * step):
            _merge(events, rows, bounds[run], bounds[run + step], bounds[min(run + 2 * step, runs)])
        step *= 2
    _merge(events, rows, 0, from_base, len(rows))
    return events


@kernel
def reconcile(old: Events, new: Events, outdated: Mask) -> Mask:
    """Which `new` events say something new. Corrects `outdated` for the old ones they match."""
    fresh = np.ones(len(new), np.bool_)
    at = 0
    for index in range(len(new)):
        event = new[index]
        while at < len(old) and _identity(old[at]) < _identity(event):
            at += 1
        if at < len(old) and _identity(old[at]) == _identity(event):
            was, now = old[at]["rating"], event["rating"]
            same_rating = was == now or (np.isnan(was) and np.isnan(now))
            outdated[at] = fresh[index] = not same_rating or old[at]["weight"] != event["weight"]
    return fresh
