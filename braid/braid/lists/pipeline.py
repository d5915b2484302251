"""The one way from a query to a list. Every route, export and evaluation takes it.

No stage changes its arguments.
"""

from braid.lists import paging, rules
from braid.lists.context import Context
from braid.lists.filters import eligible_items
from braid.lists.paging import RankedList
from braid.lists.query import Query
from braid.lists.retrievers import retrieve
from braid.lists.strategies.choice import choose_strategy


def ranked_list(query: Query, context: Context) -> RankedList:
    """Return one page of the list that a query asks for."""
    served = paging.served_before(query.options)
    strategy = choose_strategy(query, context)

    eligible = eligible_items(query, context, served)
    candidates = retrieve(strategy, eligible, rules.pool_size(query), query.scores_all)
    scores = strategy.scores(candidates)
    items, scores = rules.arrange(query, context, candidates, scores)

    return paging.page(strategy, items, scores, eligible, served)
