"""The follower, in the test's own process."""

import asyncio
import gc
import time
import weakref

import httpx
import pytest

from braid.records import Item
from braid.settings import Settings
from braid.store import Store, feed, writes
from braid_service.app import create_app
from braid_service.following.follower import Follower
from braid_service.following.watermarks import Watermarks
from braid_service.model_registry import ModelRegistry
from tests.service import planted


@pytest.fixture
def store(sqlite_url):
    planted.plant(sqlite_url)
    with Store(sqlite_url) as store:
        yield store
    gc.unfreeze()


def test_the_service_is_live_at_once_but_ready_only_when_loaded(store):
    follower = Follower(store, "braid", Watermarks())
    app = create_app(Settings(auth=False), store, follower, ModelRegistry([], print))

    async def statuses():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(app)) as client:
            paths = ("health/live", "health/ready", "recommend/anyone", "metrics")
            return [(await client.get(f"http://braid/{path}")).status_code for path in paths]

    assert asyncio.run(statuses()) == [200, 503, 503, 200]
    follower.load()
    assert asyncio.run(statuses()) == [200] * 4


def test_a_replaced_recommender_is_freed_although_the_collector_is_frozen(store, sqlite_url):
    follower = Follower(store, "braid", Watermarks())
    follower.load()
    newer = planted.publish(sqlite_url)

    async def swap():
        first = weakref.ref((await follower.current()).state)
        following = asyncio.create_task(follower.run())
        await follower.wait_for_snapshots()
        assert (await follower.current()).snapshots == {"braid": newer}
        following.cancel()
        return first

    assert asyncio.run(swap())() is None


def test_changes_that_are_slow_to_read_are_waited_for_and_are_no_outage(store, monkeypatch):
    follower = Follower(store, "braid", Watermarks())
    follower.load()
    store.write(writes.PutItems([Item(id="newcomer")]))
    read_changes = feed.read_changes

    def read_slowly(*arguments):
        time.sleep(1.5)
        return read_changes(*arguments)

    monkeypatch.setattr(feed, "read_changes", read_slowly)
    monkeypatch.setattr("braid_service.following.follower._POLL_TIMEOUT_SECONDS", 1.0)

    async def read_after_the_write():
        following = asyncio.create_task(follower.run())
        await follower.announce_write()
        is_listed = (await follower.current()).is_listed("newcomer")
        following.cancel()
        return is_listed

    assert asyncio.run(read_after_the_write())
