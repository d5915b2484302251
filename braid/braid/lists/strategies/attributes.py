"""The list for a user of whom only attributes are known."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from braid.arrays import Indices, Vector
from braid.kernels.selection import first_eligible
from braid.lists.strategies import Retriever, Strategy
from braid.model.segments import Segments

_SPARE_CANDIDATES = 100
_MAX_SEARCHED_SEGMENTS = 5


@dataclass(slots=True)
class ByAttributes:
    """The popular list, with each item's odds multiplied by its lift in the user's segments."""

    name: ClassVar[str] = "attributes"
    retrieves_in_order: ClassVar[bool] = False

    popular: Strategy
    table: Segments
    segments: list[int]

    def retrievers(self, length: int) -> list[Retriever]:
        count = length + _SPARE_CANDIDATES
        smallest = self.segments[-_MAX_SEARCHED_SEGMENTS:]
        favourites = [self.table.favourites.row(segment)[0] for segment in smallest]
        return [
            *self.popular.retrievers(count),
            *(partial(first_eligible, items, count) for items in favourites),
        ]

    def log_lifts(self, items: Indices) -> Vector:
        return self.table.log_lifts(self.segments, items)

    def scores(self, items: Indices) -> Vector:
        return self.multiply_odds(self.popular.scores(items), self.log_lifts(items))

    def multiply_odds(self, scores: Vector, log_factors: Vector) -> Vector:
        return self.popular.multiply_odds(scores, log_factors)
