"""Loops over events kept in two parts: a sorted `base`, and a `tail` in order of arrival.

A row number counts through the base and on into the tail.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Keys, Mask
from braid.changes import Events
from braid.kernels.compile import kernel

END = -1


@kernel
def _at(base: Events, tail: Events, row: int) -> Any:
    return base[row] if row < len(base) else tail[row - len(base)]


@kernel
def _precedes(a: Any, b: Any) -> bool:
    return (a["user"], a["item"], a["time"], a["type"]) < (
        b["user"],
        b["item"],
        b["time"],
        b["type"],
    )


@kernel
def order_by_item(events: Events, starts: NDArray[np.int64]) -> Keys:
    """The row numbers grouped by item, given where each item's group starts."""
    places = starts.copy()
    order = np.empty(len(events), np.int32)
    for row in range(len(events)):
        item = events[row]["item"]
        order[places[item]] = row
        places[item] += 1
    return order


@kernel
def chain(owners: Keys, first_row: int, newest: Keys) -> Keys:
    """Make new rows the `newest` of their owners, and return the row that each one follows."""
    previous = np.empty(len(owners), np.int32)
    for at, owner in enumerate(owners):
        previous[at] = newest[owner]
        newest[owner] = first_row + at
    return previous


@kernel
def select(
    owners: Keys, starts: NDArray[np.int64], order: Keys, newest: Keys, previous: Keys, alive: Mask
) -> Keys:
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
def _run_end(base: Events, tail: Events, rows: Keys, start: int) -> int:
    end = min(start + 1, len(rows))
    while end < len(rows) and _precedes(_at(base, tail, rows[end - 1]), _at(base, tail, rows[end])):
        end += 1
    return end


@kernel
def _merge_runs(base: Events, tail: Events, rows: Keys) -> None:
    start = 0
    while True:
        middle = _run_end(base, tail, rows, start)
        if middle == len(rows):
            if start == 0:
                return
            start = 0
            continue
        end = _run_end(base, tail, rows, middle)
        right = middle
        for row in rows[start:middle].copy():
            while right < end and _precedes(_at(base, tail, rows[right]), _at(base, tail, row)):
                rows[start] = rows[right]
                start += 1
                right += 1
            rows[start] = row
            start += 1
        start = end


@kernel
def read(base: Events, tail: Events, rows: Keys) -> Events:
    """The events at ascending `rows`, sorted. `rows` is left in the events' order.

    The base and each write are sorted already, so merging those runs is all the sorting needed.
    """
    if len(rows) and rows[-1] >= len(base):
        _merge_runs(base, tail, rows[np.searchsorted(rows, len(base)) :])
        _merge_runs(base, tail, rows)
    events = np.empty(len(rows), tail.dtype)
    for at, row in enumerate(rows):
        events[at] = _at(base, tail, row)
    return events


@kernel
def reconcile(old: Events, new: Events, outdated: Mask) -> Mask:
    """Which `new` events say something new. Corrects `outdated` for the old ones they match."""
    fresh = np.ones(len(new), np.bool_)
    at = 0
    for index in range(len(new)):
        event = new[index]
        while at < len(old) and _precedes(old[at], event):
            at += 1
        if at < len(old) and not _precedes(event, old[at]):
            was, now = old[at]["rating"], event["rating"]
            same_rating = was == now or (np.isnan(was) and np.isnan(now))
            outdated[at] = fresh[index] = not same_rating or old[at]["weight"] != event["weight"]
    return fresh
