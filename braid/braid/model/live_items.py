"""The items whose inputs are no longer those of the snapshot's cut, solved afresh."""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from braid.arrays import CSRMatrix, Indices, Mask, Matrix
from braid.feedback import pairs
from braid.growable import GrowableArray
from braid.kernels.pairs import add_fingerprints
from braid.kernels.similarities import DESCRIBED
from braid.live.state import State
from braid.model import blend
from braid.model.encoding import edge_fingerprints
from braid.model.features import ItemFeatures, links_of
from braid.model.fold_in import Solver
from braid.model.head import Head
from braid.model.snapshot import Snapshot

PLENTY = 10
"""Events do not move an item that had this many users at the cut, until the next training."""
_BATCH = 128


def _solver(head: Head) -> Callable[[ItemFeatures], Matrix]:
    side = head.items
    informed = Solver(side, head.ordinal)
    apart = side.feedback_gram is not None or side.shrinkage > 0
    blind = Solver(side, head.ordinal, feedback=False) if apart else None

    def trained_users(rows: Indices) -> Matrix:
        return head.users.vectors[rows]

    def solve(features: ItemFeatures) -> Matrix:
        arguments = features, features.keys, trained_users
        if blind is None:
            return informed.solve(*arguments)
        vectors, users = blind.solve(*arguments), features("interest").lengths
        if users.any():
            vectors += side.feedback_share(users)[:, None] * (informed.solve(*arguments) - vectors)
        return vectors

    return solve


