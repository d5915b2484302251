"""The items that are new, or whose records have changed, since a snapshot was trained."""

from copy import copy
from typing import NamedTuple, Self

import numpy as np

from braid import times
from braid.arrays import NO_INDICES, CSRMatrix, Indices, Mask, Matrix, take_or_zero
from braid.growable import GrowableArray
from braid.kernels.item_rows import gather_rows
from braid.kernels.pairs import add_fingerprints
from braid.kernels.similarities import CONTENT_ROWS
from braid.live.state import State
from braid.model.content_features import ContentFeatures, NewTerms, live_rows
from braid.model.encoding import FEEDBACK
from braid.model.fold_in import Solver
from braid.model.head import Head
from braid.model.item_statistics import ItemStatistics, compute_statistics
from braid.model.live_index import LiveIndex
from braid.model.sequence import SequenceModel
from braid.model.snapshot import Snapshot
from braid.model.sources import SourceName
from braid.model.sources.registry import ITEM_SOURCES
from braid.model.sources.source import ItemBatch
from braid.model.temporal import sequence_content

SETTLED_USER_COUNT = 10
"""Events alone do not move an item that had so many users in training."""
MAX_FOLD_IN_PAIRS = 2000
"""A user or an item is solved from at most so many pairs, so that a bot costs little."""
_BATCH_SIZE = 128
_MIN_SLOTS_TO_COMPACT = 32


class OverlaidTable(NamedTuple):
    """A row for each item: `trained[item]`, or `live[slots[item]]` if its slot is not -1."""

    trained: Matrix
    live: Matrix
    slots: Indices

    def take(self, items: Indices) -> Matrix:
        rows = np.empty((len(items), self.trained.shape[1]), np.float32)
        gather_rows(*self, np.ascontiguousarray(items, np.int32), rows)
        return rows


class _ItemSolver:
    """Folds items into one head, against its trained users."""

    def __init__(self, head: Head) -> None:
        self._head = head
        self._with_feedback = Solver(head.items, head.ordinal)
        self._without_feedback = None
        if head.items.feedback_gram is not None or head.items.shrinkage > 0:
            self._without_feedback = Solver(head.items, head.ordinal, feedback=False)

    def solve(self, batch: ItemBatch) -> Matrix:
        def read(source: SourceName) -> CSRMatrix:
            return _last_entries(batch(source)) if source in FEEDBACK else batch(source)

        user_vectors = self._head.users.vectors.__getitem__
        if self._without_feedback is None:
            return self._with_feedback.solve(read, batch.keys, user_vectors)

        vectors = self._without_feedback.solve(read, batch.keys, user_vectors)
        user_counts = read("interest").lengths
        if user_counts.any():
            informed = self._with_feedback.solve(read, batch.keys, user_vectors)
            shares = self._head.items.feedback_share(user_counts)
            vectors += shares[:, None] * (informed - vectors)
        return vectors


def _last_entries(matrix: CSRMatrix) -> CSRMatrix:
    """Return each item's row with at most `MAX_FOLD_IN_PAIRS` users: those who joined last."""
    if len(matrix.values) <= MAX_FOLD_IN_PAIRS:
        return matrix
    row_ends = matrix.indptr[matrix.owners + 1]
    return matrix.where(np.arange(len(matrix.values)) >= row_ends - MAX_FOLD_IN_PAIRS)


