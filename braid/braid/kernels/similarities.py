"""Sparse similarities between a history and a shortlist.

Every item has `SPACES` content rows and then its `alike` row in `described`, and a row for each of
`TABLES` in `related`. A history has two weights for each item: its interest, and its recent
interest. Scratch arrays are all zero on entry, and are left so.
"""

import numpy as np

from braid.arrays import Array, Keys, Mask, Matrix, Rows, Vector
from braid.kernels.compile import kernel
from braid.kernels.heap import replace_worst

SPACES = 4  # text, tags, links, title
TABLES = 2  # co-occurrence, regression
DESCRIBED = SPACES + 1
SIMILARITIES = DESCRIBED + TABLES
_OWN, _ALIKE = TABLES, TABLES + 1  # places in `support`, after the tables
SUPPORT = TABLES + 2


@kernel
def _spread(rows: Rows, row: int, interest: np.float32, recent: np.float32, out: Matrix) -> None:
    for at in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        column, value = np.uint32(rows.indices[at]), rows.values[at]
        out[column, 0] += interest * value
        out[column, 1] += recent * value


@kernel
def _gather(rows: Rows, row: int, profile: Matrix) -> tuple[np.float32, np.float32]:
    interest = recent = np.float32(0)
    for at in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        column, value = np.uint32(rows.indices[at]), rows.values[at]
        interest += profile[column, 0] * value
        recent += profile[column, 1] * value
    return interest, recent


@kernel
def _clear(rows: Rows, row: int, profile: Matrix) -> tuple[np.float32, np.float32]:
    """Zero the row's columns, and return the squares that they held."""
    interest = recent = np.float32(0)
    for at in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
        column = np.uint32(rows.indices[at])
        interest += profile[column, 0] ** 2
        recent += profile[column, 1] ** 2
        profile[column, 0] = profile[column, 1] = 0
    return interest, recent


@kernel
def _fetch(rows: Rows, items: Keys, each: int, sink: Vector) -> None:
    """Read one entry of every cache line of the items' rows, so that the waits overlap."""
    total = np.float32(0)
    for item in items:
        if (item + 1) * each < len(rows.indptr):
            for at in range(rows.indptr[item * each], rows.indptr[(item + 1) * each], 16):
                total += rows.indices[at] * rows.values[at]
    sink[0] = total


