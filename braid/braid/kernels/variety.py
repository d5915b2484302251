"""Picks a varied list from a longer one."""

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix, Vector
from braid.kernels.compile import kernel


@kernel
def pick_varied(
    scores: Vector, directions: Matrix, tags: CSRMatrix, diversity: float, count: int
) -> Indices:
    """The places of `count` rows by maximal marginal relevance. `scores` come best first.

    Each pick has the best mix of its score, scaled to run from 0 to 1, and its unlikeness to the
    earlier picks. Likeness is the mean of two cosines, by `directions` and by `tags` (unit rows).
    """
    spread = max(scores[0] - scores[-1], 1e-30)
    relevance = (1 - diversity) * (scores - scores[-1]) / spread
    nearest, total = np.zeros(len(scores)), np.zeros(len(scores))
    picked_tags = np.zeros(len(tags.indices), np.float32)
    picks = np.empty(min(count, len(scores)), np.int32)
    for place in range(len(picks)):
        # The mean still tells items apart once every subject has had its first turn.
        pick = picks[place] = np.argmax(relevance - diversity * (nearest + total / max(place, 1)))
        relevance[pick] = -np.inf
        own = slice(tags.indptr[pick], tags.indptr[pick + 1])
        picked_tags[tags.indices[own]] = tags.values[own]
        for row in range(len(scores)):
            likeness = np.float32(0)
            for column in range(directions.shape[1]):
                likeness += directions[row, column] * directions[pick, column]
            for at in range(tags.indptr[row], tags.indptr[row + 1]):
                likeness += tags.values[at] * picked_tags[tags.indices[at]]
            nearest[row] = max(nearest[row], likeness / 2)
            total[row] += likeness / 2
        picked_tags[tags.indices[own]] = 0
    return picks
