"""The catalogue's words, tags and links, and the reviews' words, read once for a training."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np
from scipy import sparse

from braid.arrays import Array, CSRMatrix, Indices, Mask
from braid.changes import Changes, Edges, StoredItem
from braid.live.catalogue import content_fingerprints
from braid.text import (
    Vocabulary,
    count_columns,
    inverse_frequency,
    tags_of,
    title_of,
    tokenize,
    words_of,
)

MOST_TERMS = 50_000
FEWEST_AUTHORS = 3
"""A word from reviews enters a snapshot only if this many users wrote it."""


class _Terms:
    """Numbers terms as they are met, so that a large catalogue is read once and kept as counts."""

    def __init__(self) -> None:
        self._columns: dict[str, int] = defaultdict(count().__next__)

    def count(self, documents: Iterable[Iterable[str]]) -> CSRMatrix:
        return count_columns(map(self._columns.__getitem__, document) for document in documents)

    def __len__(self) -> int:
        return len(self._columns)

    def choose(self, documents: Any, *counted: CSRMatrix) -> tuple[Vocabulary, list[CSRMatrix]]:
        """The terms that most rows of a sparse matrix hold, and counts over those alone."""
        terms, holders = list(self._columns), np.bincount(documents.indices, minlength=len(self))
        order = np.argsort(-holders, kind="stable")[: min(MOST_TERMS, np.count_nonzero(holders))]
        columns = np.full(len(self), -1, np.int32)
        columns[order] = np.arange(len(order))
        idf = inverse_frequency(holders[order].astype(np.float32), documents.shape[0])
        renumbered = (rows._replace(indices=columns[rows.indices]) for rows in counted)
        chosen = Vocabulary(tuple(terms[at] for at in order.tolist()), idf)
        return chosen, [rows.where(rows.indices >= 0) for rows in renumbered]


def _summed(counts: Any, owners: Array, height: int) -> Any:
    """Each owner's rows added up."""
    ones = np.ones(len(owners), np.float32)
    return (
        sparse.csr_array((ones, (owners, np.arange(len(owners)))), (height, len(owners))) @ counts
    )


def adjacency(edges: Edges, size: int) -> CSRMatrix:
    """A 1 for each edge, counted once, and none from a node to itself."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    matrix = sparse.csr_array((np.ones(len(edges), bool), edges.T), (size, size))
    return CSRMatrix.of(matrix)


@dataclass(frozen=True)
class Content:
    items: list[StoredItem]
    """By key."""
    words: Vocabulary
    tags: Vocabulary
    word_counts: CSRMatrix
    title_counts: CSRMatrix
    tag_counts: CSRMatrix
    links: CSRMatrix
    review_counts: CSRMatrix
    """A row for each review, by `reviewers` of `reviewed`."""
    reviewers: Indices
    reviewed: Indices
    present: Mask
    """False for items that are deleted or only cited."""
    fingerprints: Array

    @classmethod
    def of(cls, records: Changes) -> Self:
        items, words, tags = sorted(records.items), _Terms(), _Terms()
        reviewers = np.array([review.user for review in records.reviews], np.int32)
        reviewed = np.array([review.item for review in records.reviews], np.int32)
        texts, labels = words.count(map(words_of, items)), tags.count(map(tags_of, items))
        reviews = words.count(tokenize(review.text) for review in records.reviews)
        by_author = _summed(reviews.csr(len(words)), reviewers, reviewers.max(initial=0) + 1)
        reviews = reviews.where(np.bincount(by_author.indices)[reviews.indices] >= FEWEST_AUTHORS)
        documents = texts.csr(len(words)) + _summed(reviews.csr(len(words)), reviewed, len(items))
        word_vocabulary, (word_counts, review_counts) = words.choose(documents, texts, reviews)
        tag_vocabulary, (tag_counts,) = tags.choose(labels.csr(len(tags)), labels)
        links = adjacency(np.concatenate([records.links, records.links[:, ::-1]]), len(items))
        return cls(
            items,
            word_vocabulary,
            tag_vocabulary,
            word_counts,
            word_vocabulary.count(map(title_of, items)),
            tag_counts,
            links,
            review_counts,
            reviewers,
            reviewed,
            np.array([item.presence == "present" for item in items], bool),
            content_fingerprints(items),
        )

    def reviews_by_item(self, kept: Mask) -> CSRMatrix:
        """Word counts of each item's reviews, of those that are kept."""
        reviews = np.flatnonzero(kept & self.present[self.reviewed])
        counts = self.review_counts.take(reviews).csr(len(self.words))
        return CSRMatrix.of(_summed(counts, self.reviewed[reviews], len(self.present)))
