"""The follower, in the test's own process."""

import asyncio
import gc
import threading
import weakref
from functools import partial
from unittest import mock

import httpx
import pytest

from braid.lists.options import ListOptions
from braid.records import Item, Link
from braid.settings import Settings
from braid.store import Store, feed, writes
from braid_service.app import create_app
from braid_service.following.follower import Follower
from braid_service.following.replica import Replica
from braid_service.following.watermarks import Watermarks
from braid_service.model_registry import ModelRegistry
from tests.braid.store.sample_events import event, import_events
from tests.braid.store.stepping import before_steps, scale_down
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
    time_outs = []

    def read_slowly(*arguments):
        for time_out in time_outs:  # The time that the follower allows for a poll passes.
            time_out()
        return read_changes(*arguments)

    monkeypatch.setattr(feed, "read_changes", read_slowly)

    async def read_after_the_write():
        loop = asyncio.get_running_loop()

        def call_when_told(delay, callback):
            time_outs.append(partial(loop.call_soon_threadsafe, callback))
            return mock.Mock()

        monkeypatch.setattr(loop, "call_later", call_when_told)
        following = asyncio.create_task(follower.run())
        await follower.announce_write()
        is_listed = (await follower.current()).is_listed("newcomer")
        following.cancel()
        return is_listed and time_outs and not follower.outage

    assert asyncio.run(read_after_the_write())


def test_writes_are_seen_at_once_while_a_large_import_is_stored_and_loaded(store, monkeypatch):
    scale_down(monkeypatch)
    log = [event(f"old-{n // 2}", f"imported-{n}", timestamp=1) for n in range(20)]
    follower = Follower(store, "braid", Watermarks())
    follower.load()

    may_load = threading.Event()
    load_imports = store.changes_with_imports
    monkeypatch.setattr(
        store, "changes_with_imports", lambda *given: may_load.wait(60) and load_imports(*given)
    )

    def answers(recommender, users):
        options = ListOptions(include_seen=True, n=100)
        lists = [recommender.recommend(user, options)["items"] for user in users]
        return [[item["id"] for item in items] for items in lists]

    async def write_and_read(new):
        link = Link(item="bread-1", related="imported-4")
        store.commit([writes.PutEvents([new]), writes.PutRecords("links", [link])])
        await follower.announce_write()
        recommender = await follower.current()
        state = recommender.state
        seen = state.events_of_user(state.user_keys[new.user])["item"]
        assert state.catalogue.key(new.item) in seen
        assert "old-0" not in state.user_keys
        assert all(answers(recommender, [new.user, "bread-fan-1", None]))

    async def run():
        following = asyncio.create_task(follower.run())
        loop = asyncio.get_running_loop()

        def write_if_pending():
            status = store.poll()
            if status.settled < status.number:
                new = event("bread-fan-1", f"live-{status.number}")
                asyncio.run_coroutine_threadsafe(write_and_read(new), loop).result()

        with before_steps(store, write_if_pending):
            await asyncio.to_thread(import_events, store, *log)
        await write_and_read(event("newcomer", "imported-17"))
        await write_and_read(log[-1])  # The database has it already, and the follower has not.

        may_load.set()
        await follower.wait_for_snapshots()
        following.cancel()
        return await follower.current()

    live = asyncio.run(run())
    fresh = Replica.read(store, "braid").recommender
    assert live.state.users == fresh.state.users
    assert live.state.catalogue.items == fresh.state.catalogue.items
    assert answers(live, fresh.state.users) == answers(fresh, fresh.state.users)
