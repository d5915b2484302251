"""Picks a varied list from a longer one, by maximal marginal relevance."""

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix, Vector
from braid.kernels.compile import kernel


@kernel
def pick_varied(
    scores: Vector, directions: Matrix, tags: CSRMatrix, diversity: float, count: int
) -> Indices:
    """Return the positions of `count` rows in the order of picking. `scores` come best first.

    Each pick has the best mix of its score, scaled to run from 0 to 1, and its dissimilarity to
    the earlier picks. Similarity is the mean of two cosines, by `directions` and by `tags`, whose
    rows have length 1.
    """
    score_range = max(scores[0] - scores[-1], 1e-30)
    relevance = np.empty(len(scores))
    for row, score in enumerate(scores):
        relevance[row] = (1 - diversity) * (score - scores[-1]) / score_range
    max_similarity = np.zeros(len(scores))
    total_similarity = np.zeros(len(scores))
    picked_tags = np.zeros(len(tags.indices), np.float32)

    picks = np.empty(min(count, len(scores)), np.int32)
    for place in range(len(picks)):
        pick = 0
        best_value = -np.inf
        for row in range(len(scores)):
            # The mean still tells items apart once every subject has had its first turn.
            redundancy = max_similarity[row] + total_similarity[row] / max(place, 1)
            value = relevance[row] - diversity * redundancy
            if value > best_value:
                pick = row
                best_value = value
        picks[place] = pick
        relevance[pick] = -np.inf

        own_entries = range(tags.indptr[pick], tags.indptr[pick + 1])
        for entry in own_entries:
            picked_tags[tags.indices[entry]] = tags.values[entry]
        for row in range(len(scores)):
            cosines = np.float32(0)
            for column in range(directions.shape[1]):
                cosines += directions[row, column] * directions[pick, column]
            for entry in range(tags.indptr[row], tags.indptr[row + 1]):
                cosines += tags.values[entry] * picked_tags[tags.indices[entry]]

            similarity = cosines / 2
            max_similarity[row] = max(max_similarity[row], similarity)
            total_similarity[row] += similarity
        for entry in own_entries:
            picked_tags[tags.indices[entry]] = 0
    return picks
