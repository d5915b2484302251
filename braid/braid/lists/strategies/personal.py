"""Lists that the ranker orders: for one user, for a first visit, and for a cart."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np

from braid.arrays import Indices, Mask, Vector
from braid.changes import EVENT, UNDATED
from braid.kernels.selection import first_eligible
from braid.lists.strategies import Retriever
from braid.model.features.dislikes import penalties_of
from braid.model.features.history import history_of
from braid.model.features.recent_factors import has_distinct_times, recent_direction
from braid.model.features.repeats import repeats_of
from braid.model.features.sequence import sequence_query
from braid.model.loaded_model import LoadedModel
from braid.model.scoring import Scorer
from braid.model.user_state import UserState

# How many candidates each retriever finds, besides a number that grows with the list's length.
_VECTOR_CANDIDATES = 30
_TABLE_CANDIDATES = 9
_OWN_CANDIDATES = 40

# The more items there are, the more of them come close to the best, so retrievers look wider.
_ITEMS_PER_BREADTH = 50_000
_MAX_BREADTH = 7
_MAX_BREADTH_WITH_SEQUENCE = 3  # The sequence model alone finds nearly all of the best.

_SPREAD_SAMPLE_SIZE = 256


@dataclass(slots=True)
class Personal:
    name: ClassVar[str] = "personal"
    retrieves_in_order: ClassVar[bool] = False

    scorer: Scorer
    user: UserState

    def retrievers(self, length: int) -> list[Retriever]:
        model = self.scorer.model
        user = self.user
        by_factors = partial(model.nearest, model.user_vector(user))
        if not self.scorer.ranker:
            return [partial(by_factors, count=length + _VECTOR_CANDIDATES + length // 4)]

        temporal = model.reranking.temporal
        max_breadth = _MAX_BREADTH_WITH_SEQUENCE if temporal and temporal.sequence else _MAX_BREADTH
        breadth = min(max(model.state.item_count // _ITEMS_PER_BREADTH, 1), max_breadth)
        by_vectors = length + breadth * _VECTOR_CANDIDATES
        by_tables = int(breadth**1.5) * _TABLE_CANDIDATES + length // 3
        by_history: list[Retriever] = [
            partial(first_eligible, model.reranking.statistics.popular, by_tables),
            partial(model.similarities.neighbours, history_of(model, user), count=by_tables),
        ]

        retrievers: list[Retriever] = []
        if temporal is None:
            retrievers = [partial(by_factors, count=by_vectors), *by_history]
            if has_distinct_times(user):
                direction = recent_direction(model, user)
                retrievers.append(partial(model.nearest, direction, count=by_tables))
            return retrievers

        if temporal.has_repeats:
            own_items = repeats_of(model, user).most_frequent
            retrievers.append(partial(first_eligible, own_items, length + _OWN_CANDIDATES))
        if temporal.sequence:
            query = sequence_query(model, user)
            retrievers.append(partial(model.most_likely_next, query, count=by_vectors))
            by_vectors //= 3
        return [
            *retrievers,
            partial(model.successors.best, model.timeline(user), count=by_tables),
            partial(first_eligible, model.trends.leaders(), 2 * by_tables),
            partial(by_factors, count=by_vectors, is_rough=temporal.sequence is not None),
            *by_history,
        ]

    def scores(self, items: Indices) -> Vector:
        return self.scorer.scores(self.user, items)

    def multiply_odds(self, scores: Vector, log_factors: Vector) -> Vector:
        if self.scorer.ranker:
            return scores + log_factors  # Its scores are log-odds.
        return scores + self.user.derived(_score_spread, self.scorer.model) * log_factors


class FirstVisit(Personal):
    """The popular list, where the ranker has learned which time scales matter to a new visitor."""

    name: ClassVar[str] = "popular"

    def retrievers(self, length: int) -> list[Retriever]:
        model = self.scorer.model
        count = length + _VECTOR_CANDIDATES + len(penalties_of(model, self.user).items)

        def most_popular(eligible: Mask) -> Indices:
            """Read all items only if too few of those that were popular in training are left."""
            found = first_eligible(model.reranking.statistics.popular, count, eligible)
            return found if len(found) == count else model.trends.popular().top(eligible, count)

        return [partial(first_eligible, model.trends.leaders(), count), most_popular]


class Together(Personal):
    """What goes with a cart. The cart is the whole history of a visitor who is ordering it now."""

    name: ClassVar[str] = "together"

    @classmethod
    def of_cart(cls, scorer: Scorer, cart: Indices) -> Self:
        model = scorer.model
        reranking = model.snapshot.reranking
        items = np.unique(cart)

        events = np.zeros(len(items), EVENT)
        events["item"] = items
        events["rating"] = np.nan
        events["weight"] = 1
        if reranking and reranking.temporal:
            events["time"] = model.trends.present
            events["type"] = reranking.temporal.order_type
        else:
            events["time"] = UNDATED
            events["type"] = model.state.strengths.argmax()
        return cls(scorer, model.user_with(None, events, is_active=True))

    def scores(self, items: Indices) -> Vector:
        ranker = self.scorer.together_ranker
        return ranker.scores(self.user, items) if ranker else self.scorer.scores(self.user, items)


def _score_spread(model: LoadedModel, user: UserState) -> np.float32:
    """Return the standard deviation of a user's factor scores, which stands for one log-odds."""
    item_count = model.snapshot.encoding.item_count
    sample = np.arange(0, item_count, item_count // _SPREAD_SAMPLE_SIZE + 1, dtype=np.int32)
    return np.float32(model.factor_scores(user, sample).std() or 1)
