"""What a model knows of one user, and the cache that keeps it between their requests."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from braid.arrays import NO_INDICES, CSRMatrix, Indices
from braid.changes import Events
from braid.feedback import Pairs, pairs
from braid.kernels.pairs import add_fingerprints, time_range
from braid.live.state import State
from braid.model.live_items import MAX_FOLD_IN_PAIRS
from braid.model.snapshot import Snapshot
from braid.model.sources.registry import USER_SOURCES
from braid.model.sources.source import UserBatch

Value = TypeVar("Value")
Owner = TypeVar("Owner")

_MAX_CACHED_EVENTS = 1_000_000
_OVERHEAD_IN_EVENTS = 100  # A user's state takes about the memory of so many more events.
_NO_TRUST = CSRMatrix.ones([NO_INDICES])


class UserState:
    """One user's events, and whatever has been derived from them so far."""

    def __init__(
        self, snapshot: Snapshot, state: State, key: int | None, events: Events, is_active: bool
    ) -> None:
        """`key` is None for an anonymous visitor. `events` need not be the stored ones."""
        self.events = events
        self.is_active = is_active
        """Whether the request brought events, and so is made at the time of the latest one."""
        self.row = -1 if key is None else snapshot.encoding.user_row(key)
        """Their row in the snapshot, or -1 if training did not see them."""

        all_pairs = pairs(events, state.strengths)
        self.pairs = _latest(all_pairs, MAX_FOLD_IN_PAIRS)
        self.batch = UserBatch(
            USER_SOURCES,
            snapshot.encoding,
            np.array([self.row], np.int32),
            self.pairs,
            np.array([0, len(self.pairs)]),
            _trust(snapshot, state, key),
            [state.attributes_of(key)],
        )

        interest = self.batch("interest")
        self.liked = interest.indices[interest.values > 0]
        """The items in which they have shown interest, sorted."""
        self.first_time, self.last_time = time_range(self.pairs)
        self.is_known = len(self.liked) > 0 or len(self.batch.trust.indices) > 0
        """Whether anything is known of what they want. A dislike alone does not tell."""
        self.is_as_trained = False
        """Whether their inputs are still those of training, so that they keep their vectors."""
        if self.row >= 0:
            fingerprint = self.batch.fingerprints()
            add_fingerprints(all_pairs, np.zeros(len(all_pairs), np.int32), fingerprint)
            self.is_as_trained = bool(fingerprint[0] == snapshot.fingerprints.users[self.row])

        self._derived: dict[Callable[..., Any], Any] = {}

    def derived(self, compute: Callable[[Owner, "UserState"], Value], model: Owner) -> Value:
        """Return `compute(model, self)`, which is worked out only the first time."""
        if compute not in self._derived:
            self._derived[compute] = compute(model, self)
        value: Value = self._derived[compute]
        return value

    def forget_derived(self) -> None:
        self._derived = {}


def _latest(all_pairs: Pairs, count: int) -> Pairs:
    """Return the `count` latest pairs, still sorted by item."""
    if len(all_pairs) <= count:
        return all_pairs
    latest = all_pairs["time"].argsort(kind="stable")[-count:]
    return all_pairs[np.sort(latest)]


def _trust(snapshot: Snapshot, state: State, key: int | None) -> CSRMatrix:
    """Return one row, with the snapshot rows of the other users whom this one trusts."""
    trusted: Indices = NO_INDICES if key is None else state.trusts(key)
    if not len(trusted):
        return _NO_TRUST
    rows = snapshot.encoding.user_rows(trusted[trusted != key])
    return CSRMatrix.ones([rows[rows >= 0]])


class UserCache:
    """The states of the users who asked lately, up to a bound on memory."""

    def __init__(self) -> None:
        self._users: dict[int | None, UserState] = {}
        self._size = 0

    def __len__(self) -> int:
        return len(self._users)

    def get(self, key: int | None) -> UserState | None:
        return self._users.get(key)

    def put(self, key: int | None, user: UserState) -> None:
        if self._size > _MAX_CACHED_EVENTS:
            self.clear()
        self._users[key] = user
        self._size += len(user.events) + _OVERHEAD_IN_EVENTS

    def discard(self, keys: Iterable[int]) -> None:
        for key in keys:
            if user := self._users.pop(key, None):
                self._size -= len(user.events) + _OVERHEAD_IN_EVENTS

    def forget_derived(self, keys: Iterable[int]) -> None:
        """Keep these users' states, but none of what has been derived from them."""
        for key in keys:
            if user := self._users.get(key):
                user.forget_derived()

    def clear(self) -> None:
        self._users.clear()
        self._size = 0