class LiveItems:
    """Each item's present rows: the snapshot's own, or rows that were solved since.

    Each head's item vectors are a table under the head's name, and so are the "statistics", the
    "sequence" model's vectors, and each dense source. A table that the snapshot has an index of
    has one of its live rows too.
    """

    def __init__(self, snapshot: Snapshot, state: State) -> None:
        self._snapshot = snapshot
        self._solvers = {name: _ItemSolver(head) for name, head in snapshot.heads.items()}

        self._trained = {name: head.items.vectors for name, head in snapshot.heads.items()}
        self.indexes = {
            snapshot.main_head_name: LiveIndex(snapshot.index, snapshot.main_head.items.vectors)
        }
        if snapshot.reranking:
            self._trained["statistics"] = snapshot.reranking.statistics.table
            self._trained |= snapshot.reranking.content.dense
            temporal = snapshot.reranking.temporal
            if temporal and temporal.sequence and temporal.sequence_index:
                vectors = temporal.sequence.item_vectors
                self._trained["sequence"] = vectors
                self.indexes["sequence"] = LiveIndex(temporal.sequence_index, vectors)
        self._live = {name: GrowableArray(rows[:0].copy()) for name, rows in self._trained.items()}
        self._slots = GrowableArray(NO_INDICES)
        self._keys = GrowableArray(NO_INDICES)

        self.content = LiveContent()
        self._has_new_content = GrowableArray(np.empty(0, bool))

        all_items = np.arange(state.item_count, dtype=np.int32)
        self.update(state, all_items, all_items)

    def copy(self) -> Self:
        twin = copy(self)
        twin._live = {name: rows.copy() for name, rows in self._live.items()}
        twin.indexes = {name: index.copy() for name, index in self.indexes.items()}
        twin._slots = self._slots.copy()
        twin._keys = self._keys.copy()
        twin.content = self.content.copy()
        twin._has_new_content = self._has_new_content.copy()
        twin._publish_tables()
        return twin

    @property
    def keys(self) -> Indices:
        """The item in each slot."""
        return self._keys.rows

    def update(self, state: State, touched: Indices, edited: Indices) -> Indices:
        """Follow a change to the records, and return the items whose rows it changed.

        `touched` are all the items that it concerns, and `edited` those whose content it concerns.
        Both are sorted.
        """
        self._slots.reach(state.item_count, -1)
        self.content.slots.reach(state.item_count, -1)
        self._has_new_content.reach(state.item_count, True)
        if len(edited):
            self._compare_content(state, edited)

        has_changed = self._has_new_content.rows[touched] | self._has_new_feedback(state, touched)
        has_changed &= ~self._can_stay_retired(state, touched)
        restored = touched[~has_changed & (self._slots.rows[touched] >= 0)]
        for key in restored.tolist():
            self._restore(key)

        changed = touched[has_changed]
        self.fold_in(state, changed)
        return np.concatenate([restored, changed])

    def fold_in(self, state: State, items: Indices) -> None:
        """Solve some items, whose keys are sorted, from their present records."""
        for start in range(0, len(items), _BATCH_SIZE):
            self._solve(self._batch(state, items[start : start + _BATCH_SIZE]))
        self._publish_tables()

    def lacks_rows(self, items: Indices) -> Mask:
        """Return which items training left out as retired, and have not been solved since."""
        is_unsolved: Mask = self._slots.rows[items] < 0
        return is_unsolved & self._snapshot.encoding.is_retired(items)

    def _can_stay_retired(self, state: State, items: Indices) -> Mask:
        """Return which items lack rows and need none, being in no event and not on offer."""
        can_stay = self.lacks_rows(items)
        if can_stay.any():
            can_stay &= state.catalogue.event_counts.rows[items] == 0
            can_stay &= state.catalogue.listed_until.rows[items] <= times.now()
        return can_stay

    def _publish_tables(self) -> None:
        self.tables = {
            name: OverlaidTable(trained, self._live[name].rows, self._slots.rows)
            for name, trained in self._trained.items()
        }

    def _batch(self, state: State, keys: Indices) -> ItemBatch:
        return ItemBatch(ITEM_SOURCES, self._snapshot.encoding, state, keys)

    def _compare_content(self, state: State, keys: Indices) -> None:
        """Note which of these items no longer have the content that they were trained with."""
        self.content.slots.rows[keys] = -1
        trained = keys[self._snapshot.encoding.is_trained(keys)]
        in_training = self._snapshot.fingerprints.item_content[trained]
        now = self._batch(state, trained).fingerprints()
        self._has_new_content.rows[trained] = now != in_training

    def _has_new_feedback(self, state: State, keys: Indices) -> Mask:
        """Return which items had few users in training, and have had other feedback since."""
        user_counts = self._snapshot.encoding.user_counts
        trained = keys[keys < len(user_counts)]
        positions = np.flatnonzero(user_counts[trained] < SETTLED_USER_COUNT)

        has_new_feedback = np.zeros(len(keys), bool)
        if len(positions):
            batch = self._batch(state, keys[positions])
            now = np.zeros(len(positions), np.uint64)
            add_fingerprints(batch.pairs, batch.owners, now)
            in_training = self._snapshot.fingerprints.item_feedback[batch.keys]
            has_new_feedback[positions] = now != in_training
        return has_new_feedback

    def _solve(self, batch: ItemBatch) -> None:
        rows = {name: solver.solve(batch) for name, solver in self._solvers.items()}
        if reranking := self._snapshot.reranking:
            rows["statistics"] = _statistics(batch, reranking.statistics, rows["ranking"])
            rows |= {name: batch.dense(name) for name in reranking.content.dense}
            self._describe(batch, reranking.content)
            if reranking.temporal and reranking.temporal.sequence:
                rows["sequence"] = _sequence_vectors(batch, reranking.temporal.sequence)

        slots = self._slots.rows
        without_slot = batch.keys[slots[batch.keys] < 0]
        slots[without_slot] = len(self.keys) + np.arange(len(without_slot))
        self._keys.append(without_slot)

        own_slots = slots[batch.keys]
        for name, table in self._live.items():
            table.reach(len(self.keys), 0)
            table.rows[own_slots] = rows[name]
        for name, index in self.indexes.items():
            index.put(own_slots, rows[name], len(self.keys))

    def _describe(self, batch: ItemBatch, content: ContentFeatures) -> None:
        """Give content features to those of the items whose content is new and has none yet."""
        keys = batch.keys
        is_missing = self._has_new_content.rows[keys] & (self.content.slots.rows[keys] < 0)
        if is_missing.any():
            rows = live_rows(batch, content, self.content.new_terms)
            missing_rows = np.flatnonzero(is_missing.repeat(CONTENT_ROWS))
            self.content.add(keys[is_missing], rows.take(missing_rows))

    def _restore(self, key: int) -> None:
        """Give an item its trained rows back. The item in the last slot takes over its slot."""
        slots = self._slots.rows
        slot = slots[key]
        slots[self.keys[-1]] = slot
        slots[key] = -1
        for table in (self._keys, *self._live.values()):
            table.swap_remove(slot)
        for index in self.indexes.values():
            index.remove(slot)


