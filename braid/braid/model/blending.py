"""The blend's inputs for one user, built alike for training it and for serving it."""

from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.changes import UNDATED
from braid.feedback import Pairs
from braid.kernels.rerank import assemble
from braid.kernels.similarities import Tables, compare, compare_each
from braid.live.event_log import NO_INDICES
from braid.model.blend import SIGNALS, Blend
from braid.model.live_items import LiveItems

MOST_HISTORY = 300
_RECENT_EVENTS = 5  # recent interest halves with this many later events
_NONE_ALLOWED = np.empty(0, bool)
_USUAL = [SIGNALS.index(name) for name in ("likers", "trend", "age")]


class History(NamedTuple):
    items: Indices
    weights: Matrix
    """Interest and recent interest, each of length 1."""
    context: Vector


class Blender:
    """It has scratch memory: one thread at a time."""

    def __init__(self, blend: Blend, items: LiveItems) -> None:
        self.blend, self._items = blend, items
        self._scratch = np.zeros(blend.offsets[-1], "i4"), np.zeros(len(blend.signals), "i4")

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
        self,
        history: History,
        items: Indices,
        allowed: Mask = _NONE_ALLOWED,
        more: int = 0,
        favourites: Indices = NO_INDICES,
    ) -> tuple[Indices, Array]:
        """See `compare`."""
        shortlist = items, favourites, allowed, more
        return compare(self._tables(), history.items, history.weights, *shortlist, *self._scratch)

    def each(self, history: History, items: Indices) -> Array:
        """Each history item's part of each similarity: (items, history, similarities)."""
        return compare_each(self._tables(), history.items, items, *self._scratch)

    def inputs(self, user: Vector, history: History, items: Indices, similarities: Array) -> Matrix:
        tables = self._items.both("ranking"), self._items.both("signals")
        return assemble(user, items, self._items.slots, *tables, similarities, history.context)

    def _tables(self) -> Tables:
        return self.blend.described, *self._items.described, self.blend.related
