"""The neighbourhood of a user's dislikes, less what their likings lie closer to."""

import numpy as np

from braid.arrays import CSRMatrix, Indices, Vector
from braid.kernels.accumulator import Accumulator, add, clear
from braid.kernels.compile import kernel, step
from braid.kernels.similarities import COLLABORATIVE_ROWS, CONTENT_SPACES, Tables, first_content_row

# An accumulator's kinds of sum hold the closeness to dislikes, and then to likings. Its channels
# hold the closeness by content and by co-occurrence.
_DISLIKED = 0
_LIKED = 1
_PENALTY = 2
_BY_CONTENT = 0
_BY_COOCCURRENCE = 1


@step
def _note_dislike(
    sums: Accumulator, size: int, matrix: CSRMatrix, row: int, channel: int, aversion: float
) -> int:
    """Note how close each neighbour in a disliked item's row is, and return the new size."""
    closest = np.float32(1e-12)
    farthest = np.float32(1e12)
    for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
        closest = max(closest, matrix.values[at])
        farthest = min(farthest, matrix.values[at])
    floor = min((farthest + closest) / 2, np.float32(0.9) * closest)

    for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
        size = add(sums, size, matrix.indices[at], _DISLIKED, 0.0, 0.0)
        entry = sums.entries[matrix.indices[at]]
        value = matrix.values[at]
        sums.sums[entry, _DISLIKED, channel] = max(sums.sums[entry, _DISLIKED, channel], value)
        closeness = value / closest
        if channel == _BY_COOCCURRENCE:
            # All popular items co-occur a good deal, so only those that stand out are penalised.
            closeness = (max(value - floor, np.float32(0)) / (closest - floor)) ** 2
        penalty = aversion * closeness
        sums.sums[entry, _PENALTY, channel] = max(sums.sums[entry, _PENALTY, channel], penalty)
    return size


@step
def _note_liking(sums: Accumulator, matrix: CSRMatrix, row: int, channel: int) -> None:
    for at in range(matrix.indptr[row], matrix.indptr[row + 1]):
        entry = sums.entries[matrix.indices[at]]
        if entry:
            closeness = max(sums.sums[entry, _LIKED, channel], matrix.values[at])
            sums.sums[entry, _LIKED, channel] = closeness


@kernel
def dislike_penalties(
    tables: Tables, disliked: Indices, aversion: Vector, liked: Indices, sums: Accumulator
) -> tuple[Indices, Vector]:
    """Return the neighbours of the disliked items, and a penalty from 0 to 1 for each.

    The penalty is the neighbour's closeness relative to the closest one's, times the aversion. It
    shrinks to 0 as some liked item comes as close to that neighbour. `sums` is overwritten.
    """
    clear(sums)
    size = 1
    for position, item in enumerate(disliked):
        content = tables.content if tables.slots[item] < 0 else tables.live_content
        row = first_content_row(tables, item) + CONTENT_SPACES
        size = _note_dislike(sums, size, content, row, _BY_CONTENT, aversion[position])
        if item < len(sums.entries):
            row = item * COLLABORATIVE_ROWS
            size = _note_dislike(
                sums, size, tables.collaborative, row, _BY_COOCCURRENCE, aversion[position]
            )
    sums.size[0] = size

    for item in liked:
        content = tables.content if tables.slots[item] < 0 else tables.live_content
        _note_liking(sums, content, first_content_row(tables, item) + CONTENT_SPACES, _BY_CONTENT)
        if item < len(sums.entries):
            _note_liking(sums, tables.collaborative, item * COLLABORATIVE_ROWS, _BY_COOCCURRENCE)

    penalties = np.zeros(size - 1, np.float32)
    for entry in range(1, size):
        own = sums.sums[entry]
        protection = np.float32(0)
        for channel in range(2):
            if own[_LIKED, channel] > 0:
                ratio = own[_LIKED, channel] / max(own[_DISLIKED, channel], np.float32(1e-12))
                protection = max(protection, ratio)
        penalties[entry - 1] = max(own[_PENALTY, 0], own[_PENALTY, 1]) * max(1 - protection, 0)
    return sums.columns[1:size].copy(), penalties
