"""Sparse similarities between a user's history and candidate items.

`sum_history` adds up the rows of the history's items in a `Profile`. The other kernels read that
profile: `top_neighbours` retrieves candidates from it, and `compare` gives their similarities.

A history has two weights for each item, called channels: its interest, and its recent interest.
"""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask, Matrix
from braid.kernels.compile import kernel, step
from braid.kernels.heap import replace_worst
from braid.kernels.prefetch import prefetch

CONTENT_SPACES = 4  # text, tags, links and title
CONTENT_ROWS = CONTENT_SPACES + 1  # the spaces, and then the item's content neighbours
COLLABORATIVE_ROWS = 2  # co-occurrence and regression
SIMILARITY_COUNT = CONTENT_ROWS + COLLABORATIVE_ROWS
CHANNELS = 2

# For each item, a profile sums the collaborative rows, and then these two.
_AS_CONTENT_NEIGHBOUR = COLLABORATIVE_ROWS
_AS_HISTORY_ITEM = COLLABORATIVE_ROWS + 1
ITEM_SUMS = COLLABORATIVE_ROWS + 2


class Tables(NamedTuple):
    """The sparse rows of all items."""

    content: CSRMatrix
    """`CONTENT_ROWS` rows for each trained item."""
    live_content: CSRMatrix
    """The same for each slot."""
    slots: Indices
    """Each item's slot in `live_content`, or -1 if its content is as it was in training."""
    collaborative: CSRMatrix
    """`COLLABORATIVE_ROWS` rows for each trained item."""


class Accumulator(NamedTuple):
    """Sums for a few of many columns, packed together to stay in the processor's cache."""

    entries: Indices
    """Each column's entry. Entry 0 stays empty, and stands for every column that has no sum."""
    columns: Indices
    """Each entry's column."""
    sums: Array
    """Its shape is (entries, kinds of sum, `CHANNELS`)."""
    size: Indices
    """One number: how many entries are in use, entry 0 included."""


class Profile(NamedTuple):
    """The sums of one history's rows."""

    terms: Accumulator
    """By content column: a word, a tag or a link."""
    items: Accumulator
    norms: Matrix
    """The length of the sums in each content space and channel."""


@step
def _clear(accumulator: Accumulator) -> None:
    for entry in range(1, accumulator.size[0]):
        accumulator.entries[accumulator.columns[entry]] = 0
    sums = accumulator.sums
    for entry in range(accumulator.size[0]):
        for kind in range(sums.shape[1]):
            sums[entry, kind, 0] = 0
            sums[entry, kind, 1] = 0


@step
def _add(
    accumulator: Accumulator, size: int, column: int, kind: int, overall: float, recent: float
) -> int:
    """Add to a column's sums and return the new size.

    Whether the column is new cannot be predicted, so this has no branch on it.
    """
    existing = accumulator.entries[np.uint32(column)]
    entry = np.uint32(existing if existing else size)
    accumulator.entries[np.uint32(column)] = entry
    accumulator.columns[np.uint32(size)] = column
    accumulator.sums[entry, kind, 0] += overall
    accumulator.sums[entry, kind, 1] += recent
    return int(size + (existing == 0))


@step
def _add_row(
    accumulator: Accumulator,
    size: int,
    matrix: CSRMatrix,
    row: int,
    kind: int,
    overall: float,
    recent: float,
) -> int:
    """Add a sparse row, times the weight of each channel, and return the new size."""
    for at in range(np.uint64(matrix.indptr[row]), np.uint64(matrix.indptr[row + 1])):
        value = matrix.values[at]
        size = _add(accumulator, size, matrix.indices[at], kind, overall * value, recent * value)
    return size


@step
def _dot_row(
    accumulator: Accumulator, matrix: CSRMatrix, row: int, kind: int
) -> tuple[np.float32, np.float32]:
    """Return a sparse row's product with the sums of each channel."""
    overall = np.float32(0)
    recent = np.float32(0)
    for at in range(np.uint64(matrix.indptr[row]), np.uint64(matrix.indptr[row + 1])):
        entry = np.uint32(accumulator.entries[np.uint32(matrix.indices[at])])
        overall += accumulator.sums[entry, kind, 0] * matrix.values[at]
        recent += accumulator.sums[entry, kind, 1] * matrix.values[at]
    return overall, recent


@step
def _prefetch_rows(matrix: CSRMatrix, items: Indices, rows_per_item: int) -> None:
    for item in items:
        prefetch(matrix.indptr, item * rows_per_item, (item + 1) * rows_per_item + 1)
    for item in items:
        if (item + 1) * rows_per_item < len(matrix.indptr):
            start = matrix.indptr[item * rows_per_item]
            stop = matrix.indptr[(item + 1) * rows_per_item]
            prefetch(matrix.indices, start, stop)
            prefetch(matrix.values, start, stop)


@step
def _first_content_row(tables: Tables, item: int) -> int:
    """Return where an item's content rows start, in `live_content` if it has a slot there."""
    slot = tables.slots[item]
    return int((item if slot < 0 else slot) * CONTENT_ROWS)


