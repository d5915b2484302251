"""Where some items stand in a ranking, found without sorting it."""

import numpy as np

from braid.arrays import CSRMatrix, Indices, Matrix
from braid.kernels.compile import kernel


@kernel
def ranks_of(scores: Matrix, seen: CSRMatrix, wanted: CSRMatrix) -> Indices:
    """Return the rank, from 0, of each entry of `wanted` among the unseen items of its row.

    An item ranks last among its ties. The seen items' scores are overwritten.
    """
    ranks = np.empty(len(wanted.indices), np.int32)
    for row in range(len(scores)):
        row_scores = scores[row]
        for at in range(seen.indptr[row], seen.indptr[row + 1]):
            row_scores[seen.indices[at]] = -np.inf

        for at in range(wanted.indptr[row], wanted.indptr[row + 1]):
            score = row_scores[wanted.indices[at]]
            rank = np.int32(-1)
            for item in range(len(row_scores)):
                rank = np.int32(rank + (row_scores[item] >= score))
            ranks[at] = rank
    return ranks
