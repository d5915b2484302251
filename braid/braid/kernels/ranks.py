"""Where wanted items stand in a ranking, without sorting it."""

import numpy as np

from braid.arrays import CSRMatrix, Matrix, Vector
from braid.kernels.compile import kernel


@kernel
def ndcgs(scores: Matrix, seen: CSRMatrix, wanted: CSRMatrix, depth: int) -> Vector:
    """nDCG at `depth` for each row of `scores`, which it overwrites. Ties count last."""
    out = np.zeros(len(scores), np.float32)
    for row in range(len(scores)):
        own = scores[row]
        for at in range(seen.indptr[row], seen.indptr[row + 1]):
            own[seen.indices[at]] = -np.inf
        gain = ideal = 0.0
        for place, at in enumerate(range(wanted.indptr[row], wanted.indptr[row + 1])):
            rank, score = np.int32(0), own[wanted.indices[at]]
            for item in range(len(own)):
                rank = np.int32(rank + (own[item] >= score))
            gain += (rank <= depth) / np.log2(rank + 1.0)
            ideal += (place < depth) / np.log2(place + 2.0)
        out[row] = gain / ideal if ideal else 0
    return out
