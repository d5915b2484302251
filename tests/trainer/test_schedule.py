import io

import pytest

from braid.records import Event, Item
from braid.store import writes
from braid.times import SECOND, now
from braid_trainer.jobs import schedule
from braid_trainer.jobs.schedule import enqueue_due


def publish(store, model="braid", given=None):
    counts = store.counts()
    data = {"items": counts.items, "events": counts.events}
    report = {"data": data, "seconds": 4.0, "given": given or {}}
    cut = store.poll().number
    return store.snapshots.publish(io.BytesIO(b"model"), model=model, cut=cut, report=report).id


def click(store, count=1):
    store.write(writes.PutEvents([Event(user=f"new{n}", item="i0") for n in range(count)]))


@pytest.fixture
def queued(empty, config):
    def after(seconds, **changed):
        """The models in the queue when the schedule has been read so much later."""
        enqueue_due(empty, config.model_copy(update=changed), now() + seconds * SECOND)
        return [job.model for job in empty.jobs.recent() if job.status == "queued"]

    return after


def test_the_first_training_comes_with_the_first_record_unless_switched_off(empty, queued):
    assert queued(10_000) == []
    empty.write(writes.PutItems([Item(id="a")]))
    assert queued(10_000, retrain_every=None) == []
    assert queued(0) == queued(0) == ["braid"]
    empty.jobs.claim()
    assert queued(0) == []


def test_large_data_is_retrained_at_the_interval_if_it_changed(filled, queued, monkeypatch):
    monkeypatch.setattr(schedule, "_SMALL", 100)
    publish(filled, given={"factors": 3})
    assert queued(10_000) == []
    click(filled)
    assert queued(3_000) == []
    assert queued(3_600) == ["braid"]
    [job] = filled.jobs.recent()
    assert (job.settings, job.scheduled) == ({"factors": 3}, True)


@pytest.mark.parametrize(("clicks", "wait"), [(1, 60), (500, 5)])
def test_small_or_grown_data_is_retrained_sooner(filled, queued, clicks, wait):
    publish(filled)
    click(filled, clicks)
    assert queued(wait // 5 - 1) == []
    assert queued(wait) == ["braid"]


def test_other_models_are_retrained_only_after_an_erasure(filled, queued):
    publish(filled, "ctr")
    click(filled)
    publish(filled)
    assert queued(10_000) == []
    filled.write(writes.EraseUser("u0"))
    assert sorted(queued(20)) == ["braid", "ctr"]


def test_a_rollback_holds_until_someone_acts(filled, queued):
    older, newer = publish(filled), publish(filled)
    filled.snapshots.activate(older)
    click(filled, 500)
    assert queued(10_000) == []
    filled.snapshots.activate(newer)
    assert queued(10_000) == ["braid"]


def test_each_failure_doubles_the_pause(filled, queued):
    assert queued(0) == ["braid"]
    for pause in (10, 20, 40, 80):
        filled.jobs.fail(filled.jobs.claim(), "no")
        assert queued(pause // 2) == []
        assert queued(pause) == ["braid"]


def test_a_cancelled_training_waits_for_the_next_interval(filled, queued):
    queued(0)
    filled.jobs.cancel(1)
    assert queued(3_000) == []
    assert queued(3_600) == ["braid"]
