"""The rules that multiply items' odds: the query's boosts, and the user's fatigue."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.lists.context import Context
from braid.lists.fatigue import Fatigue, fatigue_of
from braid.lists.query import Query
from braid.lists.strategies import Strategy

_NOTICEABLE_LOSS = 0.1  # of log-odds
_MAX_SUNK_ITEMS = 300
_SPARE_FOR_SMALL_LOSSES = 5
_MAX_LOG_FACTOR = 60  # Its exponential still fits a float32, with room for a count of votes.


class _Boost(NamedTuple):
    items: Mask
    log_factor: float


class Odds(NamedTuple):
    boosts: list[_Boost]
    """The strongest comes first."""
    fatigue: Fatigue | None

    def log_factors(self, items: Indices) -> Vector:
        """Return the logarithm of the factor by which each item's odds are multiplied."""
        terms = [boost.items.take(items) * np.float32(boost.log_factor) for boost in self.boosts]
        if self.fatigue:
            terms.append(self.fatigue.of(items))
        total = sum(terms[1:], terms[0])
        return total if len(terms) == 1 else np.minimum(total, _MAX_LOG_FACTOR)

    def favoured(self) -> Iterator[Mask]:
        """Yield the sets of items that may rise from beyond the usual candidates.

        They are those that each boost favours, and those that it and all stronger ones favour.
        """
        by_all = None
        for boost in self.boosts:
            by_this = boost.items if boost.log_factor > 0 else ~boost.items
            if by_all is None:
                by_all = by_this
            else:
                by_all = by_all & by_this
                yield by_all
            yield by_this

    def may_lift_others(
        self, strategy: Strategy, plain_scores: Vector, scores: Vector, length: int
    ) -> bool:
        """Return whether the boosts could bring an item that is no candidate into a list.

        Such an item is taken to score below the candidates' median if retrieval is approximate.
        """
        if not self.boosts or len(scores) < length:
            return False

        rank = 0 if strategy.retrieves_in_order else len(scores) // 2
        best_other = np.sort(plain_scores)[rank : rank + 1]
        largest = min(sum(max(boost.log_factor, 0) for boost in self.boosts), _MAX_LOG_FACTOR)
        lifted = strategy.multiply_odds(best_other, np.array([largest], np.float32))
        return bool(np.count_nonzero(scores >= lifted[0]) < length)

    def spare_count(self, eligible: Mask) -> int:
        """Return how many more candidates are needed, since fatigue may sink so many."""
        if self.fatigue is None:
            return 0
        is_sunk = eligible[self.fatigue.items] & (self.fatigue.log_factors < -_NOTICEABLE_LOSS)
        return min(int(np.count_nonzero(is_sunk)), _MAX_SUNK_ITEMS) + _SPARE_FOR_SMALL_LOSSES


def odds_of(query: Query, context: Context) -> Odds | None:
    """Return what changes the odds of a query's items, or None if nothing does."""
    options = query.options
    fatigue = fatigue_of(query, context)
    if not (fatigue or options.boost or options.boost_tag):
        return None

    boosts = [
        _Boost(context.masks.meeting(condition), math.log(factor))
        for condition, factor in options.boost + options.boost_tag
    ]
    boosts.sort(key=lambda boost: -abs(boost.log_factor))
    return Odds(boosts, fatigue)
