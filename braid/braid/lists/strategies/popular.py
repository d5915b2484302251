"""The list for a user of whom nothing is known: what other users have chosen lately."""

from dataclasses import dataclass
from typing import ClassVar

from braid.arrays import Indices, Vector
from braid.lists.strategies import Retriever
from braid.live.popularity import Popularity


@dataclass(slots=True)
class Popular:
    name: ClassVar[str] = "popular"
    retrieves_in_order: ClassVar[bool] = True

    popularity: Popularity

    def retrievers(self, length: int) -> list[Retriever]:
        return [lambda eligible: self.popularity.top(eligible, length)]

    def scores(self, items: Indices) -> Vector:
        return self.popularity.votes(items)