@kernel
def compare(
    described: Rows,
    live: Rows,
    slots: Keys,
    related: Rows,
    history: Keys,
    weights: Matrix,
    items: Keys,
    allowed: Mask,
    more: int,
    profile: Matrix,
    support: Array,
) -> tuple[Keys, Array]:
    """`items` and up to `more` allowed neighbours of the history, with their similarities to it.

    An item whose slot is not -1 is described there in `live`. The similarities have shape
    (items, SIMILARITIES, 2). Neighbours that are added are struck from `allowed`.
    """
    trained, sink = support.shape[1], np.zeros(1, np.float32)
    _fetch(described, history, DESCRIBED, sink)
    _fetch(related, history, TABLES, sink)
    for at, item in enumerate(history):
        rows, first = (described, item) if slots[item] < 0 else (live, slots[item])
        interest, recent = weights[at, 0], weights[at, 1]
        for space in range(SPACES):
            _spread(rows, first * DESCRIBED + space, interest, recent, profile)
        if more:
            _spread(rows, first * DESCRIBED + SPACES, interest, recent, support[_ALIKE])
        if item < trained:
            support[_OWN, item, 0], support[_OWN, item, 1] = interest, recent
            for table in range(TABLES):
                _spread(related, item * TABLES + table, interest, recent, support[table])

    chosen = np.empty(len(items) + more * (TABLES + 1), np.int32)
    chosen[: len(items)] = items
    count = len(items)
    best_keys, best = np.empty(more, np.int32), np.empty(more, np.float32)
    for table in range(TABLES + 1 if more else 0):
        best[:] = 0
        sums = support[_ALIKE if table == TABLES else table]
        for item in history:
            rows, first = (described, item) if slots[item] < 0 else (live, slots[item])
            row = first * DESCRIBED + SPACES
            if table < TABLES:
                if item >= trained:
                    continue
                rows, row = related, item * TABLES + table
            for at in range(np.uint64(rows.indptr[row]), np.uint64(rows.indptr[row + 1])):
                other = np.uint32(rows.indices[at])
                value = sums[other, 0] + sums[other, 1]
                if value > best[0] and allowed[other]:
                    # One that is pushed out again stays open to the next table.
                    if best[0] > 0:
                        allowed[best_keys[0]] = True
                    allowed[other] = False
                    replace_worst(best, best_keys, value, other)
        for at in range(more):
            if best[at] > 0:
                chosen[count] = best_keys[at]
                count += 1

    out = np.zeros((count, SIMILARITIES, 2), np.float32)
    _fetch(described, chosen[:count], DESCRIBED, sink)
    for at in range(count):
        item = chosen[at]
        rows, first = (described, item) if slots[item] < 0 else (live, slots[item])
        for space in range(DESCRIBED):
            against = profile if space < SPACES else support[_OWN]
            out[at, space, 0], out[at, space, 1] = _gather(rows, first * DESCRIBED + space, against)
        if item < trained:
            for table in range(TABLES):
                out[at, DESCRIBED + table, 0] = support[table, item, 0]
                out[at, DESCRIBED + table, 1] = support[table, item, 1]

    squares = np.full((SPACES, 2), 1e-12, np.float32)
    for item in history:
        rows, first = (described, item) if slots[item] < 0 else (live, slots[item])
        for space in range(SPACES):
            interest, recent = _clear(rows, first * DESCRIBED + space, profile)
            squares[space, 0] += interest
            squares[space, 1] += recent
        if more:
            _clear(rows, first * DESCRIBED + SPACES, support[_ALIKE])
        if item < trained:
            support[_OWN, item, 0] = support[_OWN, item, 1] = 0
            for table in range(TABLES):
                _clear(related, item * TABLES + table, support[table])
    inverse = 1 / np.sqrt(squares)
    for at in range(count):
        for space in range(SPACES):
            out[at, space, 0] *= inverse[space, 0]
            out[at, space, 1] *= inverse[space, 1]
    return chosen[:count], out


@kernel
def compare_each(
    described: Rows,
    live: Rows,
    slots: Keys,
    related: Rows,
    history: Keys,
    items: Keys,
    profile: Matrix,
    support: Array,
) -> Array:
    """What one unit of each history item adds to `compare`: (items, history, SIMILARITIES)."""
    out = np.zeros((len(items), len(history), SIMILARITIES), np.float32)
    trained, own = support.shape[1], support[_OWN]
    for at, item in enumerate(items):
        rows, first = (described, item) if slots[item] < 0 else (live, slots[item])
        for space in range(DESCRIBED):
            into = profile if space < SPACES else own
            _spread(rows, first * DESCRIBED + space, np.float32(1), np.float32(0), into)
        for place, other in enumerate(history):
            theirs, start = (described, other) if slots[other] < 0 else (live, slots[other])
            for space in range(SPACES):
                out[at, place, space] = _gather(theirs, start * DESCRIBED + space, profile)[0]
            if other < trained:
                out[at, place, SPACES] = own[other, 0]
        for space in range(DESCRIBED):
            _clear(rows, first * DESCRIBED + space, profile if space < SPACES else own)
    for place, other in enumerate(history):
        for table in range(TABLES if other < trained else 0):
            _spread(related, other * TABLES + table, np.float32(1), np.float32(0), own)
            for at, item in enumerate(items):
                out[at, place, DESCRIBED + table] = own[item, 0] if item < trained else 0
            _clear(related, other * TABLES + table, own)
    return out
