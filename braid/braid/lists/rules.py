"""The rules of one query, which decide what is searched for and which candidates are listed."""

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.lists import diversity
from braid.lists.caps import Caps
from braid.lists.context import Context
from braid.lists.odds import odds_of
from braid.lists.pins import eligible_pins
from braid.lists.query import Query
from braid.lists.strategies import Strategy

STEADY_PLACES = 20
"""So many places at the start of a list are the same whatever its length."""

_POOL_PER_CAPPED_ITEM = 3


class Rules:
    """Its caps count the items that `pick` returns, so it serves for one page only."""

    def __init__(self, query: Query, context: Context, eligible: Mask, served: list[int]) -> None:
        options = query.options
        self._context = context
        self.diversity = options.diversity
        self.odds = odds_of(query, context)

        self.pins = None
        if options.pin:
            self.pins = eligible_pins(options.pin, context.state.catalogue, eligible, len(served))

        self.caps = None
        if options.cap:
            pinned = self.pins.items.tolist() if self.pins else []
            self.caps = Caps(options.cap, context, served + pinned)

    def pool_size(self, length: int) -> int:
        """Return how many of the best candidates a list of this length is picked from."""
        if self.diversity:
            return length + diversity.SPARE_ITEMS
        return length * _POOL_PER_CAPPED_ITEM if self.caps else length

    def adjust(self, strategy: Strategy, items: Indices, scores: Vector) -> Vector:
        """Return the strategy's scores of some items, as boosts and fatigue change them."""
        if self.odds:
            return strategy.multiply_odds(scores, self.odds.log_factors(items))
        return scores

    def pick(self, pool: Indices, scores: Vector, count: int) -> Indices | slice:
        """Return the positions of the next `count` items, or fewer. The pool comes best first."""
        if not self.caps:
            return self._varied(pool, scores, count) if self.diversity else slice(count)
        if not self.diversity:
            return np.array(self.caps.admit(pool.tolist(), count), np.int32)

        # Varying a whole pool takes long, so its rest follows in the order of the scores.
        varied = self._varied(pool, scores, _POOL_PER_CAPPED_ITEM * max(count, STEADY_PLACES))
        order = np.concatenate([varied, np.delete(np.arange(len(pool), dtype=np.int32), varied)])
        return order[self.caps.admit(pool[order].tolist(), count)]

    def _varied(self, pool: Indices, scores: Vector, count: int) -> Indices:
        return diversity.varied_order(self._context, pool, scores, self.diversity, count)