class LiveItems:
    """Item rows by key: the snapshot's, but where `slots` names a row that was solved since.

    A table is a head's vectors, named "ranking" or "rating", or the blend's "signals".
    """

    def __init__(self, snapshot: Snapshot, state: State) -> None:
        self._snapshot = snapshot
        heads = snapshot.heads
        self._solvers = {name: _solver(head) for name, head in heads.items()}
        self._trained = {name: head.items.vectors for name, head in heads.items()}
        if snapshot.ranker.blend:
            self._trained["signals"] = snapshot.ranker.blend.signals
        self._solved = {
            name: GrowableArray(table[:0].copy()) for name, table in self._trained.items()
        }
        self._slots, self._keys = (
            GrowableArray(np.empty(0, np.int32)),
            GrowableArray(np.empty(0, np.int32)),
        )
        self._described = _Descriptions()
        self._rewritten = GrowableArray(np.empty(0, bool))
        everything = np.arange(state.item_count, dtype=np.int32)
        self.update(state, everything, everything)

    def copy(self) -> Self:
        twin = copy(self)
        twin._solved = {name: table.copy() for name, table in self._solved.items()}
        twin._slots, twin._keys = self._slots.copy(), self._keys.copy()
        twin._described, twin._rewritten = self._described.copy(), self._rewritten.copy()
        return twin

    @property
    def keys(self) -> Indices:
        """Of the solved rows, in their order."""
        return self._keys.rows

    @property
    def described(self) -> tuple[CSRMatrix, Indices]:
        """The blend's rows for items whose content changed, and each item's slot in them."""
        return self._described.rows, self._described.slots.rows

    @property
    def slots(self) -> Indices:
        """Each item's solved row, or -1."""
        return self._slots.rows

    def both(self, table: str) -> tuple[Matrix, Matrix]:
        """The trained rows and the solved ones."""
        return self._trained[table], self._solved[table].rows

    def take(self, table: str, items: Indices) -> Matrix:
        trained, solved = self.both(table)
        if not len(solved):
            return trained.take(items, axis=0)
        slots = self.slots[items]
        rows, live = trained.take(items, axis=0, mode="clip"), slots >= 0
        rows[live] = solved[slots[live]]
        return rows

    def update(self, state: State, touched: Indices, described: Indices) -> None:
        """Follow a change to the `touched` items; that to the `described` ones was of content."""
        self._slots.reach(state.item_count, -1)
        self._described.slots.reach(state.item_count, -1)
        self._rewritten.reach(state.item_count, True)
        if len(described):
            self._compare_content(state, described)
        moved = self._rewritten.rows[touched] | self._feedback_differs(state, touched)
        for key in touched[~moved & (self.slots[touched] >= 0)].tolist():
            self._drop(key)
        keys = touched[moved]
        for start in range(0, len(keys), _BATCH):
            features = ItemFeatures(self._snapshot.encoding, state, keys[start : start + _BATCH])
            self._solve(features)

    def _compare_content(self, state: State, keys: Indices) -> None:
        self._described.slots.rows[keys] = -1
        old = keys[keys < self._snapshot.encoding.item_count]
        prints = state.catalogue.fingerprints.rows[old]
        prints += edge_fingerprints(links_of(state, old, self._snapshot.encoding))
        self._rewritten.rows[old] = prints != self._snapshot.fingerprints.item_content[old]

    def _feedback_differs(self, state: State, keys: Indices) -> Mask:
        """From the cut's, for the trained items that had less than plenty."""
        user_counts, stored = (
            self._snapshot.encoding.user_counts,
            self._snapshot.fingerprints.item_feedback,
        )
        places = np.flatnonzero(user_counts[keys[keys < len(user_counts)]] < PLENTY)
        thin, differs = keys[places], np.zeros(len(keys), bool)
        rows, prints = (
            pairs(state.events_of_items(thin), state.strengths),
            np.zeros(len(thin), "u8"),
        )
        add_fingerprints(rows, thin.searchsorted(rows["item"]).astype(np.int32), prints)
        differs[places] = prints != stored[thin]
        return differs

    def _solve(self, features: ItemFeatures) -> None:
        keys, encoding = features.keys, self._snapshot.encoding
        rows = {name: solve(features) for name, solve in self._solvers.items()}
        if mix := self._snapshot.ranker.blend:
            lacking = self._rewritten.rows[keys] & (self._described.slots.rows[keys] < 0)
            if lacking.any():
                content = blend.content_rows(features, mix.offsets)
                described = blend.describe(content, keys, mix.postings, encoding.item_count)
                self._described.add(keys, described, lacking)
            published = np.array([item.published for item in features.items])
            rows["signals"] = blend.signals(
                features.pairs,
                features.owners,
                encoding.interest.of(features.pairs),
                rows["ranking"] @ mix.average_user,
                (keys >= encoding.item_count) | (published > mix.new_since),
                mix.clock,
            )
        new = keys[self.slots[keys] < 0]
        self.slots[new] = len(self.keys) + np.arange(len(new))
        self._keys.append(new)
        for name, table in self._solved.items():
            table.reach(len(self.keys), 0)
            table.rows[self.slots[keys]] = rows[name]

    def _drop(self, key: int) -> None:
        """Go back to the trained row; the last solved row takes the slot."""
        slots = self.slots
        slot = slots[key]
        slots[self.keys[-1]], slots[key] = slot, -1
        for table in (self._keys, *self._solved.values()):
            table.rows[slot] = table.rows[-1]
            table.rows = table.rows[:-1]


class _Descriptions:
    """Sparse rows that are only ever added to; the next snapshot starts them afresh."""

    def __init__(self) -> None:
        self.slots = GrowableArray(np.empty(0, np.int32))
        self.rows = CSRMatrix.ones([])
        self._parts = [GrowableArray(part) for part in self.rows]

    def copy(self) -> Self:
        twin = copy(self)
        twin.slots, twin._parts = self.slots.copy(), [GrowableArray(part) for part in self.rows]
        return twin

    def add(self, keys: Indices, rows: CSRMatrix, wanted: Mask) -> None:
        self.slots.rows[keys[wanted]] = self.rows.height // DESCRIBED + np.arange(wanted.sum())
        added = rows.take(np.flatnonzero(wanted.repeat(DESCRIBED)))
        ends, indices, values = self._parts
        ends.append(added.indptr[1:] + self.rows.indptr[-1])
        indices.append(added.indices)
        values.append(added.values)
        self.rows = CSRMatrix(*(part.rows for part in self._parts))
