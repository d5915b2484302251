"""Purging the events that BRAID_KEEP_EVENTS does not keep, a little at a time."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Mapping

from braid.store import Store
from braid.times import SECOND

log = logging.getLogger(__name__)

_MAX_PAUSE_SECONDS = 3_600.0
_PURGES_PER_PERIOD = 10
_TURN_SECONDS = 0.1  # how long one turn goes on taking steps


class Upkeep:
    """Runs one purge after another. Between its turns, writers and training jobs have theirs."""

    def __init__(self, store: Store, periods: Mapping[str, int]) -> None:
        self._store = store
        self._periods = periods
        self._steps: Iterator[None] | None = None
        self._next_start = 0.0

    def take_turn(self) -> None:
        """Carry on with the current purge for a moment, or begin one if it is due."""
        started = time.monotonic()
        if not self._periods or started < self._next_start:
            return

        # A purge that fails, as in an outage, starts again at the next turn.
        steps = self._steps or self._purge()
        self._steps = None
        for _ in steps:
            if time.monotonic() > started + _TURN_SECONDS:
                self._steps = steps
                return

        shortest_period = min(self._periods.values()) / SECOND
        pause = min(shortest_period / _PURGES_PER_PERIOD, _MAX_PAUSE_SECONDS)
        self._next_start = time.monotonic() + pause

    def _purge(self) -> Iterator[None]:
        for name in self._periods.keys() - self._store.event_types().keys():
            log.error("BRAID_KEEP_EVENTS names the event type %r, which is not declared", name)

        totals: Counter[str] = Counter()
        for purged in self._store.purge(self._periods):
            totals.update(purged._asdict())
            yield
        if totals.total():
            log.info("purged %d old events and %d empty users", totals["events"], totals["users"])
