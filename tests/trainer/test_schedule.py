import io

import pytest

from braid.records import Event, Item
from braid.store import writes
from braid.store.database import Lock
from braid.store.schema import jobs, snapshots
from braid.times import SECOND, now
from braid_trainer.jobs import schedule
from braid_trainer.jobs.schedule import enqueue_due

YEAR = 365 * 86_400 * SECOND


def publish(store, model="braid", given=None, claim=None):
    counts = store.counts()
    data = {"items": counts.items, "events": counts.events}
    report = {"data": data, "seconds": 4.0, "given": given or {}}
    snapshot = store.snapshots.publish(
        io.BytesIO(b"model"),
        model=model,
        change_number=store.poll().number,
        report=report,
        claim=claim,
    )
    return snapshot.id


def click(store, count=1):
    store.write(writes.PutEvents([Event(user=f"new{n}", item="i0") for n in range(count)]))


@pytest.fixture
def queued(empty, config):
    def after(seconds, **changed):
        """Run the schedule so many seconds from now, and return the models in the queue."""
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
    monkeypatch.setattr(schedule, "_SMALL_DATA_EVENTS", 100)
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
    older = publish(filled)
    newer = publish(filled)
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


def move_a_year_ahead(store, *columns):
    """Make the stored times those that a wrong clock would have written."""
    with store.database.writing(Lock.TRAINING) as connection:
        for column in columns:
            connection.execute(column.table.update().values({column: column + YEAR}))


def test_a_snapshot_dated_a_year_ahead_is_replaced_on_schedule(filled, queued):
    publish(filled)
    move_a_year_ahead(filled, snapshots.c.created)
    click(filled)

    assert queued(3_600) == ["braid"]
    scheduled = publish(filled, claim=filled.jobs.claim())
    assert filled.snapshots.active("braid").id == scheduled


def test_a_failure_dated_a_year_ahead_does_not_stop_the_schedule(filled, queued):
    queued(0)
    filled.jobs.fail(filled.jobs.claim(), "no")
    move_a_year_ahead(filled, jobs.c.created, jobs.c.started, jobs.c.finished)

    assert queued(3_600) == ["braid"]


def test_a_job_whose_last_heartbeat_is_a_year_ahead_is_taken_again(filled, queued):
    queued(0)
    filled.jobs.claim()
    move_a_year_ahead(filled, jobs.c.heartbeat)

    assert filled.jobs.claim().job.attempts == 2
