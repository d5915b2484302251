"""Grouping entries by the row that owns them, with a counting sort."""

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Indices
from braid.kernels.compile import kernel


@kernel
def group_by(owners: Indices, height: int) -> tuple[NDArray[np.int64], Indices]:
    """Return where each row's group starts, and the entries' positions in a stable row order."""
    starts = np.zeros(height + 1, np.int64)
    for owner in owners:
        starts[owner + 1] += 1
    for row in range(height):
        starts[row + 1] += starts[row]

    ends = starts.copy()
    order = np.empty(len(owners), np.int32)
    for position, owner in enumerate(owners):
        order[ends[owner]] = position
        ends[owner] += 1
    return starts, order
