"""Which items are clicked by the same users, as positive pointwise mutual information (PPMI).

Take a click on item i, and then another of the same user's clicks at random. PMI(i, j) is the log
of the probability that it is on j, divided by j's share of all clicks. Item j is called a context
of i. Every click counts once, however many its user has, so a heavy user adds little to any pair.
"""

import numpy as np

from braid.arrays import CSRMatrix, Indices
from braid.kernels.papers.coclicks import fill_ppmi

MAX_CONTEXTS = 50
"""An item keeps this many contexts: those that add most to its mutual information."""
MAX_HISTORY_SAMPLE = 200
"""In a longer history, each click is paired with an evenly spaced sample of this size."""


def ppmi(
    users: CSRMatrix, histories: CSRMatrix, items: Indices, click_counts: Indices
) -> CSRMatrix:
    """Return a row of PPMI over item keys for each of `items`. No row depends on the others.

    `users` lists the users of each of `items`, as rows of `histories`, which lists each user's
    items in order. `click_counts` has the number of users of every item in the training data, and
    `histories` must hold no item beyond those.
    """
    indptr = np.zeros(len(items) + 1, np.int64)
    indices = np.empty(len(items) * MAX_CONTEXTS, np.int32)
    values = np.empty(len(items) * MAX_CONTEXTS, np.float32)
    fill_ppmi(
        users.indptr,
        users.indices,
        histories.indptr,
        histories.indices,
        items,
        click_counts,
        MAX_HISTORY_SAMPLE,
        MAX_CONTEXTS,
        indptr,
        indices,
        values,
    )

    entry_count = indptr[-1]
    return CSRMatrix(indptr, indices[:entry_count].copy(), values[:entry_count].copy())
