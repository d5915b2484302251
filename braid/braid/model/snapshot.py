"""A trained model. It holds keys, never ids or histories."""

from dataclasses import dataclass
from functools import cached_property

from braid.arrays import Array, Mask, Vector
from braid.model.encoding import Encoding
from braid.model.head import Head
from braid.model.index import Index


@dataclass(frozen=True)
class Fingerprints:
    """Hashes of each row's inputs at the cut. A row that still has them keeps its vector."""

    users: Array
    item_feedback: Array
    item_content: Array


@dataclass(frozen=True)
class Snapshot:
    encoding: Encoding
    ranking: Head | None
    rating: Head | None
    index: Index
    """Over the items of the head that ranks: the rating head, if there is no other."""
    common_direction: Vector
    """Of those items' mean, at length 1."""
    in_matrix: Mask
    fingerprints: Fingerprints

    @cached_property
    def heads(self) -> dict[str, Head]:
        named = {"ranking": self.ranking, "rating": self.rating}
        return {name: head for name, head in named.items() if head}

    @property
    def ranker(self) -> Head:
        return next(iter(self.heads.values()))