@step
def _sum_terms(tables: Tables, history: Indices, weights: Matrix, profile: Profile) -> None:
    terms = profile.terms
    size = 1
    for space in range(CONTENT_SPACES):
        first_entry = size
        for position, item in enumerate(history):
            matrix = tables.content if tables.slots[item] < 0 else tables.live_content
            first_row = _first_content_row(tables, item)
            overall = weights[position, 0]
            recent = weights[position, 1]
            size = _add_row(terms, size, matrix, first_row + space, 0, overall, recent)

        for channel in range(CHANNELS):
            squares = np.float32(1e-12)
            for entry in range(first_entry, size):
                squares += terms.sums[entry, 0, channel] ** 2
            profile.norms[space, channel] = np.sqrt(squares)
    terms.size[0] = size


@step
def _sum_neighbours(tables: Tables, history: Indices, weights: Matrix, sums: Accumulator) -> None:
    size = 1
    for position, item in enumerate(history):
        overall = weights[position, 0]
        recent = weights[position, 1]
        matrix = tables.content if tables.slots[item] < 0 else tables.live_content
        first_row = _first_content_row(tables, item)
        row = first_row + CONTENT_SPACES
        size = _add_row(sums, size, matrix, row, _AS_CONTENT_NEIGHBOUR, overall, recent)

        is_trained = item < len(sums.entries)
        if is_trained:
            size = _add(sums, size, item, _AS_HISTORY_ITEM, overall, recent)
            for kind in range(COLLABORATIVE_ROWS):
                row = item * COLLABORATIVE_ROWS + kind
                size = _add_row(sums, size, tables.collaborative, row, kind, overall, recent)
    sums.size[0] = size


@kernel
def sum_history(tables: Tables, history: Indices, weights: Matrix, profile: Profile) -> None:
    """Replace what `profile` holds with the sums of this history."""
    _prefetch_rows(tables.content, history, CONTENT_ROWS)
    _prefetch_rows(tables.collaborative, history, COLLABORATIVE_ROWS)
    _clear(profile.terms)
    _clear(profile.items)
    _sum_terms(tables, history, weights, profile)
    _sum_neighbours(tables, history, weights, profile.items)


@kernel
def top_neighbours(items: Accumulator, eligible: Mask, count: int) -> Indices:
    """Return up to `count` eligible items from each table of neighbours, with no item twice."""
    found = np.empty(count * (COLLABORATIVE_ROWS + 1), np.int32)
    found_count = 0
    is_taken = np.zeros(items.size[0], np.bool_)
    best_entries = np.empty(count, np.int32)
    best_values = np.empty(count, np.float32)

    for kind in range(COLLABORATIVE_ROWS + 1):
        best_values[:] = 0
        for entry in range(np.uint64(1), np.uint64(items.size[0])):
            value = items.sums[entry, kind, 0] + items.sums[entry, kind, 1]
            if value > best_values[0] and eligible[items.columns[entry]] and not is_taken[entry]:
                replace_worst(best_values, best_entries, value, entry)

        for at in range(count):
            if best_values[at] > 0:
                is_taken[best_entries[at]] = True
                found[found_count] = items.columns[best_entries[at]]
                found_count += 1
    return found[:found_count]


@kernel
def compare(tables: Tables, profile: Profile, items: Indices, roots: bool, out: Matrix) -> None:
    """Fill each column of `out` with an item's similarities, or with their signed square roots.

    The first `SIMILARITY_COUNT` rows are for the history's interest, and the rest for its recent
    interest.
    """
    _prefetch_rows(tables.content, items, CONTENT_ROWS)
    sums = profile.items
    for position, item in enumerate(items):
        matrix = tables.content if tables.slots[item] < 0 else tables.live_content
        first_row = _first_content_row(tables, item)
        for space in range(CONTENT_SPACES):
            overall, recent = _dot_row(profile.terms, matrix, first_row + space, 0)
            out[space, position] = overall / profile.norms[space, 0]
            out[SIMILARITY_COUNT + space, position] = recent / profile.norms[space, 1]

        overall, recent = _dot_row(sums, matrix, first_row + CONTENT_SPACES, _AS_HISTORY_ITEM)
        out[CONTENT_SPACES, position] = overall
        out[SIMILARITY_COUNT + CONTENT_SPACES, position] = recent

        entry = sums.entries[item] if item < len(sums.entries) else 0
        for kind in range(COLLABORATIVE_ROWS):
            out[CONTENT_ROWS + kind, position] = sums.sums[entry, kind, 0]
            out[SIMILARITY_COUNT + CONTENT_ROWS + kind, position] = sums.sums[entry, kind, 1]

    if roots:
        for row in range(len(out)):
            for position in range(len(items)):
                value = out[row, position]
                out[row, position] = np.copysign(np.sqrt(abs(value)), value)


@kernel
def compare_each(tables: Tables, profile: Profile, history: Indices, items: Indices) -> Array:
    """Return the items' similarities to each history item alone, overwriting `profile`.

    The result has the shape (history, `SIMILARITY_COUNT`, items).
    """
    similarities = np.empty((len(history), SIMILARITY_COUNT, len(items)), np.float32)
    both_channels = np.empty((CHANNELS * SIMILARITY_COUNT, len(items)), np.float32)
    unit_weights = np.ones((1, CHANNELS), np.float32)
    no_roots = len(items) < 0  # A literal would have `compare` compiled a second time.

    for position in range(len(history)):
        sum_history(tables, history[position : position + 1], unit_weights, profile)
        compare(tables, profile, items, no_roots, both_channels)
        for kind in range(SIMILARITY_COUNT):
            for column in range(len(items)):
                similarities[position, kind, column] = both_channels[kind, column]
    return similarities
