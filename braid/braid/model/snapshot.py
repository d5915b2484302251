"""A snapshot: one trained model. It holds keys, but never ids or histories."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from braid.arrays import Array, CSRMatrix, Mask, Matrix, Vector
from braid.model.content_features import ContentFeatures
from braid.model.encoding import Encoding
from braid.model.head import Head
from braid.model.index import Index
from braid.model.item_statistics import ItemStatistics
from braid.model.ranker import Ranker
from braid.model.segments import Segments
from braid.model.temporal import Temporal


@dataclass(frozen=True)
class Fingerprints:
    """Hashes of each row's inputs in training. A row that still has them keeps its vector."""

    users: Array
    item_feedback: Array
    item_content: Array


@dataclass(frozen=True)
class Reranking:
    """The second stage of the default model: the ranker, and the tables that its features read."""

    ranker: Ranker
    content: ContentFeatures
    collaborative: CSRMatrix
    """Two rows of neighbours for each item: by co-occurrence, and by regression."""
    statistics: ItemStatistics
    similarity_weights: Mapping[str, float]
    """What each named similarity counts for in a list of similar items."""
    temporal: Temporal | None = None
    segments: Segments | None = None
    structure: Matrix | None = None
    """Each item's place in the graph of feedback, and last, that of a typical item."""


@dataclass(frozen=True)
class Snapshot:
    encoding: Encoding
    ranking: Head | None
    rating: Head | None
    index: Index
    """It holds the item vectors of the main head."""
    common_direction: Vector
    """The mean of those vectors, at length 1."""
    in_matrix: Mask
    """Whether the model was trained on feedback for each item."""
    fingerprints: Fingerprints
    reranking: Reranking | None = None

    @cached_property
    def heads(self) -> dict[str, Head]:
        """The heads that it has, by name."""
        heads = {"ranking": self.ranking, "rating": self.rating}
        return {name: head for name, head in heads.items() if head}

    @cached_property
    def main_head_name(self) -> str:
        """The head that lists are made from: the rating head only if there is no other."""
        return "ranking" if self.ranking else "rating"

    @property
    def main_head(self) -> Head:
        return self.heads[self.main_head_name]
