"""The list for one user, from what the model knows of them."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from braid.arrays import Indices, Vector
from braid.lists.retrievers import first_eligible
from braid.lists.strategies import Retriever
from braid.model.features.history import history_of
from braid.model.scoring import Scorer
from braid.model.user_state import UserState

# How many candidates each retriever finds, besides a number that grows with the list's length.
_FACTOR_CANDIDATES = 30
_NEIGHBOUR_CANDIDATES = 9

# The more items there are, the more of them come close to the best, so retrievers look wider.
_ITEMS_PER_BREADTH = 50_000
_MAX_BREADTH = 7


@dataclass(slots=True)
class Personal:
    name: ClassVar[str] = "personal"
    retrieves_in_order: ClassVar[bool] = False

    scorer: Scorer
    user: UserState

    def retrievers(self, length: int) -> list[Retriever]:
        model = self.scorer.model
        by_factors = partial(model.nearest, model.user_vector(self.user))
        if not self.scorer.ranker:
            return [partial(by_factors, count=length + _FACTOR_CANDIDATES + length // 4)]

        breadth = min(max(model.state.item_count // _ITEMS_PER_BREADTH, 1), _MAX_BREADTH)
        count = int(breadth**1.5) * _NEIGHBOUR_CANDIDATES + length // 3
        return [
            partial(by_factors, count=length + breadth * _FACTOR_CANDIDATES),
            partial(first_eligible, model.reranking.statistics.popular, count),
            partial(model.similarities.neighbours, history_of(model, self.user), count=count),
        ]

    def scores(self, items: Indices) -> Vector:
        return self.scorer.scores(self.user, items)
