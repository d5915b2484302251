"""Sparse similarities between a user's history and candidate items.

`sum_history` adds up the rows of the history's items in a `Profile`. Candidates are retrieved from
that profile, and `compare` reads their similarities from it.

A history has two weights for each item, called channels: its interest, and its recent interest.
"""

from typing import NamedTuple

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix
from braid.kernels.accumulator import (
    CHANNELS,
    Accumulator,
    add,
    add_row,
    clear,
    dot_row,
    prefetch_rows,
)
from braid.kernels.compile import kernel, step

CONTENT_SPACES = 4  # text, tags, links and title
CONTENT_ROWS = CONTENT_SPACES + 1  # the spaces, and then the item's content neighbours
COLLABORATIVE_ROWS = 2  # co-occurrence and regression
SIMILARITY_COUNT = CONTENT_ROWS + COLLABORATIVE_ROWS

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


class Profile(NamedTuple):
    """The sums of one history's rows."""

    terms: Accumulator
    """By content column: a word, a tag or a link."""
    items: Accumulator
    norms: Matrix
    """The length of the sums in each content space and channel."""


@step
def first_content_row(tables: Tables, item: int) -> int:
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
            first_row = first_content_row(tables, item)
            overall = weights[position, 0]
            recent = weights[position, 1]
            size = add_row(terms, size, matrix, first_row + space, 0, overall, recent)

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
        first_row = first_content_row(tables, item)
        row = first_row + CONTENT_SPACES
        size = add_row(sums, size, matrix, row, _AS_CONTENT_NEIGHBOUR, overall, recent)

        is_trained = item < len(sums.entries)
        if is_trained:
            size = add(sums, size, item, _AS_HISTORY_ITEM, overall, recent)
            for kind in range(COLLABORATIVE_ROWS):
                row = item * COLLABORATIVE_ROWS + kind
                size = add_row(sums, size, tables.collaborative, row, kind, overall, recent)
    sums.size[0] = size


@kernel
def sum_history(tables: Tables, history: Indices, weights: Matrix, profile: Profile) -> None:
    """Replace what `profile` holds with the sums of this history."""
    prefetch_rows(tables.content, history, CONTENT_ROWS, CONTENT_ROWS)
    prefetch_rows(tables.collaborative, history, COLLABORATIVE_ROWS, COLLABORATIVE_ROWS)
    clear(profile.terms)
    clear(profile.items)
    _sum_terms(tables, history, weights, profile)
    _sum_neighbours(tables, history, weights, profile.items)


@kernel
def compare(tables: Tables, profile: Profile, items: Indices, roots: bool, out: Matrix) -> None:
    """Fill each column of `out` with an item's similarities, or with their signed square roots.

    The first `SIMILARITY_COUNT` rows are for the history's interest, and the rest for its recent
    interest.
    """
    prefetch_rows(tables.content, items, CONTENT_ROWS, CONTENT_ROWS)
    sums = profile.items
    for position, item in enumerate(items):
        matrix = tables.content if tables.slots[item] < 0 else tables.live_content
        first_row = first_content_row(tables, item)
        for space in range(CONTENT_SPACES):
            overall, recent = dot_row(profile.terms, matrix, first_row + space, 0)
            out[space, position] = overall / profile.norms[space, 0]
            out[SIMILARITY_COUNT + space, position] = recent / profile.norms[space, 1]

        overall, recent = dot_row(sums, matrix, first_row + CONTENT_SPACES, _AS_HISTORY_ITEM)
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
def compare_neighbourhoods(
    collaborative: CSRMatrix, sums: Accumulator, items: Indices, out: Matrix
) -> None:
    """Fill three rows of `out` from each item's own co-occurring items.

    They are the roots of: their sum over the history's items, the largest of those, and the mean
    of their co-occurrence with the history.
    """
    prefetch_rows(collaborative, items, COLLABORATIVE_ROWS, 1)
    for position, item in enumerate(items):
        in_history = np.float32(0)
        closest = np.float32(0)
        second_order = np.float32(0)
        total = np.float32(1e-6)
        if item < len(sums.entries):
            row = item * COLLABORATIVE_ROWS
            for at in range(
                np.uint64(collaborative.indptr[row]), np.uint64(collaborative.indptr[row + 1])
            ):
                entry = np.uint32(sums.entries[np.uint32(collaborative.indices[at])])
                value = collaborative.values[at]
                weight = sums.sums[entry, _AS_HISTORY_ITEM, 0]
                in_history += weight * value
                closest = max(closest, value * np.float32(weight > 0))
                second_order += sums.sums[entry, 0, 0] * value
                total += value

        out[0, position] = np.sqrt(np.maximum(in_history, 0))
        out[1, position] = np.sqrt(closest)
        out[2, position] = np.sqrt(np.maximum(second_order, 0) / total)
