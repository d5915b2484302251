"""The one way from a query to a list. Every route, export and evaluation takes it.

The stages are: filters, retrievers, the strategy's scores, rules, and paging.
"""

import numpy as np

from braid.arrays import NO_INDICES, Indices, Mask, Vector
from braid.kernels.selection import best_first, cross_off
from braid.lists import paging
from braid.lists.context import Context
from braid.lists.filters import eligible_items
from braid.lists.paging import RankedList
from braid.lists.query import Query
from braid.lists.retrievers import retrieve, retrieve_more
from braid.lists.rules import STEADY_PLACES, Rules
from braid.lists.strategies import Strategy
from braid.lists.strategies.choice import choose_strategy
from braid.lists.strategies.similar import Similar

_MAX_SEEN_TO_SCORE = 1_000
_MAX_WIDENED_LENGTH = 2_000
_NO_SCORES = np.empty(0, np.float32)


def ranked_list(query: Query, context: Context) -> RankedList:
    """Return one page of the list that a query asks for."""
    n = query.options.n
    served = paging.served_before(query.options)
    if context.scorer:  # Training skips items that are neither on offer nor in use.
        context.scorer.model.fold_in_retired(query.items)
    strategy = choose_strategy(query, context)
    remaining = eligible_items(query, context, served)
    rules = Rules(query, context, remaining, served)

    if isinstance(strategy, Similar) and strategy.only_related is not None:
        remaining &= strategy.only_related
    if pins := rules.pins:
        remaining[pins.items] = False
    items, scores = _take_best(strategy, rules, remaining, n, _should_score_all(query, remaining))
    if pins:
        pinned_scores = rules.adjust(strategy, pins.items, strategy.scores(pins.items))
        items = pins.inserted(pins.items, items)
        scores = pins.inserted(pinned_scores, scores)

    has_more = len(items) > n or (len(items) == n and _any_left(rules, remaining))
    return paging.page(strategy, items[:n], scores[:n], served, has_more)


def _take_best(
    strategy: Strategy, rules: Rules, remaining: Mask, n: int, scores_all: bool
) -> tuple[Indices, Vector]:
    """Return up to `n` items in order with their scores, and clear them in `remaining`.

    One round of retrieval is usual. Retrieval is approximate, so the steady places have rounds of
    their own, which do not depend on `n`. A wider round follows where caps refused too many.
    """
    is_exact = scores_all or (strategy.retrieves_in_order and not rules.odds)
    steady_places = 0 if is_exact and not rules.diversity else STEADY_PLACES

    items = NO_INDICES
    scores = _NO_SCORES
    min_search_length = 0
    while len(items) < n:
        round_end = steady_places if len(items) < steady_places else n
        pick_count = min(round_end, n) - len(items)
        search_length = max(round_end - len(items), min_search_length)

        pool, pool_scores = _best_candidates(strategy, rules, remaining, search_length, scores_all)
        if not len(pool):
            break

        picks = rules.pick(pool, pool_scores, pick_count)
        picked = pool[picks]
        cross_off(remaining, picked)
        if rules.caps and len(picked) < pick_count:
            remaining[pool] = False
            remaining[:] = rules.caps.fitting(remaining)
            min_search_length = min(max(2 * min_search_length, search_length), _MAX_WIDENED_LENGTH)

        if not len(items):
            items = picked
            scores = pool_scores[picks]
        else:
            ceiling = np.inf if rules.diversity else scores[-1]  # Scores stay in descending order.
            items = np.concatenate([items, picked])
            scores = np.concatenate([scores, np.minimum(pool_scores[picks], ceiling)])
    return items, scores


def _best_candidates(
    strategy: Strategy, rules: Rules, eligible: Mask, length: int, scores_all: bool
) -> tuple[Indices, Vector]:
    """Return the pool from which the rules pick `length` items, best first, and its scores."""
    pool_size = rules.pool_size(length)
    if rules.diversity or strategy.retrieves_in_order:
        length = pool_size  # Otherwise the retrievers' own spare candidates fill the pool.

    odds = rules.odds  # What boosts and fatigue do to the items' odds, if there are any.
    spare_count = odds.spare_count(eligible) if odds else 0
    candidates = retrieve(strategy, eligible, length + spare_count, scores_all)
    if not len(candidates):
        return candidates, _NO_SCORES

    plain_scores = strategy.scores(candidates)
    scores = rules.adjust(strategy, candidates, plain_scores)
    if odds and not scores_all and odds.may_lift_others(strategy, plain_scores, scores, length):
        more = retrieve_more(strategy, eligible, length + spare_count, candidates, odds.favoured())
        if len(more):
            candidates = np.concatenate([candidates, more])
            scores = np.concatenate([scores, rules.adjust(strategy, more, strategy.scores(more))])

    return best_first(candidates, scores, pool_size)


def _should_score_all(query: Query, eligible: Mask) -> bool:
    """Return whether to score every eligible item. Retrievers are made to find unseen ones."""
    if query.options.only_seen and np.count_nonzero(eligible) <= _MAX_SEEN_TO_SCORE:
        return True
    return query.scores_all


def _any_left(rules: Rules, remaining: Mask) -> bool:
    return rules.caps.any_fits(remaining) if rules.caps else bool(remaining[remaining.argmax()])
