"""Scoring items by their votes, and finding the best ones without scoring them all."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask, Vector
from braid.growable import GrowableArray
from braid.kernels import votes as kernels
from braid.kernels.votes import Counts

_MAX_SLACK = 1.3
"""Ceilings are dropped once their weights are so many times the present ones."""


class Ceilings:
    """The most that each item can score under some weights, until its votes change.

    Time only wears votes down, so a ceiling stays true. A search passes over the items whose
    ceilings are too low, and lowers the ceilings of those that it scores.
    """

    def __init__(self) -> None:
        self._values = GrowableArray(np.empty(0, np.float32))
        self._weights: Counts | None = None

    def forget(self, items: Indices) -> None:
        """Take note that these items' votes have changed."""
        values = self._values.rows
        values[items[items < len(values)]] = np.inf

    def under(self, weights: Counts, item_count: int) -> tuple[Vector, Counts]:
        """Return the ceilings and their own weights, none of which is below that in `weights`."""
        own = self._weights
        if own is None or ((own < weights) | (own > _MAX_SLACK * weights)).any():
            own = self._weights = weights * _MAX_SLACK**0.5
            self._values.rows[:] = np.inf
        self._values.reach(item_count, np.inf)
        return self._values.rows, own


class Tally(NamedTuple):
    """Votes, and how they make a score."""

    counts: Counts
    decay: Counts
    weights: Counts
    """Two rows: the weight of each column's votes, and of its votes beyond the first."""
    published: Array
    ceilings: Ceilings

    def top(self, eligible: Mask, n: int) -> Indices:
        """Return the `n` eligible items with the highest scores, and the newest among equals."""
        ceilings = self.ceilings.under(self.weights, len(eligible))
        votes = self.counts, self.decay, self.weights
        return kernels.most_voted(*votes, *ceilings, self.published, eligible, n)

    def scores(self, items: Indices) -> Vector:
        return kernels.weighted_votes(self.counts, self.decay, self.weights, items)
