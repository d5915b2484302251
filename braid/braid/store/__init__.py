"""The database: the only package that holds SQL."""

from braid.store.columns import EventColumns
from braid.store.deletions import Deletion
from braid.store.event_parts import WeightMode
from braid.store.feed import ActiveSnapshot, DatabaseStatus, RestoredError
from braid.store.jobs import Claim, Job
from braid.store.readback import Counts
from braid.store.snapshots import CorruptSnapshotError, SnapshotInfo
from braid.store.store import Committed, Store
from braid.store.transaction import Tally

__all__ = [
    "ActiveSnapshot",
    "Claim",
    "Committed",
    "CorruptSnapshotError",
    "Counts",
    "DatabaseStatus",
    "Deletion",
    "EventColumns",
    "Job",
    "RestoredError",
    "SnapshotInfo",
    "Store",
    "Tally",
    "WeightMode",
]
