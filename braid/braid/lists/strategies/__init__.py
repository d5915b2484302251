"""The strategies. Each says where one kind of list finds its candidates, and how it scores them."""

from collections.abc import Callable
from typing import ClassVar, Protocol

from braid.arrays import Indices, Mask, Vector

Retriever = Callable[[Mask], Indices]
"""Returns some of the items that a mask marks."""


class Strategy(Protocol):
    name: ClassVar[str]
    retrieves_in_order: ClassVar[bool]
    """Whether its one retriever finds exactly the best items, and also settles their ties."""

    def retrievers(self, length: int) -> list[Retriever]:
        """Return the retrievers for a list of this length, in the order in which to ask them."""

    def scores(self, items: Indices) -> Vector:
        """Return each item's score, which does not depend on the other items."""

    def multiply_odds(self, scores: Vector, log_factors: Vector) -> Vector:
        """Return the scores that items have once their odds are multiplied by some factors."""
