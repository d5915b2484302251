"""The rules that multiply items' odds: the query's boosts, and the user's fatigue."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.lists.context import Context
from braid.lists.fatigue import Fatigue, fatigue_of
from braid.lists.query import Query

_NOTICEABLE_LOSS = 0.1  # of log-odds
_MAX_SUNK_ITEMS = 300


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
        return sum(terms[1:], terms[0])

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

    def sunk_count(self, eligible: Mask) -> int:
        """Return how many candidates may have to make way because of fatigue."""
        if self.fatigue is None:
            return 0
        is_sunk = eligible[self.fatigue.items] & (self.fatigue.log_factors < -_NOTICEABLE_LOSS)
        return min(int(np.count_nonzero(is_sunk)), _MAX_SUNK_ITEMS)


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
