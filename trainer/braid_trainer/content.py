"""The catalogue's words, tags and links, and the reviews' words, read once for a training."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from sys import intern
from typing import Self

import numpy as np
from scipy import sparse

from braid.arrays import Array, Keys, Mask, Rows
from braid.changes import Changes, Edges, StoredItem
from braid.snapshot.encoding import content_fingerprints, edge_fingerprints
from braid.text import Vocabulary, inverse_frequency, tags_of, tokenize, words_of

MOST_TERMS = 50_000
FEWEST_AUTHORS = 3
"""A word from reviews enters a snapshot only if this many users wrote it."""


def _vocabulary(frequencies: Counter[str], documents: int) -> Vocabulary:
    terms = sorted(frequencies, key=lambda term: (-frequencies[term], term))[:MOST_TERMS]
    counts = np.array([frequencies[term] for term in terms], np.float32)
    return Vocabulary(tuple(terms), inverse_frequency(counts, documents))


def _frequencies(documents: Iterable[Iterable[str]]) -> Counter[str]:
    frequencies: Counter[str] = Counter()
    for document in documents:
        frequencies.update(set(document))
    return frequencies


def adjacency(edges: Edges, size: int) -> Rows:
    """A 1 for each edge, counted once, and none from a node to itself."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    matrix = sparse.csr_array((np.ones(len(edges), bool), edges.T), (size, size))
    return Rows.of(matrix)


@dataclass(frozen=True)
class Content:
    words: Vocabulary
    tags: Vocabulary
    word_counts: Rows
    tag_counts: Rows
    links: Rows
    review_counts: Rows
    """A row for each review, by `reviewers` of `reviewed`."""
    reviewers: Keys
    reviewed: Keys
    present: Mask
    """False for items that are deleted or only cited."""
    fingerprints: Array

    @classmethod
    def of(cls, cut: Changes) -> Self:
        items: Sequence[StoredItem] = sorted(cut.items)
        # Interned, a large catalogue's words take a pointer each.
        texts = [list(map(intern, words_of(item))) for item in items]
        reviews = [list(map(intern, tokenize(review.text))) for review in cut.reviews]
        by_author: dict[int, set[str]] = {}
        by_item = {key: set(text) for key, text in enumerate(texts) if text} if reviews else {}
        for review, written in zip(cut.reviews, reviews, strict=True):
            by_author.setdefault(review.user, set()).update(written)
        authors = _frequencies(by_author.values())
        reviews = [[word for word in each if authors[word] >= FEWEST_AUTHORS] for each in reviews]
        for review, written in zip(cut.reviews, reviews, strict=True):
            by_item.setdefault(review.item, set()).update(written)
        words = _vocabulary(_frequencies(by_item.values() if reviews else texts), len(items))
        tags = _vocabulary(_frequencies(map(tags_of, items)), len(items))
        links = adjacency(np.concatenate([cut.links, cut.links[:, ::-1]]), len(items))
        return cls(
            words,
            tags,
            words.count(texts),
            tags.count(map(tags_of, items)),
            links,
            words.count(reviews),
            np.array([review.user for review in cut.reviews], np.int32),
            np.array([review.item for review in cut.reviews], np.int32),
            np.array([item.presence == "present" for item in items], bool),
            content_fingerprints(items) + edge_fingerprints(links),
        )

    def reviews_by_item(self, kept: Mask) -> Rows:
        """Word counts of each item's reviews, of those that are kept."""
        reviews = np.flatnonzero(kept & self.present[self.reviewed])
        ones = np.ones(len(reviews), np.float32)
        shape = (len(self.present), len(kept))
        summing = sparse.csr_array((ones, (self.reviewed[reviews], reviews)), shape)
        return Rows.of(summing @ self.review_counts.csr(len(self.words)))
