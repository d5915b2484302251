"""Scores and ratings from one snapshot and the present records, by key.

Changed items are solved against the snapshot's users, and changed users against those items, never
from an earlier live solution. So no answer depends on the order of writes or requests.
"""

from copy import copy
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.changes import Events
from braid.feedback import pairs
from braid.kernels.pairs import add_fingerprints
from braid.live.event_log import NO_INDICES
from braid.live.state import State, Touched
from braid.model.blending import Blender, History
from braid.model.encoding import edge_fingerprints
from braid.model.features import MOST_PAIRS, UserFeatures, latest
from braid.model.fold_in import Solver
from braid.model.live_items import LiveItems
from braid.model.snapshot import Snapshot

_SHORTLIST = 30  # from the factors, beyond the length asked for
_NEIGHBOURS = 9  # from each of the blend's tables, and from its favourites
_ITEMS_PER_BREADTH, _MOST_BREADTH = 50_000, 7


@dataclass(slots=True)
class Taste:
    """What is known of one user. Each part is worked out when it is first needed."""

    features: UserFeatures
    trained: bool
    """Their inputs are those of the cut."""
    known: bool
    vectors: dict[str, Vector] = field(default_factory=dict)
    history: History | None = None


def best(items: Indices, scores: Vector, n: int) -> tuple[Indices, Vector]:
    """The `n` highest, in order; the lower key wins a tie."""
    if len(items) > 8 * n + 400:
        kept = scores >= np.partition(scores, -n)[-n]
        items, scores = items[kept], scores[kept]
    order = np.lexsort((items, -scores))[:n]
    return items[order], scores[order]


def _or_zero(values: Array, items: Indices) -> Array:
    """For items that came after the snapshot too."""
    found: Array = values.take(items, mode="clip") * (items < len(values))
    return found


class Scorer:
    def __init__(self, snapshot: Snapshot, state: State) -> None:
        self.snapshot, self.state = snapshot, state
        self.table = "ranking" if snapshot.ranking else "rating"
        self._scanned = snapshot.ranker.scanned
        self.solvers = {name: Solver(h.users, h.ordinal) for name, h in snapshot.heads.items()}
        self._bind(LiveItems(snapshot, state))

    def rebind(self, state: State) -> Self:
        """An independent scorer on a copy of this one's state."""
        twin = copy(self)
        twin.state = state
        twin._bind(self.items.copy())
        return twin

    def _bind(self, items: LiveItems) -> None:
        blend = self.snapshot.ranker.blend
        self.items, self.blender = items, Blender(blend, items) if blend else None

    def update(self, touched: Touched) -> None:
        if len(touched.items):
            self.items.update(self.state, touched.items, touched.described)

    def taste(self, user: int | None, events: Events) -> Taste:
        encoding, rows = self.snapshot.encoding, pairs(events, self.state.strengths)
        row, trusted = -1, NO_INDICES
        if user is not None:
            row = encoding.user_row(user)
            if len(trusted := self.state.trusts(user)):
                trusted = encoding.user_rows(trusted[trusted != user])
                trusted = trusted[trusted >= 0]
        features = UserFeatures(encoding, row, latest(rows, MOST_PAIRS), trusted)
        trained = False
        if row >= 0:
            found = edge_fingerprints(features("trust")) if len(trusted) else np.zeros(1, np.uint64)
            add_fingerprints(rows, np.zeros(len(rows), np.int32), found)
            trained = bool(found[0] == self.snapshot.fingerprints.users[row])
        return Taste(features, trained, known=len(rows) + len(trusted) > 0)

    def user_vector(self, taste: Taste, head: str) -> Vector:
        if head not in taste.vectors:
            row = taste.features.row
            if taste.trained:
                taste.vectors[head] = self.snapshot.heads[head].users.vectors[row]
            else:
                arguments = np.array([row], np.int32), lambda keys: self.items.take(head, keys)
                taste.vectors[head] = self.solvers[head].solve(taste.features, *arguments)[0]
        return taste.vectors[head]

    def history(self, taste: Taste) -> History:
        assert self.blender
        if taste.history is None:
            rows = taste.features.pairs
            taste.history = self.blender.history(rows, self.snapshot.encoding.interest.of(rows))
        return taste.history

    def vectors(self, items: Indices) -> Matrix:
        return self.items.take(self.table, items)

    def in_matrix(self, items: Indices) -> Mask:
        return _or_zero(self.snapshot.in_matrix, items)

    def users_at_cut(self, items: Indices) -> Indices:
        return _or_zero(self.snapshot.encoding.user_counts, items)

    def nearest(self, query: Vector, allowed: Mask, count: int) -> Indices:
        """Allowed items with about the highest products."""
        index, live, leading = self.snapshot.index, self.items.keys, query[: self._scanned]
        if not len(live):
            return index.top(leading, allowed, count)
        open_ = allowed[live]
        scores = (self.items.both(self.table)[1] @ query)[open_]
        allowed[live] = False
        found = [best(live[open_], scores, count)[0], index.top(leading, allowed, count)]
        allowed[live] = open_
        return np.concatenate(found)

    def shortlist(
        self, taste: Taste, allowed: Mask, n: int, also: Indices = NO_INDICES
    ) -> tuple[Indices, Matrix]:
        """The candidates for a list of `n`, and the blend's inputs for them."""
        blender = self.blender
        assert blender
        user, history = self.user_vector(taste, self.table), self.history(taste)
        # The more items there are, the more of them come close to the best.
        breadth = min(max(len(allowed) // _ITEMS_PER_BREADTH, 1), _MOST_BREADTH)
        items = self.nearest(user, allowed, n + breadth * _SHORTLIST)
        if len(also):
            items = np.union1d(items, also[allowed[also]])
        more, favourites = int(breadth**1.5) * _NEIGHBOURS + n // 3, blender.blend.favourites
        items, similarities = blender.similarities(history, items, allowed, more, favourites)
        return items, blender.inputs(user, history, items, similarities)

    def inputs(self, taste: Taste, items: Indices) -> Matrix:
        assert self.blender
        user, history = self.user_vector(taste, self.table), self.history(taste)
        return self.blender.inputs(user, history, *self.blender.similarities(history, items))

    def top(self, taste: Taste, allowed: Mask, n: int) -> tuple[Indices, Vector]:
        """The best allowed items, in order, and their scores. Writes to `allowed`."""
        if self.blender:
            items, inputs = self.shortlist(taste, allowed, n)
            return best(items, self.blender.blend.weights.score(inputs), n)
        items = self.nearest(self.user_vector(taste, self.table), allowed, n + _SHORTLIST + n // 4)
        return best(items, self.scores(taste, items), n)

    def scores(self, taste: Taste, items: Indices) -> Vector:
        if self.blender:
            return self.blender.blend.weights.score(self.inputs(taste, items))
        return self._products(taste, items, self.table)

    def ratings(self, taste: Taste, items: Indices) -> Vector | None:
        head, scale = self.snapshot.rating, self.snapshot.encoding.scale
        if head is None or scale is None:
            return None
        ratings = self._products(taste, items, "rating")
        if head.ordinal:
            variances = head.items.score_variance(self.users_at_cut(items))
            variances += head.users.score_variance(len(taste.features.pairs))
            ratings = head.ordinal.expected(ratings, variances.astype(np.float32))
        return np.minimum(np.maximum(ratings, scale.low), scale.high)

    def _products(self, taste: Taste, items: Indices, head: str) -> Vector:
        products: Vector = np.vecdot(self.items.take(head, items), self.user_vector(taste, head))
        return products
