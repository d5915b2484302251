"""The blend's inputs for one user, built alike for training it and for serving it."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Keys, Mask, Matrix, Vector
from braid.changes import UNDATED
from braid.feedback import Pairs
from braid.kernels.rerank import assemble
from braid.kernels.similarities import SUPPORT, compare, compare_each
from braid.scoring.live_items import LiveItems
from braid.snapshot.blend import SIGNALS, Blend

MOST_HISTORY = 300
_RECENT_EVENTS = 5  # recent interest halves with this many later events
_USUAL = [SIGNALS.index(name) for name in ("likers", "trend", "age")]


class History(NamedTuple):
    items: Keys
    weights: Matrix
    """Interest and recent interest, each of length 1."""
    context: Vector


class Blender:
    """It has scratch memory: one thread at a time."""

    def __init__(self, blend: Blend, items: LiveItems) -> None:
        self.blend, self._items = blend, items
        self._profile = np.zeros((blend.offsets[-1], 2), np.float32)
        self._support = np.zeros((SUPPORT, len(blend.signals), 2), np.float32)

    def history(self, rows: Pairs, interest: Vector) -> History:
        items, times, count = rows["item"].copy(), rows["time"], len(rows)
        if count > MOST_HISTORY:
            kept = np.sort(np.lexsort((np.abs(interest), times))[-MOST_HISTORY:])
            items, times, interest = items[kept], times[kept], interest[kept]
        weights = np.zeros((len(items), 2), np.float32)
        weights[:, 0] = interest
        last, absence = times.max(initial=UNDATED), 0.0
        if last != UNDATED:
            later = len(times) - np.sort(times).searchsorted(times, "right")
            weights[:, 1] = interest * np.exp2(-later / _RECENT_EVENTS) * (times != UNDATED)
            absence = np.log1p(max(self.blend.clock.present - last, 0) / self.blend.clock.period)
        weights /= np.sqrt(np.einsum("ij,ij->j", weights, weights)) + 1e-12
        usual = self._items.take("signals", items).sum(0)[_USUAL] / max(len(items), 1)
        return History(items, weights, np.array([np.log1p(count), *usual, absence], np.float32))

    def similarities(
        self, history: History, items: Keys, allowed: Mask | None = None, more: int = 0
    ) -> tuple[Keys, Array]:
        """`items`, and `more` allowed neighbours from each table; see `compare`."""
        return compare(
            self.blend.described,
            *self._items.described,
            self.blend.related,
            history.items,
            history.weights,
            items,
            np.empty(0, bool) if allowed is None else allowed,
            more,
            self._profile,
            self._support,
        )

    def each(self, history: History, items: Keys) -> Array:
        """Each history item's part of each similarity: (items, history, similarities)."""
        blend, scratch = self.blend, (self._profile, self._support)
        tables = (blend.described, *self._items.described, blend.related)
        return compare_each(*tables, history.items, items, *scratch)

    def inputs(self, user: Vector, history: History, items: Keys, similarities: Array) -> Matrix:
        tables = self._items.both("ranking"), self._items.both("signals")
        return assemble(user, items, self._items.slots, *tables, similarities, history.context)
