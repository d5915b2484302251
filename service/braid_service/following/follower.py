"""Follows the database, so that every read is answered from memory.

The recommender that answers is read and changed on the event loop only. Slow work (a snapshot, a
bulk import, a restored database) is done on another one in a thread, which then takes its place.
"""

import asyncio
import gc
import logging
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic

from braid.changes import Changes
from braid.errors import UnavailableError
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.store import DatabaseStatus, RestoredError, Store
from braid_service.following.replica import Active, Replica
from braid_service.following.watermarks import Watermarks

log = logging.getLogger(__name__)

_POLL_EVERY = 0.1  # seconds
_SILENCE = 3.0  # seconds without an answer to a poll, after which the database counts as away
_LONGEST_SETTLING = 60.0  # seconds
_LATELY = 1.0  # seconds
_BULK = 128  # records; each may have an item solved afresh, so more would hold up the loop


class Follower:
    def __init__(self, store: Store, default_model: str, watermarks: Watermarks) -> None:
        self._store = store
        self._default_model = default_model
        self._watermarks = watermarks
        self._replica: Replica | None = None
        self._successor: asyncio.Task[Replica] | None = None
        self._followed = 0.0  # all that was in the database at this moment is in memory
        self._last_read = 0.0
        self._poller = ThreadPoolExecutor(1)  # its own, or a queue could pass for silence
        self._hurry = asyncio.Event()
        self._progress = asyncio.Event()
        self.active: Active = {}
        """The snapshots that the database last named."""
        self.trouble: str | None = None
        """Why the database cannot be followed, if so."""

    def load(self) -> None:
        """Read everything. Blocks; `run` does it in a thread unless it has been done."""
        replica = Replica.of(self._store, self._default_model)
        if self._replica is None:
            # A collection would walk all these objects, pausing requests and copying the pages
            # that forked workers share.
            gc.freeze()
        self._replica = replica

    @property
    def loaded(self) -> bool:
        return self._replica is not None

    async def current(self) -> Recommender:
        """A recommender that reflects every write that this server has acknowledged."""
        if self._replica is None:
            raise UnavailableError("the service is still loading its data")
        self._last_read = monotonic()
        if (written := self._watermarks.last_written()) > self._followed:
            await self._reach(written)
        return self._replica.recommender

    def require_database(self) -> None:
        if self.trouble:
            raise UnavailableError(self.trouble)

    async def announce_write(self) -> None:
        """Call between a commit and its acknowledgement.

        The writer waits for memory to catch up, so that readers need not. In a stream of writes
        that nobody is reading, nobody waits, and catching up is done in larger, cheaper steps.
        """
        moment = monotonic()
        if not self._last_read < moment - _LATELY < self._watermarks.last_written():
            await self._reach(moment)
        self._watermarks.wrote(moment)

    async def settle(self) -> None:
        """Wait until every worker answers from the snapshots that are active now."""
        moment = monotonic()
        await self._reach(moment)
        while self._watermarks.all_settled() < moment and not self.trouble:
            if monotonic() > moment + _LONGEST_SETTLING:
                raise UnavailableError("the active snapshot is still loading")
            await asyncio.sleep(_POLL_EVERY / 5)

    async def run(self) -> None:
        while True:
            self._hurry.clear()
            began = monotonic()
            try:
                await self._follow(began)
            except Exception as error:  # reads go on from what is in memory
                self._note_trouble(error)
            else:
                if self.trouble:
                    log.info("The database is back")
                self._followed, self.trouble = began, None
                self._wake_readers()
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_EVERY):
                    await self._hurry.wait()

    async def _reach(self, moment: float) -> None:
        while self._followed < moment and not self.trouble:
            self._hurry.set()
            await self._progress.wait()

    async def _follow(self, began: float) -> None:
        if self._replica is None:
            return await asyncio.to_thread(self.load)
        try:
            pulse = await self._poll(self._replica.recommender.state.number)
            self._replica = await self._caught_up(self._successor_or(self._replica), pulse)
        except RestoredError:
            log.warning("The database was restored or replaced; loading it afresh")
            self._successor = None
            return await asyncio.to_thread(self.load)
        self.active = pulse.active
        settled = self._replica.has_tried(pulse.active)
        if settled:
            self._watermarks.settled(began)
        if self._successor is None and (not settled or self._replica.wants_retry()):
            loading = asyncio.to_thread(self._replica.copy().load, self._store, pulse.active)
            self._successor = asyncio.create_task(loading)
            self._successor.add_done_callback(lambda _: self._hurry.set())
        return None

    def _successor_or(self, replica: Replica) -> Replica:
        successor = self._successor
        if successor is None or not successor.done():
            return replica
        self._successor = None
        return successor.result()

    async def _poll(self, since: int) -> DatabaseStatus:
        silence = UnavailableError("the database does not answer")
        loop = asyncio.get_running_loop()
        alarm = loop.call_later(_SILENCE, self._note_trouble, silence)
        try:
            pulse = await loop.run_in_executor(self._poller, self._store.poll, since)
        finally:
            alarm.cancel()
        if pulse.restored:
            raise RestoredError
        return pulse

    async def _caught_up(self, replica: Replica, pulse: DatabaseStatus) -> Replica:
        number = replica.recommender.state.number
        if number >= pulse.number:
            return replica
        changes = await asyncio.to_thread(self._store.changes, number)
        if not _is_bulk(changes, replica.recommender.state):
            replica.recommender.apply(changes)
            return replica
        replica = replica.copy()
        await asyncio.to_thread(replica.recommender.apply, changes)
        return replica

    def _note_trouble(self, error: Exception) -> None:
        expected = isinstance(error, UnavailableError)
        if not self.trouble:
            log.error("Cannot follow the database: %s", error, exc_info=not expected)
        self.trouble = str(error) if expected else "the service cannot follow the database"
        self._wake_readers()

    def _wake_readers(self) -> None:
        self._progress.set()
        self._progress.clear()


def _is_bulk(changes: Changes, state: State) -> bool:
    records = changes.events, changes.items, changes.links, changes.trust, changes.reloaded
    return sum(map(len, records)) >= _BULK or changes.event_types != state.event_types
