"""Saves each worker's counts of lists now and then, so that no list waits for the database."""

import asyncio
import logging
from time import monotonic

from braid.errors import UnavailableError
from braid.measurement.counting import ListCounter
from braid.store import Store, writes
from braid_service.following.follower import Follower

log = logging.getLogger(__name__)

_SAVE_SECONDS = 1.0
_CHECK_SECONDS = 0.05
_MAX_WAIT_SECONDS = 2.0  # A worker may be restarting, or the database busy.


class CountSaver:
    def __init__(self, store: Store, follower: Follower) -> None:
        self.counter = ListCounter()
        self._store = store
        self._follower = follower
        self._watermarks = follower.watermarks
        self._is_closing = False

    async def run(self) -> None:
        """Save once a second and whenever a worker asks, and a last time after `close`."""
        saved_at = monotonic()
        while not self._is_closing:
            await asyncio.sleep(_CHECK_SECONDS)
            now = monotonic()
            if now > saved_at + _SAVE_SECONDS or self._watermarks.counts_wanted() > saved_at:
                saved_at = now
                await self._save()
                self._watermarks.mark_counts_saved(saved_at)
        await self._save()

    def close(self) -> None:
        self._is_closing = True

    async def wait_for_all_workers(self) -> None:
        """Wait, though not for long, until all the lists that this server has served are saved."""
        start = monotonic()
        self._watermarks.mark_counts_wanted(start)
        while self._watermarks.counts_saved() < start and monotonic() < start + _MAX_WAIT_SECONDS:
            await asyncio.sleep(_CHECK_SECONDS / 5)

    async def _save(self) -> None:
        if self._follower.outage or not (counts := self.counter.take()):
            return
        try:
            await asyncio.to_thread(self._store.write, writes.AddCounts(counts))
        except UnavailableError:
            self.counter.put_back(counts)
        except Exception:  # Trying these counts again would fail again, and hold up later ones.
            log.exception("Could not save the counts of lists")
