"""How much more than everyone the users of a segment, such as a country, like each item."""

from dataclasses import dataclass

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Vector, take_or_zero
from braid.kernels.timeline import look_up


def lifts(in_segment: Array, in_all: Array, shares: Array | float, prior_users: float) -> Array:
    """Return the segment's share of an item's likers, over its share of all likings.

    Each item is given `prior_users` more likers in the usual proportions, which draws a lift to 1.
    """
    ratios: Array = (in_segment / shares + prior_users) / (in_all + prior_users)
    return ratios


@dataclass(frozen=True)
class Segments:
    """Its rows are the columns of the source "attributes"."""

    likers: CSRMatrix
    """How many of each segment's users liked each item, sorted by item."""
    all_likers: Vector
    shares: Vector
    """Each segment's share of all likings."""
    prior_users: Vector
    """It is 0 for a segment of an attribute that says nothing about taste."""
    favourites: CSRMatrix
    """The items with the most likers in each segment, best first."""

    def informative(self, segments: Indices) -> list[int]:
        """Return those of some segments that say anything about taste."""
        kept: list[int] = segments[self.prior_users[segments] > 0].tolist()
        return kept

    def log_lifts(self, segments: list[int], items: Indices) -> Vector:
        """Return the log of how much likelier a user of these segments is to like each item."""
        total = np.zeros(len(items), np.float32)
        in_all = take_or_zero(self.all_likers, items)
        in_segment = np.empty(len(items), np.float32)
        for segment in segments:
            look_up(*self.likers.row(segment), items, in_segment)
            prior_users = self.prior_users[segment]
            total += np.log(lifts(in_segment, in_all, self.shares[segment], prior_users))

        # A user's attributes partly repeat each other, as a country and a language do.
        return total / np.float32(np.sqrt(max(len(segments), 1)))
