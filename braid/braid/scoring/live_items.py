"""The items whose inputs are no longer those of the snapshot's cut, solved afresh."""

from collections.abc import Callable
from copy import copy
from operator import ne
from typing import Self

import numpy as np

from braid.arrays import Keys, Mask, Matrix, Rows
from braid.feedback import pairs
from braid.kernels.blend import DESCRIBED
from braid.kernels.pairs import add_fingerprints
from braid.scoring.features import ItemFeatures, links_of
from braid.scoring.fold_in import Solver
from braid.scoring.growing import Growing
from braid.scoring.state import State
from braid.snapshot import blend
from braid.snapshot.encoding import content_fingerprints, edge_fingerprints
from braid.snapshot.head import Head
from braid.snapshot.model import Snapshot

PLENTY = 10
"""Events do not move an item that had this many users at the cut, until the next training."""
_BATCH = 128


def _solver(head: Head) -> Callable[[ItemFeatures], Matrix]:
    side = head.items
    informed = Solver(side, head.ordinal)
    apart = side.feedback_gram is not None or side.fade > 0
    blind = Solver(side, head.ordinal, feedback=False) if apart else None

    def solve(features: ItemFeatures) -> Matrix:
        arguments = features, features.keys, lambda rows: head.users.vectors.take(rows, axis=0)
        if blind is None:
            return informed.solve(*arguments)
        vectors, users = blind.solve(*arguments), features("interest").lengths
        if users.any():
            vectors += side.grown(users)[:, None] * (informed.solve(*arguments) - vectors)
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
        self._solved = {name: Growing(table[:0].copy()) for name, table in self._trained.items()}
        self._slots, self._keys = Growing(np.empty(0, np.int32)), Growing(np.empty(0, np.int32))
        self._described = _Descriptions()
        self.update(state, np.arange(state.item_count, dtype=np.int32))

    def copy(self) -> Self:
        twin = copy(self)
        twin._solved = {name: table.copy() for name, table in self._solved.items()}
        twin._slots, twin._keys = self._slots.copy(), self._keys.copy()
        twin._described = self._described.copy()
        return twin

    @property
    def keys(self) -> Keys:
        """Of the solved rows, in the order of `solved`."""
        return self._keys.rows

    @property
    def described(self) -> tuple[Rows, Keys]:
        """The blend's rows for items whose content changed, and each item's slot in them."""
        return self._described.rows, self._described.slots.rows

    def solved(self, table: str) -> Matrix:
        return self._solved[table].rows

    def take(self, table: str, items: Keys) -> Matrix:
        trained, solved = self._trained[table], self._solved[table].rows
        if not len(solved):
            return trained.take(items, axis=0)
        slots = self._slots.rows[items]
        if not len(trained):
            return solved[slots]
        rows, live = trained.take(items, axis=0, mode="clip"), slots >= 0
        rows[live] = solved[slots[live]]
        return rows

    def update(self, state: State, touched: Keys) -> None:
        self._slots.reach(state.item_count, -1)
        self._described.slots.reach(state.item_count, -1)
        prints = content_fingerprints([state.item(key) for key in touched.tolist()])
        prints += edge_fingerprints(links_of(state, touched, self._snapshot.encoding))
        rewritten, moved = self._changed(state, touched, prints)
        self._described.forget(touched[~rewritten])
        for key in touched[~moved & (self._slots.rows[touched] >= 0)].tolist():
            self._drop(key)
        for start in range(0, moved.sum(), _BATCH):
            batch = np.flatnonzero(moved)[start : start + _BATCH]
            features = ItemFeatures(self._snapshot.encoding, state, touched[batch])
            self._solve(features, rewritten[batch], prints[batch])

    def _changed(self, state: State, keys: Keys, prints: np.ndarray) -> tuple[Mask, Mask]:
        """Whose content differs from the cut's, and who is to be solved."""
        encoding, stored = self._snapshot.encoding, self._snapshot.fingerprints
        old = keys[keys < encoding.item_count]
        rewritten = np.ones(len(keys), bool)
        rewritten[: len(old)] = prints[: len(old)] != stored.item_content[old]
        thin = np.flatnonzero(encoding.clicks[old] < PLENTY)
        rows = pairs(state.events_of_items(old[thin]), state.strengths)
        feedback = np.zeros(len(thin), np.uint64)
        add_fingerprints(rows, old[thin].searchsorted(rows["item"]).astype(np.int32), feedback)
        moved = rewritten.copy()
        moved[thin] |= feedback != stored.item_feedback[old[thin]]
        return rewritten, moved

    def _solve(self, features: ItemFeatures, rewritten: Mask, prints: np.ndarray) -> None:
        keys, encoding = features.keys, self._snapshot.encoding
        rows = {name: solve(features) for name, solve in self._solvers.items()}
        if mix := self._snapshot.ranker.blend:
            content = blend.content_rows(features, mix.offsets)
            described = blend.describe(content, keys, mix.postings, encoding.item_count)
            self._described.remember(keys, described, rewritten, prints)
            interest = encoding.interest.of(features.pairs)
            rows["signals"] = blend.signals(
                features.pairs,
                features.owners,
                interest,
                rows["ranking"],
                described,
                mix.average_user,
                mix.clock,
            )
        new = keys[self._slots.rows[keys] < 0]
        self._slots.rows[new] = len(self.keys) + np.arange(len(new))
        self._keys.append(new)
        for name, table in self._solved.items():
            table.reach(len(self.keys), 0)
            table.rows[self._slots.rows[keys]] = rows[name]

    def _drop(self, key: int) -> None:
        """Go back to the trained row; the last solved row takes the slot."""
        slots = self._slots.rows
        slot = slots[key]
        slots[self.keys[-1]], slots[key] = slot, -1
        for table in (self._keys, *self._solved.values()):
            table.rows[slot] = table.rows[-1]
            table.rows = table.rows[:-1]


class _Descriptions:
    """Sparse rows that are only ever added to; the next snapshot starts them afresh."""

    def __init__(self) -> None:
        self.slots = Growing(np.empty(0, np.int32))
        self._prints: dict[int, int] = {}
        self.rows = Rows(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0, np.float32))
        self._parts = [Growing(part) for part in self.rows]

    def copy(self) -> Self:
        twin = copy(self)
        twin.slots, twin._prints = self.slots.copy(), self._prints.copy()
        twin._parts = [Growing(part) for part in self.rows]
        return twin

    def forget(self, keys: Keys) -> None:
        for key in keys[self.slots.rows[keys] >= 0].tolist():
            self.slots.rows[key] = -1
            del self._prints[key]

    def remember(self, keys: Keys, rows: Rows, wanted: Mask, prints: np.ndarray) -> None:
        known = map(self._prints.get, keys.tolist())
        new = np.flatnonzero(wanted & np.array(list(map(ne, known, prints.tolist()))))
        self._prints.update(zip(keys[new].tolist(), prints[new].tolist(), strict=True))
        self.slots.rows[keys[new]] = self.rows.height // DESCRIBED + np.arange(len(new))
        added = rows.take((new[:, None] * DESCRIBED + np.arange(DESCRIBED)).ravel())
        added = added._replace(indptr=added.indptr[1:] + self.rows.indptr[-1])
        for part, more in zip(self._parts, added, strict=True):
            part.append(more)
        self.rows = Rows(*(part.rows for part in self._parts))
