"""HFT's topic model over reviews: which topic each word belongs to, and each topic's terms."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from braid.arrays import CSRMatrix, Matrix
from braid.kernels.papers.topics import expected_counts
from braid.model.papers.bag import Bag

TERM_SMOOTHING = 0.02
"""The count that every topic adds to every term."""
_PRETRAINING_STEPS = 30


@dataclass(frozen=True)
class Reviews:
    """A topic model in which all the words about one item are one document."""

    bag: Bag
    by_item: CSRMatrix
    by_term: CSRMatrix
    table: Matrix
    """The paper's phi: the probability of each term (row) in each topic (column)."""
    topic_counts: Matrix
    """The paper's M: the expected number of each item's words in each topic."""

    @classmethod
    def start(cls, bag: Bag, by_item: CSRMatrix, topic_count: int, seed: int) -> Self:
        """Return topics that are fitted to the term counts in `by_item` alone.

        If they were tied to the factors from the start, while those are near zero, the topics
        would be slow to come apart.
        """
        random = np.random.default_rng(seed)
        reviews = cls(
            bag=bag,
            by_item=by_item,
            by_term=by_item.transposed(len(bag)),
            table=random.exponential(size=(len(bag), topic_count)).astype(np.float32),
            topic_counts=np.zeros((by_item.height, topic_count), np.float32),
        )
        for _ in range(_PRETRAINING_STEPS):
            reviews = reviews.reassigned(reviews.topic_counts + 1)
        return reviews

    def reassigned(self, mixtures: Matrix) -> Self:
        """Return the model after a step of expectation-maximisation, given the items' mixtures.

        Each word is shared among the topics in proportion to its item's mixture times `table`. The
        new table is then the smoothed and normalised counts.
        """
        topic_counts = np.empty_like(mixtures)
        expected_counts(*self.by_item, self.table, mixtures, topic_counts)

        term_counts = np.empty_like(self.table)
        expected_counts(*self.by_term, mixtures, self.table, term_counts)
        term_counts += TERM_SMOOTHING
        return replace(self, table=term_counts / term_counts.sum(axis=0), topic_counts=topic_counts)
