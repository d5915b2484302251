import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from braid.errors import ConflictError, NotFoundError
from braid.store import jobs, schema
from braid.store.database import Lock
from braid.times import DAY


def publish(store, claim):
    return store.snapshots.publish(
        io.BytesIO(b"x"), model="m", change_number=0, report={}, claim=claim
    )


def test_an_equal_job_that_is_queued_is_not_doubled(store):
    first = store.jobs.enqueue("m", {"a": 1, "b": 2})
    assert store.jobs.enqueue("m", {"b": 2, "a": 1}) == first
    assert store.jobs.enqueue("m", {"a": 1, "b": 2}, force=True).id != first.id
    store.jobs.claim()
    assert store.jobs.enqueue("m", {"a": 1, "b": 2}).id != first.id


def test_trainers_that_claim_together_run_one_job_of_each_model(store):
    ids = [store.jobs.enqueue(model, {"seed": n}).id for n, model in enumerate("mmn")]
    with ThreadPoolExecutor(4) as pool:
        claims = list(pool.map(lambda _: store.jobs.claim(), range(4)))
    assert sorted(claim.job.id for claim in claims if claim) == [ids[0], ids[2]]


def test_jobs_are_unattended_once_one_has_waited_and_no_trainer_has_worked(store):
    def backdate(column):
        with store.database.writing(Lock.TRAINING) as connection:
            connection.execute(schema.jobs.update().values({column: store.jobs.now() - DAY}))

    ids = [store.jobs.enqueue("m", {"seed": n}).id for n in range(2)]
    assert not store.jobs.is_unattended()
    backdate("created")
    assert store.jobs.is_unattended()
    store.jobs.claim()
    assert not store.jobs.is_unattended()
    backdate("heartbeat")
    assert store.jobs.is_unattended()

    assert [job.id for job in store.jobs.unfinished()] == ids
    for id in ids:
        store.jobs.cancel(id)
    assert store.jobs.unfinished() == []
    assert not store.jobs.is_unattended()


def test_a_job_reports_progress_and_ends_with_its_snapshot(store):
    id = store.jobs.enqueue("m").id
    claim = store.jobs.claim()
    assert store.jobs.heartbeat(claim, 0.5, "fitting")
    assert (store.jobs.get(id).progress, store.jobs.get(id).stage) == (0.5, "fitting")
    snapshot = publish(store, claim)
    store.jobs.fail(claim, "too late")
    job = store.jobs.get(id)
    assert (job.status, job.progress, job.error) == ("succeeded", 1, None)
    assert job.snapshot == snapshot.id
    with pytest.raises(ConflictError, match="already succeeded"):
        store.jobs.cancel(id)


@pytest.mark.parametrize("cancelled", [False, True])
def test_a_trainer_whose_job_was_taken_or_cancelled_cannot_publish(store, cancelled):
    id = store.jobs.enqueue("m").id
    claim = store.jobs.claim()
    assert store.jobs.claim() is None
    if cancelled:
        assert store.jobs.cancel(id).status == "cancelled"
    else:
        assert store.jobs.claim(timeout=0).job.id == id
    assert not store.jobs.heartbeat(claim, 0.9, "fitting")
    with pytest.raises(ConflictError, match="cancelled, or taken"):
        publish(store, claim)
    assert store.snapshots.all() == []


def test_a_job_that_keeps_killing_its_trainer_fails(store):
    id = store.jobs.enqueue("m").id
    assert [store.jobs.claim(timeout=0).job.attempts for _ in range(3)] == [1, 2, 3]
    assert store.jobs.claim(timeout=0) is None
    assert "died 3 times" in store.jobs.get(id).error


def test_a_released_job_keeps_its_place_and_its_attempts(store):
    id = store.jobs.enqueue("m").id
    claim = store.jobs.claim()
    store.jobs.enqueue("m")
    store.jobs.release(claim)
    again = store.jobs.claim().job
    assert (again.id, again.attempts) == (id, 1)


def test_only_the_latest_finished_jobs_are_kept(store, monkeypatch):
    monkeypatch.setattr(jobs, "KEPT_JOBS", 2)
    waiting = store.jobs.enqueue("waiting").id
    ids = [store.jobs.cancel(store.jobs.enqueue("m").id).id for _ in range(4)]
    assert [job.id for job in store.jobs.recent()] == [ids[3], ids[2], waiting]
    for unknown in (ids[0], 10**30):
        with pytest.raises(NotFoundError):
            store.jobs.get(unknown)


def test_a_trainer_does_not_schedule_a_model_that_another_has_just_begun(store):
    first = store.jobs.enqueue("m", scheduled=True)
    store.jobs.claim()
    assert store.jobs.enqueue("m", scheduled=True).id == first.id
