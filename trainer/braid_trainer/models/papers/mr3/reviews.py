"""The topic model's own half: which topic wrote each word, and each topic's words."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from braid.arrays import CSRMatrix, Matrix
from braid.kernels.papers.topics import expected_counts
from braid.model.papers.bag import Bag

TERM_SMOOTHING = 0.02
_FIRST_STEPS = 30


@dataclass(frozen=True)
class Reviews:
    """Each item's words as one document."""

    bag: Bag
    by_item: CSRMatrix
    by_term: CSRMatrix
    table: Matrix
    """phi: the chance of each term (row) in each topic."""
    counts: Matrix
    """M: how many of each item's words each topic is expected to have written."""

    @classmethod
    def start(cls, bag: Bag, by_item: CSRMatrix, topics: int, seed: int) -> Self:
        """From the words alone. Tied to factors near zero, topics would be slow to come apart."""
        table = np.random.default_rng(seed).exponential(size=(len(bag), topics)).astype(np.float32)
        by_term = by_item.transposed(len(bag))
        reviews = cls(bag, by_item, by_term, table, np.zeros((by_item.height, topics), np.float32))
        for _ in range(_FIRST_STEPS):
            reviews = reviews.reassigned(reviews.counts + 1)
        return reviews

    def reassigned(self, mixtures: Matrix) -> Self:
        """Share each word out in proportion to theta times phi; then phi has a closed form."""
        counts, tallies = np.empty_like(mixtures), np.empty_like(self.table)
        expected_counts(*self.by_item, self.table, mixtures, counts)
        expected_counts(*self.by_term, mixtures, self.table, tallies)
        tallies += TERM_SMOOTHING
        return replace(self, table=tallies / tallies.sum(axis=0), counts=counts)
