"""A snapshot that has been loaded and follows the live records.

Changed items are solved against the snapshot's users, and changed users against those items.
Nothing is solved from an earlier live solution, so no answer depends on the order of writes.
"""

import math
from copy import copy
from typing import Self

import numpy as np

from braid.arrays import Indices, Mask, Matrix, Vector, distinct, take_or_zero
from braid.changes import Events
from braid.live.state import State, Touched
from braid.live.trends import Trends
from braid.model.fold_in import Solver
from braid.model.live_items import LiveItems
from braid.model.sequence import SequenceModel
from braid.model.similarities import Similarities
from braid.model.snapshot import Reranking, Snapshot
from braid.model.temporal import Temporal
from braid.model.timeline import Successors, Timeline
from braid.model.user_state import UserCache, UserState

_MIN_LIVE_SHARE = 0.4
"""The items solved since training get at least so many candidates for each from the index."""
_MAX_EVENTS_TO_TRACE = 10_000
"""When the changed items have more events, it is cheaper to forget all users than to find them."""
_BIAS_WEIGHT = np.ones(1, np.float32)


class LoadedModel:
    """Gives the present vectors of users and items, and the scores of the factor models."""

    def __init__(
        self, snapshot: Snapshot, state: State, trends: Trends, snapshot_id: int = 0
    ) -> None:
        self.snapshot = snapshot
        self.snapshot_id = snapshot_id
        self._in_matrix = snapshot.in_matrix.tobytes()  # One byte is quicker to read from these.
        self._user_solvers = {
            name: Solver(head.users, head.ordinal) for name, head in snapshot.heads.items()
        }
        self._attach(state, trends, LiveItems(snapshot, state))

    def following(self, state: State, trends: Trends) -> Self:
        """Return an independent copy that follows a copy of this one's state."""
        twin = copy(self)
        twin._attach(state, trends, self.items.copy())
        return twin

    def _attach(self, state: State, trends: Trends, items: LiveItems) -> None:
        self.state = state
        self.trends = trends
        self.items = items
        self._users = UserCache()

        # Each of these is set only if the snapshot has it, and only then do features ask for it.
        if reranking := self.snapshot.reranking:
            self.reranking: Reranking = reranking
            self.similarities = Similarities(reranking, items.content)
            if temporal := reranking.temporal:
                self.temporal: Temporal = temporal
                self.successors = Successors(temporal)
                if temporal.sequence:
                    self.sequence: SequenceModel = temporal.sequence

    def update(self, touched: Touched) -> None:
        """Follow a change that has been applied to the state."""
        self._users.discard(touched.users.tolist())
        if not len(touched.items):
            return

        changed = self.items.update(self.state, touched.items, touched.edited)
        if self.snapshot.reranking:
            self.similarities.follow(self.items.content)

        # What is derived from a user's state rests on the rows of their items.
        if self.state.catalogue.event_counts.rows[changed].sum() > _MAX_EVENTS_TO_TRACE:
            self._users.clear()
        elif len(changed) and len(self._users):
            self._users.forget_derived(self.state.events_of_items(changed)["user"].tolist())

    def fold_in_retired(self, items: Indices) -> None:
        """Solve those of the items that training left out. Call it for any that a request names."""
        if self.snapshot.encoding.retired is None or not len(items):
            return

        lacking = items[self.items.lacks_rows(items)]
        if len(lacking):
            self.items.fold_in(self.state, distinct(lacking))
            if self.snapshot.reranking:
                self.similarities.follow(self.items.content)

    def user(self, key: int | None) -> UserState:
        """Return the state of a stored user, or of a visitor without events if `key` is None."""
        user = self._users.get(key)
        if user is None:
            user = self.user_with(key, self.state.events_of_user(key))
            self._users.put(key, user)
        return user

    def user_with(self, key: int | None, events: Events, is_active: bool = False) -> UserState:
        """Return the state that a user would have with these events in place of the stored ones."""
        self.fold_in_retired(events["item"])
        return UserState(self.snapshot, self.state, key, events, is_active)

    def timeline(self, user: UserState) -> Timeline:
        """Return the user's positive events in the order of time."""
        return user.derived(LoadedModel._timeline, self)

    def moment(self, user: UserState) -> int:
        """Return the time of the user's request, by the data's own clock."""
        return user.last_time if user.is_active else max(self.trends.present, user.last_time)

    def user_vector(self, user: UserState) -> Vector:
        """Return the user's vector in the main head."""
        return user.derived(LoadedModel._main_vector, self)

    def item_vectors(self, items: Indices) -> Matrix:
        """Return the items' vectors in the main head."""
        return self.items.tables[self.snapshot.main_head_name].take(items)

    def item_directions(self, items: Indices) -> Matrix:
        """Return the items' vectors at length 1, less the direction that all items share."""
        vectors = self.item_vectors(items)
        common = self.snapshot.common_direction
        vectors -= np.vecdot(vectors, common)[:, None] * common
        vectors /= np.sqrt(np.vecdot(vectors, vectors))[:, None] + np.float32(1e-12)
        return vectors

    def is_in_matrix(self, item: int) -> bool:
        """Return whether the model was trained on feedback for an item."""
        return item < len(self._in_matrix) and self._in_matrix[item] != 0

    def trained_user_counts(self, items: Indices) -> Indices:
        """Return how many users each item had in training."""
        return take_or_zero(self.snapshot.encoding.user_counts, items)

    def nearest(self, query: Vector, eligible: Mask, count: int, is_rough: bool = False) -> Indices:
        """Return eligible items whose vectors have about the highest products with `query`.

        There are up to `count` from the index, and some more of the items solved since training.
        """
        index = self.snapshot.index
        indexed_query = query[: self.snapshot.main_head.indexed_factors]
        if not len(self.items.keys):
            return index.top(indexed_query, eligible, count, is_rough=is_rough)

        head = self.snapshot.main_head_name
        slots = self.items.tables[head].slots
        from_index = index.top(indexed_query, eligible, count, slots, is_rough)
        new_share = 1 - index.height / len(eligible)
        live_share = min(_MIN_LIVE_SHARE + new_share, 1)
        live_count = max(math.ceil(count * live_share), count - len(from_index))
        live = self.items.indexes[head].top(self.items.keys, indexed_query, eligible, live_count)
        return np.concatenate([live, from_index])

    def most_likely_next(self, query: Vector, eligible: Mask, count: int) -> Indices:
        """Return eligible items that have about the highest logits in the sequence model."""
        index = self.temporal.sequence_index
        assert index
        found = index.top(np.concatenate([query, _BIAS_WEIGHT]), eligible, count, is_rough=True)
        if len(eligible) == index.height:
            return found

        is_new = eligible.copy()
        is_new[: index.height] = False
        new_items = self.items.indexes["sequence"].top(self.items.keys, query, is_new, count // 4)
        return np.concatenate([found, new_items])

    def factor_scores(self, user: UserState, items: Indices) -> Vector:
        """Return the products of the user's and the items' vectors in the main head."""
        scores: Vector = np.vecdot(self.item_vectors(items), self.user_vector(user))
        return scores

    def ratings(self, user: UserState, items: Indices) -> Vector | None:
        """Return the user's expected ratings, or None if the model does not predict any."""
        head = self.snapshot.rating
        scale = self.snapshot.encoding.scale
        if head is None or scale is None:
            return None

        user_vector = user.derived(LoadedModel._rating_vector, self)
        ratings: Vector = np.vecdot(self.items.tables["rating"].take(items), user_vector)
        if head.ordinal:
            variances = head.items.score_variance(self.trained_user_counts(items))
            variances += head.users.score_variance(len(user.pairs))
            ratings = head.ordinal.expected(ratings, variances.astype(np.float32))
        return ratings.clip(scale.low, scale.high)

    def _timeline(self, user: UserState) -> Timeline:
        return Timeline.of(user.events, self.state.strengths, user.liked)

    def _main_vector(self, user: UserState) -> Vector:
        return self._vector(user, self.snapshot.main_head_name)

    def _rating_vector(self, user: UserState) -> Vector:
        return self._vector(user, "rating")

    def _vector(self, user: UserState, head: str) -> Vector:
        if user.is_as_trained:
            vector: Vector = self.snapshot.heads[head].users.vectors[user.row]
        else:
            item_vectors = self.items.tables[head].take
            vector = self._user_solvers[head].solve(user.batch, user.batch.rows, item_vectors)[0]
        return vector
