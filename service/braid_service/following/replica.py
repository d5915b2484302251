"""Loads the active snapshots into a recommender, keeping the last good one where that fails."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Self

from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model.format import read
from braid.store import ActiveSnapshot, SnapshotInfo, Store, jobs
from braid_service.metrics import SNAPSHOT_FAILURES

log = logging.getLogger(__name__)

Active = Mapping[str, ActiveSnapshot]
_LONGEST_PAUSE = 60.0  # seconds between attempts: a full disk may get cleared


@dataclass(frozen=True)
class Replica:
    """A recommender, and which snapshots have been tried for it."""

    recommender: Recommender
    tried: Mapping[str, tuple[int, str]] = field(default_factory=dict)
    """The id and checksum for each model: ids repeat after a restore."""
    pause: float = 0.0
    """Seconds from the last attempt to the next; 0 if nothing failed."""
    loaded_at: float = 0.0

    @classmethod
    def of(cls, store: Store, default_model: str) -> Self:
        """Reads everything."""
        active = store.poll().active  # first, so that the records cover the snapshots' keys
        return cls(Recommender(State(store.changes()), default_model)).load(store, active)

    def copy(self) -> Self:
        return replace(self, recommender=self.recommender.copy())

    def has_tried(self, active: Active) -> bool:
        return self.tried == _identities(active)

    def wants_retry(self) -> bool:
        return 0 < self.pause < monotonic() - self.loaded_at

    def load(self, store: Store, active: Active) -> Self:
        """Slow, and changes the recommender: call it on a copy."""
        recommender, wanted, pause = self.recommender, _identities(active), 0.0
        for model in recommender.snapshots.keys() - active.keys():
            recommender.deactivate(model)
        for model, snapshot in active.items():
            serving = recommender.snapshots.get(model)
            if serving == snapshot.id and self.tried.get(model) == wanted[model]:
                continue
            if not _activate(store, recommender, snapshot):
                pause = min(2 * self.pause + 1, _LONGEST_PAUSE)
                if serving is None:
                    _fall_back(store, recommender, snapshot)
        recommender.warm()
        return replace(self, tried=wanted, pause=pause, loaded_at=monotonic())


def _identities(active: Active) -> dict[str, tuple[int, str]]:
    return {model: (snapshot.id, snapshot.checksum) for model, snapshot in active.items()}


def _fall_back(store: Store, recommender: Recommender, broken: ActiveSnapshot) -> None:
    rejected = {job.snapshot for job in store.jobs.recent(jobs.KEPT) if job.status == "failed"}
    for other in store.snapshots.all():
        earlier = other.model == broken.model and other.id < broken.id and other.id not in rejected
        if earlier and _activate(store, recommender, other):
            return


def _activate(
    store: Store, recommender: Recommender, snapshot: ActiveSnapshot | SnapshotInfo
) -> bool:
    try:
        recommender.activate(snapshot.model, snapshot.id, read(store.snapshots.download(snapshot)))
    except Exception as error:  # whatever is wrong with one snapshot, the others must serve
        SNAPSHOT_FAILURES.inc()
        log.error("Could not load snapshot %d of %s: %s", snapshot.id, snapshot.model, error)
        return False
    log.info("Loaded snapshot %d of %s", snapshot.id, snapshot.model)
    return True
