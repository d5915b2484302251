"""Which strategy answers a query."""

from braid.lists.context import Context
from braid.lists.query import Query
from braid.lists.strategies import Strategy
from braid.lists.strategies.attributes import ByAttributes
from braid.lists.strategies.departure import Departure, departing_visit
from braid.lists.strategies.personal import FirstVisit, Personal, Together
from braid.lists.strategies.popular import Popular, Trending
from braid.lists.strategies.similar import Similar
from braid.live.trends import Trends
from braid.model.features.attributes import segments_of
from braid.model.features.dislikes import NO_PENALTIES, penalties_of
from braid.model.scoring import Scorer
from braid.model.user_state import UserState


def choose_strategy(query: Query, context: Context) -> Strategy:
    """Return the strategy of the query's kind, or popularity if too little is known for it."""
    trends = context.trends
    scorer = context.scorer
    user = context.user
    if query.kind == "trending":
        tally = trends.trending() if query.window is None else trends.within(query.window)
        return Trending(tally, NO_PENALTIES)
    if scorer is None or user is None:
        return Popular(trends.popular(), NO_PENALTIES)

    if query.kind == "similar":
        return Similar(scorer.model, query.items)
    if query.kind == "together" and len(query.items):
        return Together.of_cart(scorer, query.items)
    if user.is_known:
        visit = departing_visit(scorer.model, user) if scorer.ranker else None
        return Departure(scorer, user, visit, context.masks) if visit else Personal(scorer, user)

    popular = _popular(scorer, user, trends)
    segments = segments_of(scorer.model, user)
    if segments and (table := scorer.model.reranking.segments):
        return ByAttributes(popular, table, segments)
    return popular


def _popular(scorer: Scorer, user: UserState, trends: Trends) -> Strategy:
    """Return the strategy for a user who has yet to like anything."""
    reranking = scorer.model.snapshot.reranking
    if reranking and reranking.temporal and reranking.temporal.ranks_first_visits:
        return FirstVisit(scorer, user)
    penalties = penalties_of(scorer.model, user) if reranking else NO_PENALTIES
    return Popular(trends.popular(), penalties)
