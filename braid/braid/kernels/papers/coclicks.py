"""The positive pointwise mutual information (PPMI) of items that the same users clicked.

Each click on an item is shared equally among the other items that its user clicked, which are the
item's contexts. `braid.model.papers.coclicks` has the definition and the limits.
"""

import numpy as np

from braid.arrays import Array, Indices, Vector
from braid.kernels.compile import kernel

_UNITS_PER_CLICK = 2**32
"""A click is shared out in whole numbers, so that the sums do not depend on the order of users."""
_MIN_PMI = 1e-6


@kernel
def _share_click(
    history: Indices,
    item: int,
    max_sample: int,
    coclicks: Array,
    contexts: Indices,
    context_count: int,
) -> int:
    """Share one click on `item` among an evenly spaced sample of the rest of its user's history.

    `contexts[:context_count]` lists the items whose `coclicks` are not zero. Returns the new count.
    """
    stride = max(1, (len(history) + max_sample - 1) // max_sample)
    sample = history[item % stride :: stride]

    other_count = 0
    for other in sample:
        other_count += other != item
    share = _UNITS_PER_CLICK // max(other_count, 1)

    for other in sample:
        if other != item:
            if coclicks[other] == 0:
                contexts[context_count] = other
                context_count += 1
            coclicks[other] += share
    return context_count


@kernel
def _insert(
    priority: float,
    context: int,
    pmi: float,
    priorities: Array,
    contexts: Indices,
    pmis: Vector,
    count: int,
) -> int:
    """Insert a context among `count` that are sorted by falling priority, and return the new count.

    The list holds at most `len(priorities)`, so its last may drop out. The lower key wins a tie.
    """
    capacity = len(priorities)
    position = count
    while position > 0:
        above = position - 1
        is_tied = priority == priorities[above]
        goes_first = context < contexts[above] if is_tied else priority > priorities[above]
        if not goes_first:
            break
        if position < capacity:
            priorities[position] = priorities[above]
            contexts[position] = contexts[above]
            pmis[position] = pmis[above]
        position = above

    if position < capacity:
        priorities[position] = priority
        contexts[position] = context
        pmis[position] = pmi
    return min(count + 1, capacity)


@kernel
def fill_ppmi(
    user_indptr: Array,
    users: Indices,
    history_indptr: Array,
    histories: Indices,
    items: Indices,
    click_counts: Indices,
    max_sample: int,
    max_contexts: int,
    indptr: Array,
    indices: Indices,
    values: Vector,
) -> None:
    """Fill the CSR matrix `(indptr, indices, values)` with a row of PPMI for each of `items`.

    The first two arguments list the users of each of `items`, and the next two each user's items.
    A row keeps the `max_contexts` that add most to its item's mutual information.
    """
    coclicks = np.zeros(len(click_counts), np.int64)
    contexts = np.empty(len(click_counts), np.int32)
    priorities = np.empty(max_contexts)
    all_clicks = float(click_counts.sum())

    for row, item in enumerate(items):
        context_count = 0
        for user in users[user_indptr[row] : user_indptr[row + 1]]:
            history = histories[history_indptr[user] : history_indptr[user + 1]]
            context_count = _share_click(
                history, item, max_sample, coclicks, contexts, context_count
            )

        all_coclicks = 0
        for context in contexts[:context_count]:
            all_coclicks += coclicks[context]

        row_indices = indices[indptr[row] :]
        row_values = values[indptr[row] :]
        kept = 0
        for context in contexts[:context_count]:
            probability = coclicks[context] / all_coclicks
            coclicks[context] = 0
            if click_counts[context] == 0:
                continue
            pmi = np.log(probability * all_clicks / click_counts[context])
            if pmi > _MIN_PMI:
                priority = probability * pmi
                kept = _insert(priority, context, pmi, priorities, row_indices, row_values, kept)
        indptr[row + 1] = indptr[row] + kept
