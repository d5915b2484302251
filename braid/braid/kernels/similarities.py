"""Sparse similarities between a history and a shortlist.

Every item has `SPACES` content rows and then its `alike` row in `described`, and a row for each of
`TABLES` in `related`. An item whose slot is not -1 is described there in `live`. A history has two
weights for each item: its interest, and its recent interest.

A history's rows are summed in a `_Tally`, whose few entries stay in the processor's cache.
"""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask, Matrix
from braid.kernels.compile import kernel, step
from braid.kernels.heap import replace_worst
from braid.kernels.prefetch import prefetch

SPACES = 4  # text, tags, links, title
TABLES = 2  # co-occurrence, regression
DESCRIBED = SPACES + 1
SIMILARITIES = DESCRIBED + TABLES
_ALIKE, _OWN = TABLES, TABLES + 1  # in the tally of items, after the tables

Tables = tuple[CSRMatrix, CSRMatrix, Indices, CSRMatrix]
"""`described`, `live`, the slots and `related`."""


class _Tally(NamedTuple):
    places: Indices
    """For each column, its entry. Entry 0 stays empty, and stands for all that were not met."""
    columns: Indices
    sums: Array
    """(entries, kinds, the two weights)"""


@kernel
def _tally(places: Indices, most: int, kinds: int) -> _Tally:
    size = min(most, len(places)) + 2
    return _Tally(places, np.empty(size, np.int32), np.zeros((size, kinds, 2), np.float32))


@step
def _add(tally: _Tally, count: int, column: int, kind: int, first: float, second: float) -> int:
    """Returns the new count of entries. It has no branch, as that would be a coin's toss."""
    place = tally.places[np.uint32(column)]
    entry = np.uint32(place if place else count)
    tally.places[np.uint32(column)], tally.columns[np.uint32(count)] = entry, column
    tally.sums[entry, kind, 0] += first
    tally.sums[entry, kind, 1] += second
    return int(count + (place == 0))


@step
def _spread(
    rows: CSRMatrix, row: int, first: float, second: float, tally: _Tally, count: int, kind: int
) -> int:
    for at in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        value = rows.values[at]
        count = _add(tally, count, rows.indices[at], kind, first * value, second * value)
    return count


@step
def _gather(rows: CSRMatrix, row: int, tally: _Tally, kind: int) -> tuple[np.float32, np.float32]:
    first = second = np.float32(0)
    for at in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        entry = np.uint32(tally.places[np.uint32(rows.indices[at])])
        first += tally.sums[entry, kind, 0] * rows.values[at]
        second += tally.sums[entry, kind, 1] * rows.values[at]
    return first, second


@step
def _fetch(rows: CSRMatrix, items: Indices, each: int) -> int:
    """Ask for the `each` rows of those items that have any, and count their entries."""
    total = 0
    for item in items:
        prefetch(rows.indptr, item * each, (item + 1) * each + 1)
    for item in items:
        if 0 < (item + 1) * each < len(rows.indptr):
            start, stop = rows.indptr[item * each], rows.indptr[(item + 1) * each]
            prefetch(rows.indices, start, stop)
            prefetch(rows.values, start, stop)
            total += stop - start
    return total


@kernel
def _shortlist(
    items: Indices, favourites: Indices, support: _Tally, entries: int, allowed: Mask, more: int
) -> Indices:
    chosen, count = np.empty(len(items) + more * (TABLES + 2), np.int32), len(items)
    for at, item in enumerate(items):
        chosen[at], allowed[item] = item, False
    for item in favourites:
        if count == len(items) + more:
            break
        if allowed[item]:
            chosen[count], allowed[item] = item, False
            count += 1
    best_keys, best = np.empty(more, np.int32), np.empty(more, np.float32)
    for kind in range(TABLES + 1):
        best[:] = 0
        for entry in range(np.uint64(1), np.uint64(entries)):
            value = support.sums[entry, kind, 0] + support.sums[entry, kind, 1]
            if value > best[0] and allowed[support.columns[entry]]:
                replace_worst(best, best_keys, value, support.columns[entry])
        for at in range(more):
            if best[at] > 0:
                chosen[count], allowed[best_keys[at]] = best_keys[at], False
                count += 1
    return chosen[:count]


