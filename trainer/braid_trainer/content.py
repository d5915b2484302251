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

MAX_VOCABULARY_SIZE = 50_000
MIN_REVIEW_AUTHORS = 3
"""A word from reviews enters a snapshot only if this many users wrote it."""


class _TermCounter:
    """Numbers terms as they are met, so that a large catalogue is read once and kept as counts."""

    def __init__(self) -> None:
        self._columns: dict[str, int] = defaultdict(count().__next__)

    def __len__(self) -> int:
        return len(self._columns)

    def count(self, documents: Iterable[Iterable[str]]) -> CSRMatrix:
        """Return how often each document holds each term."""
        return count_columns(map(self._columns.__getitem__, document) for document in documents)

    def choose(self, documents: Any, *counted: CSRMatrix) -> tuple[Vocabulary, list[CSRMatrix]]:
        """Return a vocabulary, and the `counted` matrices with only its terms, in its order.

        It has the terms that the most rows of `documents`, a SciPy sparse matrix, hold.
        """
        frequencies = np.bincount(documents.indices, minlength=len(self))
        size = min(MAX_VOCABULARY_SIZE, np.count_nonzero(frequencies))
        chosen = np.argsort(-frequencies, kind="stable")[:size]

        terms = list(self._columns)
        idf = inverse_frequency(frequencies[chosen].astype(np.float32), documents.shape[0])
        vocabulary = Vocabulary(tuple(terms[column] for column in chosen.tolist()), idf)

        new_columns = np.full(len(self), -1, np.int32)
        new_columns[chosen] = np.arange(len(chosen))
        renumbered = (counts._replace(indices=new_columns[counts.indices]) for counts in counted)
        return vocabulary, [counts.where(counts.indices >= 0) for counts in renumbered]


def _sum_by_owner(counts: Any, owners: Array, owner_count: int) -> Any:
    """Return the sum of each owner's rows of a SciPy sparse matrix."""
    ones = np.ones(len(owners), np.float32)
    rows = np.arange(len(owners))
    ownership = sparse.csr_array((ones, (owners, rows)), (owner_count, len(owners)))
    return ownership @ counts


def _without_rare_words(reviews: CSRMatrix, reviewers: Indices, word_count: int) -> CSRMatrix:
    """Return the reviews' counts less the words that so few wrote that they may be private."""
    by_author = _sum_by_owner(reviews.csr(word_count), reviewers, reviewers.max(initial=0) + 1)
    author_counts = np.bincount(by_author.indices)
    return reviews.where(author_counts[reviews.indices] >= MIN_REVIEW_AUTHORS)


def adjacency(edges: Edges, size: int) -> CSRMatrix:
    """Return a matrix with a 1 for each distinct edge, except those from a node to itself."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    matrix = sparse.csr_array((np.ones(len(edges), bool), edges.T), (size, size))
    return CSRMatrix.of(matrix)


@dataclass(frozen=True)
class Content:
    """What is known of the items besides their feedback. Items are numbered by key."""

    items: list[StoredItem]
    words: Vocabulary
    tags: Vocabulary
    word_counts: CSRMatrix
    title_counts: CSRMatrix
    tag_counts: CSRMatrix
    links: CSRMatrix
    review_counts: CSRMatrix
    """It has a row for each review, whose user is in `reviewers` and whose item in `reviewed`."""
    reviewers: Indices
    reviewed: Indices
    present: Mask
    """It is False for items that are deleted or only cited."""
    retired: Mask
    """The items that training leaves out, which count as deleted."""
    fingerprints: Array

    @classmethod
    def of(cls, records: Changes, retired: Mask) -> Self:
        items = sorted(records.items)
        reviewers = np.array([review.user for review in records.reviews], np.int32)
        reviewed = np.array([review.item for review in records.reviews], np.int32)

        words = _TermCounter()
        texts = words.count(map(words_of, items))
        reviews = words.count(tokenize(review.text) for review in records.reviews)
        reviews = _without_rare_words(reviews, reviewers, len(words))
        reviews_by_item = _sum_by_owner(reviews.csr(len(words)), reviewed, len(items))
        documents = texts.csr(len(words)) + reviews_by_item
        word_vocabulary, (word_counts, review_counts) = words.choose(
            documents[~retired], texts, reviews
        )

        tags = _TermCounter()
        all_tags = tags.count(map(tags_of, items))
        tag_vocabulary, (tag_counts,) = tags.choose(all_tags.csr(len(tags))[~retired], all_tags)

        links_both_ways = np.concatenate([records.links, records.links[:, ::-1]])
        return cls(
            items=items,
            words=word_vocabulary,
            tags=tag_vocabulary,
            word_counts=word_counts,
            title_counts=word_vocabulary.count(map(title_of, items)),
            tag_counts=tag_counts,
            links=adjacency(links_both_ways, len(items)),
            review_counts=review_counts,
            reviewers=reviewers,
            reviewed=reviewed,
            present=np.array([item.presence == "present" for item in items], bool),
            retired=retired,
            fingerprints=content_fingerprints(items),
        )

    def reviews_by_item(self, kept: Mask) -> CSRMatrix:
        """Return each item's word counts, summed over those of its reviews that `kept` marks."""
        reviews = np.flatnonzero(kept & self.present[self.reviewed])
        counts = self.review_counts.take(reviews).csr(len(self.words))
        return CSRMatrix.of(_sum_by_owner(counts, self.reviewed[reviews], len(self.present)))
