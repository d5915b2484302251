"""Follows the database, so that every read is answered from memory.

The recommender that answers is read and changed on the event loop only. Slow work (a snapshot, a
bulk import, a restored database) is done on a copy in a thread, and the copy then takes its place.
Meanwhile the old one goes on following writes, so that none waits for a snapshot or an import.
All times here are readings of `time.monotonic`.
"""

import asyncio
import gc
import logging
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from braid.changes import Changes
from braid.errors import UnavailableError
from braid.lists.placements import Placements
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.store import DatabaseStatus, RestoredError, Store
from braid_service.following.replica import ActiveSnapshots, Replica
from braid_service.following.watermarks import Watermarks

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_POLL_TIMEOUT_SECONDS = 3.0  # after this long without an answer, the database counts as down
_SNAPSHOT_TIMEOUT_SECONDS = 60.0
_RECENT_SECONDS = 1.0
# Each changed record may need an item's vector solved again, so more would block the event loop.
_MIN_BULK_RECORDS = 128


class Follower:
    def __init__(self, store: Store, default_model: str, watermarks: Watermarks) -> None:
        self._store = store
        self._default_model = default_model
        self.watermarks = watermarks

        self._replica: Replica | None = None
        self._next_replica: asyncio.Task[Replica] | None = None  # while it is being loaded
        self._synced_at = 0.0  # all that was in the database at this time is in memory
        self._last_read_at = 0.0

        self._poll_thread = ThreadPoolExecutor(1)  # in a shared pool, queueing would time it out
        self._changing = asyncio.Lock()  # no change is applied while a request makes a copy
        self._sync_requested = asyncio.Event()
        self._sync_ended = asyncio.Event()

        self.active: ActiveSnapshots = {}
        """The snapshots that were active at the last poll."""
        self.placements = Placements(b"", {})
        """As fresh as the recommender that `current` has just returned."""
        self.outage: str | None = None
        """Why the database cannot be followed, or None while it can."""

    def load(self) -> None:
        """Read all records and the active snapshots. This blocks, so `run` calls it in a thread."""
        replica = Replica.read(self._store, self._default_model)
        self.placements = self._store.placements()
        if self._replica is None:
            # A collection would walk all these objects, pausing requests and copying the pages
            # that forked workers share.
            gc.freeze()
        self._replica = replica

    @property
    def loaded(self) -> bool:
        return self._replica is not None

    @property
    def load_failures(self) -> Mapping[int, str]:
        """Why each active snapshot that could not be loaded was not, by its id."""
        return self._replica.failures if self._replica else {}

    async def current(self) -> Recommender:
        """Return a recommender that reflects every write that this server has acknowledged."""
        if self._replica is None:
            raise UnavailableError("the service is still loading its data")

        self._last_read_at = monotonic()
        last_written = self.watermarks.last_written()
        if last_written > self._synced_at:
            await self._wait_for_sync(last_written)
        return self._replica.recommender

    async def copy(self) -> Recommender:
        """Return a copy of the `current` recommender, which the caller may change."""
        await self.current()
        async with self._changing:
            assert self._replica
            return (await self._replica.copy()).recommender

    def require_database(self) -> None:
        """Raise UnavailableError during an outage, so that a request need not wait to fail."""
        if self.outage:
            raise UnavailableError(self.outage)

    async def announce_write(self) -> None:
        """Make later reads reflect a write. Call this between its commit and its acknowledgement.

        The writer waits for memory to catch up, so that readers need not. In a stream of writes
        that nobody is reading, nobody waits, and catching up is done in larger, cheaper steps.
        """
        now = monotonic()
        recently = now - _RECENT_SECONDS
        is_being_read = self._last_read_at >= recently
        is_in_stream = self.watermarks.last_written() > recently
        if is_being_read or not is_in_stream:
            await self._wait_for_sync(now)
        self.watermarks.mark_written(now)

    async def wait_for_snapshots(self) -> None:
        """Wait until every worker answers from the snapshots that are active now."""
        start = monotonic()
        await self._wait_for_sync(start)
        while self.watermarks.snapshots_loaded() < start and not self.outage:
            if monotonic() > start + _SNAPSHOT_TIMEOUT_SECONDS:
                raise UnavailableError("the active snapshot is still loading")
            await asyncio.sleep(_POLL_SECONDS / 5)

    async def run(self) -> None:
        """Keep memory in step with the database until this task is cancelled."""
        while True:
            self._sync_requested.clear()
            start = monotonic()
            try:
                await self._sync(start)
            except Exception as error:  # reads go on from what is in memory
                self._record_outage(error)
            else:
                self._record_sync(start)

            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._sync_requested.wait()

    async def _wait_for_sync(self, time: float) -> None:
        """Wait until memory holds all that was in the database at `time`, or until an outage."""
        while self._synced_at < time and not self.outage:
            self._sync_requested.set()
            await self._sync_ended.wait()

    async def _sync(self, start: float) -> None:
        if self._replica is None:
            await asyncio.to_thread(self.load)
            return

        try:
            status, changes = await self._poll(self._replica)
            if status.last_placement_change > self.placements.number:
                self.placements = await asyncio.to_thread(self._store.placements, self.placements)
            if next_replica := self._take_next_replica():
                _, changes = await self._poll(next_replica)
            async with self._changing:
                self._replica = await _apply(changes, next_replica or self._replica)
        except RestoredError:
            log.warning("The database was restored or replaced; loading it afresh")
            self._next_replica = None
            await asyncio.to_thread(self.load)
            return

        self.active = status.active
        lacks_import = self._replica.lacks_import(status)
        if not lacks_import:
            self._replica = replace(self._replica, settled=status.settled)
            if self._replica.has_attempted(status.active):
                self.watermarks.mark_snapshots_loaded(start)
        if lacks_import or self._replica.needs_snapshots(status):
            await self._start_loading(self._replica, status)

    async def _poll(self, replica: Replica) -> tuple[DatabaseStatus, Changes | None]:
        """Return the database's status and any changes. A slow status is an outage meanwhile."""
        answered = threading.Event()

        def check_answered() -> None:
            if not answered.is_set():
                self._record_outage(UnavailableError("the database does not answer"))

        loop = asyncio.get_running_loop()
        timeout = loop.call_later(_POLL_TIMEOUT_SECONDS, check_answered)
        try:
            return await loop.run_in_executor(
                self._poll_thread, replica.follow, self._store, answered.set
            )
        finally:
            timeout.cancel()

    async def _start_loading(self, replica: Replica, status: DatabaseStatus) -> None:
        if self._next_replica is None:
            twin = await replica.copy()
            loading = asyncio.to_thread(twin.load, self._store, status)
            self._next_replica = asyncio.create_task(loading)
            self._next_replica.add_done_callback(lambda _: self._sync_requested.set())

    def _take_next_replica(self) -> Replica | None:
        """Return the replica that was being loaded, if it has finished."""
        loading = self._next_replica
        if loading is None or not loading.done():
            return None
        self._next_replica = None
        return loading.result()

    def _record_sync(self, start: float) -> None:
        if self.outage:
            log.info("The database is back")
        self.outage = None
        self._synced_at = start
        self._wake_waiters()

    def _record_outage(self, error: Exception) -> None:
        is_expected = isinstance(error, UnavailableError)
        if not self.outage:
            log.error("Cannot follow the database: %s", error, exc_info=not is_expected)
        self.outage = str(error) if is_expected else "the service cannot follow the database"
        self._wake_waiters()

    def _wake_waiters(self) -> None:
        self._sync_ended.set()
        self._sync_ended.clear()


async def _apply(changes: Changes | None, replica: Replica) -> Replica:
    """Apply changes and return the replica, which is a copy if they were many."""
    if changes is None:
        return replica

    if _is_bulk(changes, replica.recommender.state):
        replica = await replica.copy()
        await asyncio.to_thread(replica.recommender.apply, changes)
    else:
        replica.recommender.apply(changes)
    return replica


def _is_bulk(changes: Changes, state: State) -> bool:
    """Return whether applying these changes would take too long for the event loop."""
    records = (changes.events, changes.items, changes.links, changes.trust, changes.reloaded)
    record_count = sum(map(len, records))
    return record_count >= _MIN_BULK_RECORDS or changes.event_types != state.event_types
