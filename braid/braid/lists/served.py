"""One model's active snapshot, and the tastes of the users who asked lately."""

from typing import NamedTuple

from braid.arrays import Indices, Vector
from braid.changes import Events
from braid.lists import history
from braid.live.state import State, Touched
from braid.model.scorer import Scorer, Taste

_CACHED_EVENTS = 1_000_000
_TASTE_AS_EVENTS = 100  # about the memory that a taste takes beside its events


class Viewer(NamedTuple):
    events: Events
    taste: Taste
    seen: Indices


class Served:
    def __init__(self, snapshot_id: int, scorer: Scorer, state: State) -> None:
        self.snapshot_id = snapshot_id
        self.scorer = scorer
        self._state = state
        self._viewers: dict[int | None, Viewer] = {}
        self._cached_events = 0

    def rebind(self, state: State) -> "Served":
        """An independent copy that follows a copy of the state."""
        return Served(self.snapshot_id, self.scorer.rebind(state), state)

    def update(self, touched: Touched) -> None:
        self.scorer.update(touched)
        # A taste rests on its user's items too, and so on other users' events.
        if len(touched.users) or len(touched.items):
            self._forget()

    def viewer(self, user: int | None) -> Viewer:
        """All unknown users are None, so that asking about them grows nothing."""
        if (viewer := self._viewers.get(user)) is None:
            if self._cached_events > _CACHED_EVENTS:
                self._forget()
            events = history.events(self._state, user)
            seen = history.seen(self._state, events)["item"].copy()
            viewer = self._viewers[user] = Viewer(events, self.scorer.taste(user, events), seen)
            self._cached_events += len(events) + _TASTE_AS_EVENTS
        return viewer

    def estimates(self, user: int | None, items: Indices) -> tuple[Vector, Vector | None]:
        taste = self.viewer(user).taste
        return self.scorer.scores(taste, items), self.scorer.ratings(taste, items)

    def _forget(self) -> None:
        self._viewers.clear()
        self._cached_events = 0
