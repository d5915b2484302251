"""How a snapshot reads records: its users, vocabularies and scales."""

from dataclasses import dataclass, replace

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask, Vector
from braid.feedback import Interest, Pairs, Scale
from braid.model.sources import Source
from braid.text import Vocabulary, unit_length

FEEDBACK: tuple[Source, ...] = ("interest", "ratings", "touched")


@dataclass(frozen=True)
class Encoding:
    user_keys: Indices
    """The key of each user row, ascending. An item's row is its key."""
    words: Vocabulary
    tags: Vocabulary
    link_idf: Vector
    reviews: CSRMatrix
    scale: Scale | None
    interest: Interest
    user_counts: Indices
    """How many users touched each item."""

    @property
    def item_count(self) -> int:
        return len(self.user_counts)

    def user_row(self, key: int) -> int:
        row = int(self.user_keys.searchsorted(np.int32(key)))
        return row if row < len(self.user_keys) and self.user_keys[row] == key else -1

    def user_rows(self, keys: Array) -> Indices:
        """The row of each key, or -1."""
        rows = self.user_keys.searchsorted(keys).astype(np.int32)
        found = rows < len(self.user_keys)
        found[found] = self.user_keys[rows[found]] == keys[found]
        return np.where(found, rows, np.int32(-1))

    def feedback(self, source: Source, pairs: Pairs) -> tuple[Vector, Mask]:
        """Each pair's value in a feedback source, and whether it is an entry at all."""
        if source == "ratings":
            low, high = (self.scale.low, self.scale.high) if self.scale else (np.nan, np.nan)
            ratings = np.minimum(np.maximum(pairs["rating"], low), high)
            return ratings, ~np.isnan(ratings)
        values = self.interest.of(pairs) if source == "interest" else np.ones(len(pairs), "f4")
        return values, values != 0

    def liked(self, pairs: Pairs) -> Mask:
        """What a list should have held: pairs of interest that are not rated below the mean."""
        least = self.scale.mean if self.scale else -np.inf
        interest = replace(self.interest, contrast=1).of(pairs)  # no setting may move the target
        found: Mask = (interest > 0) & ~(pairs["rating"] < least)
        return found

    def neighbourhood(self, links: CSRMatrix, keys: Indices) -> CSRMatrix:
        rows = _with_own(links, np.where(keys < self.item_count, keys, -1))
        return unit_length(rows, self.link_idf[rows.indices])

    def circle(self, trust: CSRMatrix, rows: Indices) -> CSRMatrix:
        joined = _with_own(trust, rows)
        return unit_length(joined, joined.values)


def _with_own(rows: CSRMatrix, own: Indices) -> CSRMatrix:
    """Put each row's own column first, unless it is -1."""
    starts = rows.indptr[:-1]
    joined = CSRMatrix(
        rows.indptr + np.arange(rows.height + 1),
        np.insert(rows.indices, starts, own),
        np.insert(rows.values, starts, 1),
    )
    return joined.where(joined.indices >= 0)


def edge_fingerprints(rows: CSRMatrix) -> Array:
    """A hash of each row's columns, in any order; 0 for none."""
    mixed = (rows.indices.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    sums = np.zeros(len(mixed) + 1, np.uint64)
    (mixed ^ (mixed >> np.uint64(29))).cumsum(out=sums[1:])
    return sums[rows.indptr[1:]] - sums[rows.indptr[:-1]]
