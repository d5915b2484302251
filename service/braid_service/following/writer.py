"""Commits writes, letting those that arrive together share one transaction."""

import asyncio
import logging
from collections import deque

from braid.errors import UnavailableError
from braid.store import Store
from braid.store.writes import Write
from braid_service.following.follower import Follower
from braid_service.metrics import WRITE_FAILURES

log = logging.getLogger(__name__)

_GROUP = 256


class Writer:
    def __init__(self, store: Store, follower: Follower) -> None:
        self._store = store
        self._follower = follower
        self._waiting: deque[tuple[Write, asyncio.Future[int]]] = deque()
        self._arrived = asyncio.Event()

    async def write(self, write: Write) -> int:
        """The records affected, once that is durable and every later read will reflect it."""
        self._follower.require_database()
        outcome: asyncio.Future[int] = asyncio.get_running_loop().create_future()
        self._waiting.append((write, outcome))
        self._arrived.set()
        return await outcome

    async def run(self) -> None:
        while await self._arrived.wait():
            self._arrived.clear()
            while self._waiting:
                group = [self._waiting.popleft() for _ in range(min(len(self._waiting), _GROUP))]
                results = await self._commit([write for write, _ in group])
                for (_, outcome), result in zip(group, results, strict=True):
                    if outcome.cancelled():
                        continue
                    if isinstance(result, Exception):
                        outcome.set_exception(result)
                    else:
                        outcome.set_result(result)

    async def _commit(self, writes: list[Write]) -> list[int | Exception]:
        try:
            committed = await asyncio.to_thread(self._store.commit, writes)
        except Exception as error:  # each request reports it; the next group may do better
            WRITE_FAILURES.inc(len(writes))
            if isinstance(error, UnavailableError):
                log.error("Could not store a write: %s", error)
            return [error] * len(writes)
        await self._follower.announce_write()
        return list(committed.outcomes)
