"""The records at one moment, as the sparse matrices that models fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask, Vector, distinct, isin_sorted, packed
from braid.changes import Attribute, Changes, Events, StoredItem, strengths_by_key
from braid.feedback import Interest, Pairs, Scale
from braid.kernels.pairs import add_fingerprints
from braid.model.encoding import Encoding
from braid.model.head import Head
from braid.model.index import MIN_CLUSTERED_ROWS, MIN_CLUSTERED_ROWS_FOR_CANDIDATES, Index
from braid.model.snapshot import Fingerprints, Reranking, Snapshot
from braid.model.sources import SourceName
from braid.model.sources.registry import ITEM_SOURCES, USER_SOURCES
from braid.model.sources.source import ItemBatch, UserBatch
from braid_trainer.content import Content, adjacency
from braid_trainer.event_set import EventSet
from braid_trainer.retirement import retired_items, without_retired, without_retired_vectors


@dataclass(frozen=True)
class TrainingSet:
    """Items are numbered by key, and users by their row in `Encoding.user_keys`."""

    stored: Changes
    """It has all events, also those outside this set. Its reviews are word counts in `content`."""
    event_set: EventSet
    content: Content
    encoding: Encoding
    trust: CSRMatrix

    @classmethod
    def of(cls, records: Changes) -> Self:
        is_retired = retired_items(records)
        records = without_retired(records, is_retired)
        content = Content.of(records, is_retired)

        event_set = EventSet(records.events, strengths_by_key(records.event_types))
        all_pairs = event_set.pairs
        user_keys = distinct(np.append(all_pairs["user"], records.trust)).astype(np.int32)
        trust = adjacency(user_keys.searchsorted(records.trust).astype(np.int32), len(user_keys))

        encoding = _encode(content, all_pairs, user_keys)
        data = cls(replace(records, reviews=()), event_set, content, encoding, trust)
        parameters = data.item_batch().fit() | data._user_batch().fit()
        return replace(data, encoding=replace(encoding, parameters=parameters))

    def without(self, held_out: Mask) -> Self:
        """Return the set with the same users, items and words, less some pairs' events."""
        events = self.events
        removed = self.pairs[held_out]
        codes = packed(removed["user"], removed["item"])
        return self.with_events(~isin_sorted(packed(events["user"], events["item"]), codes))

    def with_events(self, kept: Mask) -> Self:
        """Return the set with the same users, items and words, and only some of the events."""
        event_set = self.event_set.where(kept)
        encoding = _encode(self.content, event_set.pairs, self.encoding.user_keys)
        encoding = replace(encoding, parameters=self.encoding.parameters)
        smaller = replace(self, event_set=event_set, encoding=encoding)
        return smaller.with_interest(self.encoding.interest)

    def with_users(self, kept: Mask) -> Self:
        """Return the set with only the users in some rows, their events and their mutual trust."""
        rows = np.flatnonzero(kept)
        keys = self.encoding.user_keys[rows]
        smaller = self.with_events(np.isin(self.events["user"], keys))
        trust = CSRMatrix.of(self.trust.csr(self.user_count)[rows][:, rows])
        return replace(smaller, encoding=replace(smaller.encoding, user_keys=keys), trust=trust)

    def with_interest(self, other: Interest) -> Self:
        """Return the set whose interest keeps its own scale, and takes the settings of `other`."""
        interest = replace(
            self.encoding.interest, contrast=other.contrast, ignores_dislikes=other.ignores_dislikes
        )
        return replace(self, encoding=replace(self.encoding, interest=interest))

    @property
    def events(self) -> Events:
        return self.event_set.events

    @property
    def pairs(self) -> Pairs:
        """These name users by key, as pairs do everywhere."""
        return self.event_set.pairs

    @property
    def records(self) -> Changes:
        """The records of a database that holds only this set's events."""
        return replace(self.stored, events=self.events)

    @property
    def strengths(self) -> Vector:
        """The strength of each event type, at the index of its key."""
        return self.event_set.strengths

    @property
    def event_count(self) -> int:
        return len(self.event_set)

    @property
    def pair_count(self) -> int:
        return int(self.encoding.user_counts.sum())

    @property
    def user_count(self) -> int:
        return len(self.encoding.user_keys)

    @property
    def item_count(self) -> int:
        return self.encoding.item_count

    def users(self, source: SourceName) -> CSRMatrix:
        """Return a source's row for every user. It is computed anew on each call."""
        return self._user_batch()(source)

    def items(self, source: SourceName) -> CSRMatrix:
        """Return a source's row for every item. It is computed anew on each call."""
        return self.item_batch()(source)

    def snapshot(
        self,
        ranking: Head | None = None,
        rating: Head | None = None,
        reranking: Reranking | None = None,
    ) -> Snapshot:
        """Return the snapshot of heads that were fitted on this set."""
        retired = self.encoding.retired
        ranking = without_retired_vectors(ranking, retired)
        rating = without_retired_vectors(rating, retired)
        main_head = ranking or rating
        assert main_head
        vectors = main_head.items.vectors
        clustered_from = MIN_CLUSTERED_ROWS_FOR_CANDIDATES if reranking else MIN_CLUSTERED_ROWS
        index = Index.build(vectors[:, : main_head.indexed_factors], clustered_from, retired)
        total = vectors.sum(0)
        common_direction = total / (np.linalg.norm(total) + np.float32(1e-12))
        feedback_counts = self.encoding.user_counts if ranking else self.items("ratings").lengths
        return Snapshot(
            self.encoding,
            ranking,
            rating,
            index,
            common_direction,
            feedback_counts > 0,
            self.fingerprints,
            reranking,
        )

    @cached_property
    def fingerprints(self) -> Fingerprints:
        """The hashes of each user's and each item's inputs."""
        user_batch = self._user_batch()
        users = user_batch.fingerprints()
        add_fingerprints(self.pairs, user_batch.rows.repeat(np.diff(user_batch.starts)), users)

        item_feedback = np.zeros(self.item_count, np.uint64)
        add_fingerprints(self.pairs, self.pairs["item"].copy(), item_feedback)
        return Fingerprints(users, item_feedback, self.item_batch().fingerprints())

    def _user_batch(self) -> UserBatch:
        all_pairs = self.pairs
        starts = all_pairs["user"].searchsorted(self.encoding.user_keys)
        return UserBatch(
            USER_SOURCES,
            self.encoding,
            np.arange(self.user_count, dtype=np.int32),
            all_pairs,
            np.append(starts, len(all_pairs)),
            self.trust,
            self._user_attributes,
        )

    @cached_property
    def _user_attributes(self) -> list[Mapping[str, Attribute]]:
        none: Mapping[str, Attribute] = {}
        attributes = self.stored.user_attributes
        return [attributes.get(key, none) for key in self.encoding.user_keys.tolist()]

    def item_batch(self) -> ItemBatch:
        """Return the batch of all items, which need not count their words a second time."""
        keys = np.arange(self.item_count, dtype=np.int32)
        counts = {
            "words": self.content.word_counts,
            "title words": self.content.title_counts,
            "tag counts": self.content.tag_counts,
        }
        return ItemBatch(ITEM_SOURCES, self.encoding, self, keys).with_rows(counts)

    # The `Records` that sources read

    def item(self, key: int) -> StoredItem:
        return self.content.items[key]

    def text_fingerprints(self, items: Indices) -> Array:
        fingerprints: Array = self.content.fingerprints[items]
        return fingerprints

    def links_of(self, items: Indices) -> CSRMatrix:
        return self.content.links.take(items)

    def pairs_of_items(self, items: Indices) -> Pairs:
        if len(items) == self.item_count:
            return self.pairs
        return self.pairs[isin_sorted(self.pairs["item"], items)]

    def pairs_of_users(self, users: Indices) -> Pairs:
        return self.pairs[isin_sorted(self.pairs["user"], users)]


def _encode(content: Content, all_pairs: Pairs, user_keys: Indices) -> Encoding:
    """Return the encoding that these pairs give, as yet without the sources' parameters."""
    scale = Scale.learn(all_pairs)
    reviewed_pairs = packed(content.reviewers, content.reviewed)
    has_pair = isin_sorted(reviewed_pairs, packed(all_pairs["user"], all_pairs["item"]))
    user_counts = np.bincount(all_pairs["item"], minlength=len(content.items))
    return Encoding(
        user_keys=user_keys,
        words=content.words,
        tags=content.tags,
        reviews=content.reviews_by_item(has_pair),
        scale=scale,
        interest=Interest.learn(all_pairs, scale),
        user_counts=user_counts.astype(np.int32),
        parameters={},
        retired=content.retired if content.retired.any() else None,
    )
