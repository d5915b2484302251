"""Summing sparse rows, such as the neighbours of a history's items.

Each sum is kept twice, for two weightings of the history that are called channels.
"""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask
from braid.kernels.compile import kernel, step
from braid.kernels.heap import replace_worst
from braid.kernels.prefetch import prefetch

CHANNELS = 2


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


def new_accumulator(width: int, kinds: int) -> Accumulator:
    """Return an empty accumulator for so many columns and kinds of sum."""
    return Accumulator(
        entries=np.zeros(width, np.int32),
        columns=np.zeros(width + 2, np.int32),
        sums=np.zeros((width + 2, kinds, CHANNELS), np.float32),
        size=np.ones(1, np.int32),
    )


@step
def clear(accumulator: Accumulator) -> None:
    for entry in range(1, accumulator.size[0]):
        accumulator.entries[accumulator.columns[entry]] = 0
    sums = accumulator.sums
    for entry in range(accumulator.size[0]):
        for kind in range(sums.shape[1]):
            sums[entry, kind, 0] = 0
            sums[entry, kind, 1] = 0


@step
def add(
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
def add_row(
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
        size = add(accumulator, size, matrix.indices[at], kind, overall * value, recent * value)
    return size


@step
def dot_row(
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
def prefetch_rows(matrix: CSRMatrix, items: Indices, rows_per_item: int, read: int) -> None:
    """Ask for the first `read` rows of each item, so that the waits for memory overlap."""
    for item in items:
        prefetch(matrix.indptr, item * rows_per_item, (item + 1) * rows_per_item + 1)
    for item in items:
        if (item + 1) * rows_per_item < len(matrix.indptr):
            start = matrix.indptr[item * rows_per_item]
            stop = matrix.indptr[item * rows_per_item + read]
            prefetch(matrix.indices, start, stop)
            prefetch(matrix.values, start, stop)


@kernel
def top_columns(items: Accumulator, eligible: Mask, count: int, kinds: int) -> Indices:
    """Return up to `count` eligible items by each of the first `kinds` of sum, with none twice."""
    found = np.empty(count * kinds, np.int32)
    found_count = 0
    is_taken = np.zeros(items.size[0], np.bool_)
    best_entries = np.empty(count, np.int32)
    best_values = np.empty(count, np.float32)

    for kind in range(kinds):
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
