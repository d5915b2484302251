"""Loads the active snapshots into a recommender, keeping the last good one where that fails."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Self

from braid.changes import Changes
from braid.lists.recommender import Recommender
from braid.lists.warm_up import warm_up
from braid.live.state import State
from braid.model.format import read
from braid.store import ActiveSnapshot, DatabaseStatus, SnapshotInfo, Store
from braid_service.metrics import SNAPSHOT_FAILURES
from braid_service.protocol.turns import in_turns

log = logging.getLogger(__name__)

ActiveSnapshots = Mapping[str, ActiveSnapshot]
"""The active snapshot of each model, by the model's name."""

_CATCH_UP_ROUNDS = 3
_MAX_BACKOFF_SECONDS = 60.0  # a failed load is tried again, since a full disk may get cleared


@dataclass(frozen=True)
class Replica:
    """A worker's copy of the database: a recommender, and the snapshots that it tried to load."""

    recommender: Recommender
    settled: int
    """It has every large import that was accepted up to this change number, whole."""
    attempted: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    """The snapshot's id and checksum for each model. An id alone can repeat after a restore."""
    attempted_at: float = 0.0
    backoff: float = 0.0
    """The seconds from the last attempt to the next, or 0 if nothing failed."""
    failures: Mapping[int, str] = field(default_factory=dict)
    """Why each active snapshot that could not be loaded was not, by its id."""

    @classmethod
    def read(cls, store: Store, default_model: str) -> Self:
        """Read all records and the active snapshots from the database."""
        status = store.poll()  # first, so that the records cover the snapshots' keys
        recommender = Recommender(State(store.changes()), default_model)
        return cls(recommender, status.settled).load_snapshots(store, status.active)

    @property
    def number(self) -> int:
        """The change number that the recommender has reached."""
        return self.recommender.state.number

    async def copy(self) -> Self:
        """Return an independent replica. No change may be applied meanwhile."""
        return replace(self, recommender=await in_turns(self.recommender.copy_steps()))

    def has_attempted(self, active: ActiveSnapshots) -> bool:
        return self.attempted == _identities(active)

    def is_retry_due(self) -> bool:
        return self.backoff > 0 and monotonic() > self.attempted_at + self.backoff

    def lacks_import(self, status: DatabaseStatus) -> bool:
        return status.last_import > self.settled

    def needs_snapshots(self, status: DatabaseStatus) -> bool:
        return not self.has_attempted(status.active) or self.is_retry_due()

    def follow(
        self, store: Store, on_answer: Callable[[], object] = lambda: None
    ) -> tuple[DatabaseStatus, Changes | None]:
        """Return the database's status, and any changes since this replica's.

        A write can name an item that an import has created and this replica has yet to load.
        The changes then hold that item too.
        """
        status, changes = store.follow(self.number, on_answer)
        is_between_imports = status.settled == status.number and not self.lacks_import(status)
        if changes is None or is_between_imports:
            return status, changes

        known = self.recommender.state.catalogue.items
        named = {*changes.events["item"].tolist(), *changes.links[:, 1].tolist()}
        named.difference_update(item.key for item in changes.items)
        if lacking := [key for key in named if key >= len(known) or not known[key].id]:
            changes = replace(changes, items=sorted([*changes.items, *store.items(lacking)]))
        return status, changes

    def load(self, store: Store, status: DatabaseStatus) -> Self:
        """Return a replica that has the finished imports and the active snapshots.

        This is slow and changes the recommender, so call it on a copy.
        """
        loaded = self
        if self.lacks_import(status):
            changes, settled = store.changes_with_imports(self.number, self.settled)
            self.recommender.apply(changes)
            loaded = replace(self, settled=settled)
        if self.needs_snapshots(status):
            loaded = loaded.load_snapshots(store, status.active)

        # Catch up with the writes made meanwhile, so that none has to wait for that at the swap.
        for _ in range(_CATCH_UP_ROUNDS):
            if later_changes := loaded.follow(store)[1]:
                loaded.recommender.apply(later_changes)
        return loaded

    def load_snapshots(self, store: Store, active: ActiveSnapshots) -> Self:
        """Return a replica that answers from these snapshots, as far as they can be loaded."""
        recommender = self.recommender
        for model in recommender.snapshots.keys() - active.keys():
            recommender.deactivate(model)

        identities = _identities(active)
        failures = {}
        for model, snapshot in active.items():
            serving = recommender.snapshots.get(model)
            if serving == snapshot.id and self.attempted.get(model) == identities[model]:
                continue
            if failure := _try_to_load(store, recommender, snapshot):
                failures[snapshot.id] = failure
                if serving is None:
                    _load_earlier_snapshot(store, recommender, snapshot)

        warm_up(recommender)
        backoff = min(2 * self.backoff + 1, _MAX_BACKOFF_SECONDS) if failures else 0.0
        return replace(
            self, attempted=identities, attempted_at=monotonic(), backoff=backoff, failures=failures
        )


def _identities(active: ActiveSnapshots) -> dict[str, tuple[int, str]]:
    return {model: (snapshot.id, snapshot.checksum) for model, snapshot in active.items()}


def _load_earlier_snapshot(store: Store, recommender: Recommender, broken: ActiveSnapshot) -> None:
    """Load the latest usable snapshot from before one that cannot be loaded."""
    for snapshot in store.snapshots.all():
        is_earlier = snapshot.model == broken.model and snapshot.id < broken.id
        is_usable = is_earlier and not snapshot.rejected
        if is_usable and _try_to_load(store, recommender, snapshot) is None:
            return


def _try_to_load(
    store: Store, recommender: Recommender, snapshot: ActiveSnapshot | SnapshotInfo
) -> str | None:
    """Make the recommender answer from this snapshot. If that fails, return the reason."""
    try:
        path = store.snapshots.download(snapshot)
        recommender.activate(snapshot.model, snapshot.id, read(path))
    except Exception as error:  # whatever is wrong with one snapshot, the others must serve
        SNAPSHOT_FAILURES.inc()
        log.error("Could not load snapshot %d of %s: %s", snapshot.id, snapshot.model, error)
        return str(error) or type(error).__name__

    log.info("Loaded snapshot %d of %s", snapshot.id, snapshot.model)
    return None
