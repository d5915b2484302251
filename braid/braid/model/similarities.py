"""Comparing items with a weighted history, by their content and by their neighbours."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Indices, Mask, Matrix, Vector
from braid.kernels import similarities as kernels
from braid.kernels.accumulator import CHANNELS, new_accumulator, top_columns
from braid.kernels.dislikes import dislike_penalties
from braid.kernels.similarities import Profile, Tables
from braid.model.live_items import LiveContent
from braid.model.snapshot import Reranking

SIMILARITIES = (
    "text",
    "tags",
    "links",
    "title",
    "content neighbours",
    "cooccurrence",
    "regression",
)


class History(NamedTuple):
    """Some items, to which others are compared."""

    items: Indices
    weights: Matrix
    """Two columns of length 1: the interest in each item, and the recent interest."""

    @classmethod
    def of_items(cls, items: Indices) -> "History":
        """Return the history in which all the items weigh the same."""
        weights = np.zeros((len(items), CHANNELS), np.float32)
        weights[:, 0] = max(len(items), 1) ** -0.5
        return cls(items, weights)


class Similarities:
    """Finds a history's neighbours and its similarities to candidates.

    It keeps the sums of the last history that it was asked about, so that retrieval and ranking
    share them. Only one thread may use it at a time.
    """

    def __init__(self, reranking: Reranking, live_content: LiveContent) -> None:
        self._reranking = reranking
        self._profile = Profile(
            terms=new_accumulator(reranking.content.offsets[-1], 1),
            items=new_accumulator(len(reranking.statistics.table), kernels.ITEM_SUMS),
            norms=np.ones((kernels.CONTENT_SPACES, CHANNELS), np.float32),
        )
        self.follow(live_content)

    def follow(self, live_content: LiveContent) -> None:
        """Take note that items' content may have changed."""
        new_term_count = len(live_content.new_terms)
        width = self._reranking.content.offsets[-1] + new_term_count
        if width > len(self._profile.terms.entries):
            self._profile = self._profile._replace(terms=new_accumulator(width + new_term_count, 1))

        self._tables = Tables(
            self._reranking.content.rows,
            live_content.rows,
            live_content.slots.rows,
            self._reranking.collaborative,
        )
        self._summed: History | None = None

    def neighbours(self, history: History, eligible: Mask, count: int) -> Indices:
        """Return the `count` best eligible items from each of the three tables of neighbours."""
        return top_columns(
            self._sum(history).items, eligible, count, kernels.COLLABORATIVE_ROWS + 1
        )

    def fill_roots(self, history: History, items: Indices, out: Matrix) -> None:
        """Fill `out` with the signed roots of the `SIMILARITIES`, and then of the recent ones."""
        kernels.compare(self._tables, self._sum(history), items, True, out)

    def fill_neighbourhoods(self, history: History, items: Indices, out: Matrix) -> None:
        """Fill three rows of `out` with how the items' own neighbours relate to the history."""
        collaborative = self._tables.collaborative
        kernels.compare_neighbourhoods(collaborative, self._sum(history).items, items, out)

    def to_history(self, history: History, items: Indices) -> Matrix:
        """Return a row for each of the `SIMILARITIES`, with a column for each item."""
        out = np.empty((CHANNELS * len(SIMILARITIES), len(items)), np.float32)
        kernels.compare(self._tables, self._sum(history), items, False, out)
        return out[: len(SIMILARITIES)]

    def dislike_penalties(
        self, disliked: Indices, aversion: Vector, liked: Indices
    ) -> tuple[Indices, Vector]:
        """Return the items that are closer to a disliked item than to any liked one.

        Each comes with a penalty from 0 to 1.
        """
        self._summed = None
        return dislike_penalties(self._tables, disliked, aversion, liked, self._profile.items)

    def _sum(self, history: History) -> Profile:
        if history is not self._summed:
            kernels.sum_history(self._tables, history.items, history.weights, self._profile)
            self._summed = history
        return self._profile
