"""A cut of the records as the sparse matrices that models fit."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Mask, distinct, packed
from braid.changes import Changes, strengths_by_key
from braid.feedback import Interest, Pairs, Scale, pairs
from braid.kernels.pairs import add_fingerprints
from braid.model.encoding import FEEDBACK, Encoding, edge_fingerprints
from braid.model.head import Head
from braid.model.index import CLUSTERED_FROM, ROUGHLY_FROM, Index
from braid.model.snapshot import Fingerprints, Snapshot
from braid.model.sources import Source
from braid.text import inverse_frequency
from braid_trainer.content import Content, adjacency


def _among(codes: Array, known: Array) -> Mask:
    """`np.isin` for sorted `known`, without its copies."""
    found: Mask = np.append(known, -1)[known.searchsorted(codes)] == codes
    return found


@dataclass(frozen=True)
class TrainingSet:
    """Users are numbered by row (see `Encoding.user_keys`) and items by key.

    `users` and `items` compute their answer on each call: keep it.
    """

    records: Changes
    """Its reviews are in `content`."""
    content: Content
    encoding: Encoding
    pairs: Pairs
    """Users by key, as everywhere; `encoding.user_rows` gives their rows."""
    trust: CSRMatrix

    @classmethod
    def of(cls, records: Changes) -> Self:
        content, rows = (
            Content.of(records),
            pairs(records.events, strengths_by_key(records.event_types)),
        )
        user_keys = distinct(np.append(rows["user"], records.trust)).astype(np.int32)
        trust = adjacency(user_keys.searchsorted(records.trust).astype(np.int32), len(user_keys))
        return cls(
            replace(records, reviews=()), content, _encode(content, rows, user_keys), rows, trust
        )

    def without(self, held: Mask) -> Self:
        """The same users, items and words, less the events and reviews of some pairs."""
        rows, events = self.pairs[~held], self.records.events
        gone = packed(self.pairs["user"][held], self.pairs["item"][held])
        records = replace(
            self.records, events=events[~_among(packed(events["user"], events["item"]), gone)]
        )
        encoding = _encode(self.content, rows, self.encoding.user_keys)
        smaller = replace(self, records=records, encoding=encoding, pairs=rows)
        return smaller.with_contrast(self.encoding.interest.contrast)

    def with_contrast(self, contrast: float) -> Self:
        interest = replace(self.encoding.interest, contrast=contrast)
        return replace(self, encoding=replace(self.encoding, interest=interest))

    @property
    def user_count(self) -> int:
        return len(self.encoding.user_keys)

    @property
    def item_count(self) -> int:
        return self.encoding.item_count

    def _starts(self) -> Array:
        """Where each user's pairs start, and where the last one's end."""
        return np.append(self.pairs["user"].searchsorted(self.encoding.user_keys), len(self.pairs))

    def users(self, source: Source) -> CSRMatrix:
        """A source for every user; this method is the users' `Features`."""
        if source == "trust":
            return self.trust
        if source == "circle":
            return self.encoding.circle(self.trust, np.arange(self.user_count, dtype=np.int32))
        values, entries = self.encoding.feedback(source, self.pairs)
        rows = CSRMatrix(self._starts(), self.pairs["item"].copy(), values)
        return rows if entries.all() else rows.where(entries)

    def items(self, source: Source) -> CSRMatrix:
        """A source for every item; this method is the items' `Features`."""
        content, encoding = self.content, self.encoding
        if source in FEEDBACK:
            return self.users(source).transposed(self.item_count)
        match source:
            case "words":
                return content.word_counts
            case "text":
                return content.words.weigh(content.word_counts)
            case "title":
                return content.words.weigh(content.title_counts)
            case "tags":
                return content.tags.weigh(content.tag_counts)
            case "reviews":
                return encoding.reviews
            case "review text":
                return content.words.weigh(encoding.reviews)
            case "links":
                return content.links
            case "neighbourhood":
                keys = np.arange(self.item_count, dtype=np.int32)
                return encoding.neighbourhood(content.links, keys)
        raise ValueError(f"items have no source {source}")

    def snapshot(self, ranking: Head | None = None, rating: Head | None = None) -> Snapshot:
        """Wrap heads that were fitted on this set."""
        ranker = ranking or rating
        assert ranker
        users, items = edge_fingerprints(self.trust), np.zeros(self.item_count, np.uint64)
        lengths = np.diff(self._starts())
        add_fingerprints(self.pairs, np.arange(len(users), dtype=np.int32).repeat(lengths), users)
        add_fingerprints(self.pairs, self.pairs["item"].copy(), items)
        total = ranker.items.vectors.sum(0)
        scanned = ranker.items.vectors[:, : ranker.scanned]
        taught = self.encoding.user_counts if ranking else self.items("ratings").lengths
        return Snapshot(
            self.encoding,
            ranking,
            rating,
            Index.build(scanned, ROUGHLY_FROM if ranker.blend else CLUSTERED_FROM),
            total / (np.linalg.norm(total) + np.float32(1e-12)),
            taught > 0,
            Fingerprints(users, items, self.content.fingerprints),
        )


def _encode(content: Content, rows: Pairs, user_keys: Array) -> Encoding:
    scale, size = Scale.learn(rows), len(content.present)
    kept = _among(packed(content.reviewers, content.reviewed), packed(rows["user"], rows["item"]))
    return Encoding(
        user_keys,
        content.words,
        content.tags,
        inverse_frequency(content.links.lengths.astype(np.float32), size),
        content.reviews_by_item(kept),
        scale,
        Interest.learn(rows, scale),
        np.bincount(rows["item"], minlength=size).astype(np.int32),
    )
