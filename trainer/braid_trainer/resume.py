"""When a training may reuse what the last one found, and when it searches afresh."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from braid.store import SnapshotInfo

_MOST_RUNS = 24
_MOST_CHANGE = 0.25


class Resume(NamedTuple):
    """Stored beside each snapshot."""

    events: int
    """How many there were at the last search."""
    runs: int = 0
    """Trainings since then."""
    memory: Mapping[str, Any] | None = None

    @classmethod
    def after(
        cls, active: SnapshotInfo | None, given: Mapping[str, Any], last_erasure: int, events: int
    ) -> "Resume":
        """Nothing that was learned before an erasure is kept."""
        if active and active.report["given"] == given and last_erasure <= active.change_number:
            last = cls(**active.resume)
            if last.runs < _MOST_RUNS and abs(events - last.events) <= _MOST_CHANGE * last.events:
                return last
        return cls(events)

    def next(self, memory: Mapping[str, Any]) -> "Resume":
        return Resume(self.events, self.runs + 1, dict(memory) or None)
