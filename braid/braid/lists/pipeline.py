"""The one way from a query to a list. Every route, export and evaluation takes it.

No stage changes its arguments.
"""

import numpy as np

from braid.arrays import Mask
from braid.lists import paging, rules
from braid.lists.context import Context
from braid.lists.filters import eligible_items
from braid.lists.paging import RankedList
from braid.lists.query import Query
from braid.lists.retrievers import retrieve
from braid.lists.strategies.choice import choose_strategy

_MAX_SEEN_TO_SCORE = 1_000


def ranked_list(query: Query, context: Context) -> RankedList:
    """Return one page of the list that a query asks for."""
    served = paging.served_before(query.options)
    strategy = choose_strategy(query, context)

    eligible = eligible_items(query, context, served)
    candidates = retrieve(strategy, eligible, rules.pool_size(query), _scores_all(query, eligible))
    scores = strategy.scores(candidates)
    items, scores = rules.arrange(query, context, candidates, scores)

    return paging.page(strategy, items, scores, eligible, served)


def _scores_all(query: Query, eligible: Mask) -> bool:
    """Return whether to score every eligible item. Retrievers are made to find unseen ones."""
    if query.options.only_seen and np.count_nonzero(eligible) <= _MAX_SEEN_TO_SCORE:
        return True
    return query.scores_all
