"""Picks a varied list from a longer one."""

import numpy as np

from braid.arrays import Keys, Matrix, Vector
from braid.kernels.compile import kernel


@kernel
def pick_varied(scores: Vector, directions: Matrix, diversity: float, count: int) -> Keys:
    """The places of `count` rows by maximal marginal relevance. `scores` come best first.

    Each pick has the best mix of its score, scaled to run from 0 to 1, and its unlikeness to the
    nearest earlier pick. `directions` are unit vectors.
    """
    spread = max(scores[0] - scores[-1], 1e-30)
    relevance = (1 - diversity) * (scores - scores[-1]) / spread
    likeness = np.full(len(scores), -1.0)
    picks = np.empty(min(count, len(scores)), np.int32)
    for place in range(len(picks)):
        pick = picks[place] = np.argmax(relevance - diversity * likeness)
        relevance[pick] = -np.inf
        for row in range(len(scores)):
            cosine = np.float32(0)
            for column in range(directions.shape[1]):
                cosine += directions[row, column] * directions[pick, column]
            likeness[row] = max(likeness[row], cosine)
    return picks