@step
def _sum_history(
    tables: Tables,
    history: Indices,
    weights: Matrix,
    profile: _Tally,
    support: _Tally,
    norms: Matrix,
) -> tuple[int, int]:
    """Returns how many entries each tally then has."""
    described, live, slots, related = tables
    words = neighbours = 1
    for space in range(DESCRIBED):
        begin = words
        for at, item in enumerate(history):
            rows, row = (described, item) if slots[item] < 0 else (live, slots[item])
            row, first, second = row * DESCRIBED + space, weights[at, 0], weights[at, 1]
            if space < SPACES:
                words = _spread(rows, row, first, second, profile, words, 0)
            else:
                neighbours = _spread(rows, row, first, second, support, neighbours, _ALIKE)
        for channel in range(2 if space < SPACES else 0):
            squares = np.float32(1e-12)
            for entry in range(begin, words):
                squares += profile.sums[entry, 0, channel] ** 2
            norms[space, channel] = np.sqrt(squares)
    for at, item in enumerate(history):
        if item < len(support.places):
            first, second = weights[at, 0], weights[at, 1]
            neighbours = _add(support, neighbours, item, _OWN, first, second)
            for table in range(TABLES):
                row = item * TABLES + table
                neighbours = _spread(related, row, first, second, support, neighbours, table)
    return words, neighbours


@step
def _look_up(
    tables: Tables, items: Indices, profile: _Tally, support: _Tally, norms: Matrix, out: Array
) -> None:
    described, live, slots, _ = tables
    for at, item in enumerate(items):
        rows, row = (described, item) if slots[item] < 0 else (live, slots[item])
        for space in range(SPACES):
            first, second = _gather(rows, row * DESCRIBED + space, profile, 0)
            out[at, space, 0], out[at, space, 1] = first / norms[space, 0], second / norms[space, 1]
        out[at, SPACES, 0], out[at, SPACES, 1] = _gather(
            rows, row * DESCRIBED + SPACES, support, _OWN
        )
        entry = support.places[item] if item < len(support.places) else 0
        for table in range(TABLES):
            for channel in range(2):
                out[at, DESCRIBED + table, channel] = support.sums[entry, table, channel]


@kernel
def compare(
    tables: Tables,
    history: Indices,
    weights: Matrix,
    items: Indices,
    favourites: Indices,
    allowed: Mask,
    more: int,
    by_column: Indices,
    by_item: Indices,
) -> tuple[Indices, Array]:
    """`items` and further allowed ones, with their similarities: (items, SIMILARITIES, 2).

    Up to `more` are added from `favourites`, and as many from each table of neighbours; if so,
    all are struck from `allowed`. The last two arrays are scratch: all zero, and left so.
    """
    described, live, slots, related = tables
    most = _fetch(described, history, DESCRIBED) + _fetch(live, slots[history], DESCRIBED)
    support = _tally(by_item, most + _fetch(related, history, TABLES) + len(history), TABLES + 2)
    profile, norms = _tally(by_column, most, 1), np.empty((SPACES, 2), np.float32)
    words, neighbours = _sum_history(tables, history, weights, profile, support, norms)
    chosen = _shortlist(items, favourites, support, neighbours, allowed, more) if more else items
    out = np.empty((len(chosen), SIMILARITIES, 2), np.float32)
    _fetch(described, chosen, DESCRIBED)
    _look_up(tables, chosen, profile, support, norms, out)
    for column in profile.columns[1:words]:
        by_column[column] = 0
    for item in support.columns[1:neighbours]:
        by_item[item] = 0
    return chosen, out


@kernel
def compare_each(
    tables: Tables, history: Indices, items: Indices, by_column: Indices, by_item: Indices
) -> Array:
    """The similarities to each history item alone: (items, history, SIMILARITIES)."""
    out = np.empty((len(items), len(history), SIMILARITIES), np.float32)
    unit = np.ones((1, 2), np.float32)
    # A literal 0 would have `compare` compiled a second time.
    nothing_more = items[:0], np.empty(0, np.bool_), len(items[:0]), by_column, by_item
    for at in range(len(history)):
        out[:, at] = compare(tables, history[at : at + 1], unit, items, *nothing_more)[1][:, :, 0]
    return out
