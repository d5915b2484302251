"""Group commit: writes that arrive together share one transaction."""

import asyncio
import logging
from collections import deque
from typing import NamedTuple

from braid.errors import UnavailableError
from braid.store import Store
from braid.store.writes import Write
from braid_service.following.follower import Follower
from braid_service.metrics import WRITE_FAILURES

log = logging.getLogger(__name__)

_MAX_GROUP_SIZE = 256


class _Pending(NamedTuple):
    write: Write
    outcome: asyncio.Future[int]


class Writer:
    def __init__(self, store: Store, follower: Follower) -> None:
        self._store = store
        self._follower = follower
        self._queue: deque[_Pending] = deque()
        self._arrived = asyncio.Event()

    async def write(self, write: Write) -> int:
        """Apply a write and return the number of records that it affected.

        By then the write is durable, and every later read from this server reflects it.
        """
        self._follower.require_database()

        outcome: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._queue.append(_Pending(write, outcome))
        self._arrived.set()
        return await outcome

    async def run(self) -> None:
        """Commit the queued writes, a group at a time, until this task is cancelled."""
        while await self._arrived.wait():
            self._arrived.clear()
            while self._queue:
                size = min(len(self._queue), _MAX_GROUP_SIZE)
                group = [self._queue.popleft() for _ in range(size)]
                results = await self._commit([pending.write for pending in group])
                for pending, result in zip(group, results, strict=True):
                    _resolve(pending.outcome, result)

    async def _commit(self, writes: list[Write]) -> list[int | Exception]:
        try:
            committed = await asyncio.to_thread(self._store.commit, writes)
        except Exception as error:  # each request reports it, and the next group may do better
            WRITE_FAILURES.inc(len(writes))
            if isinstance(error, UnavailableError):
                log.error("Could not store a write: %s", error)
            return [error] * len(writes)

        await self._follower.announce_write()
        return list(committed.outcomes)


def _resolve(outcome: asyncio.Future[int], result: int | Exception) -> None:
    if outcome.cancelled():
        return
    if isinstance(result, Exception):
        outcome.set_exception(result)
    else:
        outcome.set_result(result)