def _statistics(batch: ItemBatch, trained: ItemStatistics, vectors: Matrix) -> Matrix:
    published = np.array([item.published for item in batch.items])
    is_new = (batch.keys >= batch.encoding.item_count) | (published > trained.new_since)
    interest = batch.encoding.interest.of(batch.pairs)
    appeal = vectors @ trained.average_user
    return compute_statistics(batch.pairs, batch.owners, interest, appeal, is_new, trained.clock)


def _sequence_vectors(batch: ItemBatch, model: SequenceModel) -> Matrix:
    """Return the trained vector of each item that has one, and one from content for the others."""
    vectors = model.item_vectors.take(batch.keys, axis=0, mode="clip")
    is_new = ~take_or_zero(model.trained_items, batch.keys)
    if is_new.any():
        vectors[is_new] = model.embed(sequence_content(batch, len(batch.encoding.words)))[is_new]
    return vectors


class LiveContent:
    """The content features of items with new content. Rows are added, and never overwritten."""

    def __init__(self) -> None:
        self.slots = GrowableArray(NO_INDICES)
        self.rows = CSRMatrix.ones([])
        self.new_terms: NewTerms = {}
        self._arrays = [GrowableArray(array) for array in self.rows]
        self._slot_limit = _MIN_SLOTS_TO_COMPACT

    def copy(self) -> Self:
        twin = copy(self)
        twin.slots = self.slots.copy()
        twin.new_terms = self.new_terms.copy()
        twin._arrays = [GrowableArray(array) for array in self.rows]
        return twin

    def add(self, keys: Indices, rows: CSRMatrix) -> None:
        """Give each item a new slot, with its `CONTENT_ROWS` of `rows`."""
        if self.rows.height // CONTENT_ROWS >= self._slot_limit:
            self._drop_unused_slots()

        first_slot = self.rows.height // CONTENT_ROWS
        self.slots.rows[keys] = first_slot + np.arange(len(keys))

        indptr, indices, values = self._arrays
        indptr.append(rows.indptr[1:] + self.rows.indptr[-1])
        indices.append(rows.indices)
        values.append(rows.values)
        self.rows = CSRMatrix(indptr.rows, indices.rows, values.rows)

    def _drop_unused_slots(self) -> None:
        """Keep only the rows that are in use, as each update to an item leaves a slot behind."""
        keys = np.flatnonzero(self.slots.rows >= 0)
        used_rows = self.slots.rows[keys, None] * CONTENT_ROWS + np.arange(CONTENT_ROWS)
        self.rows = self.rows.take(used_rows.ravel())
        self._arrays = [GrowableArray(array) for array in self.rows]
        self.slots.rows[keys] = np.arange(len(keys))
        self._slot_limit = 2 * len(keys) + _MIN_SLOTS_TO_COMPACT
