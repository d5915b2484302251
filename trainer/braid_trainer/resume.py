"""Decides when a training may reuse the last one's settings, and when it searches afresh."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from braid.store import SnapshotInfo

_MAX_RUNS_PER_SEARCH = 24
_MAX_CHANGE_IN_EVENTS = 0.25


class Resume(NamedTuple):
    """What is stored beside a snapshot for the next training."""

    events: int
    """The number of events at the last search for settings."""
    runs: int = 0
    """The number of trainings since then, counting the one that searched."""
    memory: Mapping[str, Any] | None = None
    """The model's `Fitted.memory`."""
    is_poor: bool = False
    """Whether the model was clearly worse than a baseline when it was last measured."""

    @classmethod
    def after(
        cls, active: SnapshotInfo | None, given: Mapping[str, Any], event_count: int
    ) -> "Resume":
        """Return what the active snapshot left, or an empty one if it is time to search again."""
        if not active or active.report["given"] != given:
            return cls(event_count)

        last = cls(**active.resume)
        has_changed_much = abs(event_count - last.events) > _MAX_CHANGE_IN_EVENTS * last.events
        has_become_poor = last.is_poor and last.runs > 1
        if has_changed_much or has_become_poor or last.runs >= _MAX_RUNS_PER_SEARCH:
            return cls(event_count)
        return last

    def next(self, memory: Mapping[str, Any], is_poor: bool) -> "Resume":
        """Return what this training leaves for the next."""
        return Resume(self.events, self.runs + 1, dict(memory) or None, is_poor)
