"""Which items are clicked by the same users, as positive pointwise mutual information.

Take a click on item i, then another of the same user's clicks at random. PMI(i, j) is the log of
the chance that it is on j, over j's share of all clicks. Every click thus counts once, however
many its user has, so a heavy user adds little to any pair.
"""

import numpy as np

from braid.arrays import CSRMatrix, Indices
from braid.kernels.papers.coclicks import fill_ppmi

MOST_CONTEXTS = 50
"""An item keeps those that add most to its mutual information."""
MOST_COMPANIONS = 200
"""Of a longer history, each click is paired with an evenly spaced sample."""


def ppmi(raters: CSRMatrix, histories: CSRMatrix, keys: Indices, clicks: Indices) -> CSRMatrix:
    """A row over item keys for each of `keys`, which does not depend on the rest of the batch.

    `raters` names each one's users, as rows of `histories`, which holds their items in order.
    `clicks` counts each item's users at the cut; `histories` holds no item beyond it.
    """
    indptr = np.zeros(len(keys) + 1, np.int64)
    room = len(keys) * MOST_CONTEXTS
    indices, values = np.empty(room, np.int32), np.empty(room, np.float32)
    given = raters.indptr, raters.indices, histories.indptr, histories.indices, keys, clicks
    fill_ppmi(*given, MOST_COMPANIONS, MOST_CONTEXTS, indptr, indices, values)
    return CSRMatrix(indptr, indices[: indptr[-1]].copy(), values[: indptr[-1]].copy())
