"""Which strategy answers a query."""

from braid.lists.context import Context
from braid.lists.query import Query
from braid.lists.strategies import Strategy
from braid.lists.strategies.personal import Personal
from braid.lists.strategies.popular import Popular
from braid.lists.strategies.similar import Similar


def choose_strategy(query: Query, context: Context) -> Strategy:
    """Return the strategy of the query's kind, or popularity if too little is known for it."""
    scorer = context.scorer
    if scorer and query.kind == "similar":
        return Similar(scorer.model, query.items)
    if scorer and context.user and context.user.is_known:
        return Personal(scorer, context.user)
    return Popular(context.popularity)
