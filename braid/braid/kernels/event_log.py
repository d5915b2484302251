"""Loops over events that are kept in two parts: a sorted base, and a tail in order of arrival.

Row numbers count through the base and on into the tail. An owner is a user or an item.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Indices, Mask
from braid.changes import Events
from braid.kernels.compile import kernel

NO_ROW = -1
"""It ends the linked list of an owner's rows in the tail."""


@kernel
def _identity(event: Any) -> tuple[int, int, int, int]:
    """Return the fields that tell an event from all others, in the order that events sort by."""
    return event["user"], event["item"], event["time"], event["type"]


@kernel
def link_rows(owners: Indices, first_row: int, newest: Indices) -> Indices:
    """Make new rows the `newest` of their owners, and return the row that each one follows."""
    previous = np.empty(len(owners), np.int32)
    for position, owner in enumerate(owners):
        previous[position] = newest[owner]
        newest[owner] = first_row + position
    return previous


@kernel
def select_rows(
    owners: Indices,
    starts: NDArray[np.int64],
    order: Indices,
    newest: Indices,
    previous: Indices,
    is_current: Mask,
) -> Indices:
    """Return the current rows of some owners. An empty `order` stands for the base's own."""
    tail_start = len(is_current) - len(previous)
    rows = [np.int32(row) for row in range(0)]  # This tells numba the type of an empty list.

    for owner in owners:
        if owner + 1 < len(starts):
            for position in range(starts[owner], starts[owner + 1]):
                row = order[position] if len(order) else np.int32(position)
                if is_current[row]:
                    rows.append(row)

        row = newest[owner] if owner < len(newest) else np.int32(NO_ROW)
        while row != NO_ROW:
            if is_current[row]:
                rows.append(row)
            row = previous[row - tail_start]
    return np.array(rows, np.int32)


@kernel
def _merge_runs(events: Events, rows: Indices, start: int, middle: int, end: int) -> None:
    """Merge two sorted runs in place, from the back, so that only the second is copied aside."""
    second_events = events[middle:end].copy()
    second_rows = rows[middle:end].copy()

    left = middle - 1
    for right in range(end - middle - 1, -1, -1):
        identity = _identity(second_events[right])
        while left >= start and _identity(events[left]) > identity:
            events[left + right + 1] = events[left]
            rows[left + right + 1] = rows[left]
            left -= 1
        events[left + right + 1] = second_events[right]
        rows[left + right + 1] = second_rows[right]


@kernel
def read_sorted(base: Events, tail: Events, rows: Indices) -> Events:
    """Return the events in ascending `rows`, sorted, and reorder `rows` in place to match them.

    The base and each write are sorted already, so merging those runs is all the sorting needed.
    """
    events = np.empty(len(rows), tail.dtype)
    base_count = int(np.searchsorted(rows, len(base)))
    for position in range(base_count):
        events[position] = base[rows[position]]

    run_starts = [base_count]
    for position in range(base_count, len(rows)):
        events[position] = tail[rows[position] - len(base)]
        if position > base_count and _identity(events[position]) < _identity(events[position - 1]):
            run_starts.append(position)
    run_count = len(run_starts)
    run_starts.append(len(rows))

    step = 1
    while step < run_count:
        for run in range(0, run_count - step, 2 * step):
            end = run_starts[min(run + 2 * step, run_count)]
            _merge_runs(events, rows, run_starts[run], run_starts[run + step], end)
        step *= 2
    _merge_runs(events, rows, 0, base_count, len(rows))
    return events


@kernel
def reconcile(old: Events, new: Events, is_outdated: Mask) -> Mask:
    """Return which `new` events are not among the `old` ones with the same rating and weight.

    For each old event that a new one matches, it sets `is_outdated` to whether the two differ.
    """
    is_added = np.ones(len(new), np.bool_)
    old_position = 0
    for new_position in range(len(new)):
        event = new[new_position]
        while old_position < len(old) and _identity(old[old_position]) < _identity(event):
            old_position += 1

        if old_position < len(old) and _identity(old[old_position]) == _identity(event):
            former = old[old_position]
            are_unrated = np.isnan(former["rating"]) and np.isnan(event["rating"])
            has_same_rating = are_unrated or former["rating"] == event["rating"]
            differs = not has_same_rating or former["weight"] != event["weight"]
            is_outdated[old_position] = differs
            is_added[new_position] = differs
    return is_added


@kernel
def merge_events(old: Events, new: Events) -> Events:
    """Return two sorted sets of events as one, in which a new event replaces its old twin."""
    merged = np.empty(len(old) + len(new), new.dtype)
    size = 0
    old_position = 0
    for new_position in range(len(new) + 1):
        is_last = new_position == len(new)
        while old_position < len(old):
            identity = _identity(old[old_position])
            if not is_last and identity >= _identity(new[new_position]):
                old_position += identity == _identity(new[new_position])
                break
            merged[size] = old[old_position]
            size += 1
            old_position += 1
        if not is_last:
            merged[size] = new[new_position]
            size += 1
    return merged[:size]
