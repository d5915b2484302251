import io
import os
import tempfile

import pytest
import sqlalchemy as sa

from braid.errors import UnavailableError
from braid.store import CorruptSnapshotError, Store, cache, snapshots
from braid.store.database import Lock
from braid.store.schema import chunks


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(snapshots, "CHUNK_BYTES", 4)


def publish(store, content=b"weights", model="m", **options):
    stream = io.BytesIO(content) if isinstance(content, bytes) else content
    return store.snapshots.publish(
        stream, model=model, change_number=0, report={"seconds": 1.5}, **options
    )


def run_job(store, scheduled=False, **options):
    store.jobs.enqueue("m", scheduled=scheduled)
    return publish(store, claim=store.jobs.claim(), **options)


def owners_of_chunks(store):
    with store.database.reading() as connection:
        return set(connection.scalars(sa.select(chunks.c.snapshot)))


def test_a_snapshot_downloads_as_published_to_one_shared_file(store):
    snapshot = publish(store, b"\0\xff0123456789")
    path = store.snapshots.download(store.poll().active["m"])
    inode = path.stat().st_ino
    assert path.read_bytes() == b"\0\xff0123456789"
    assert store.snapshots.download(snapshot).stat().st_ino == inode
    assert (snapshot.size, snapshot.report, store.poll().number) == (12, {"seconds": 1.5}, 0)


def test_a_snapshot_is_unseen_until_its_last_chunk_and_a_failed_one_leaves_nothing(store):
    first = publish(store)

    class Failing(io.BytesIO):
        def read(self, size):
            assert store.snapshots.all() == [first]
            if self.tell() > 4:
                raise OSError("cut short")
            return super().read(size)

    with pytest.raises(OSError, match="cut short"):
        publish(store, Failing(b"0123456789"))
    assert owners_of_chunks(store) == {first.id}


def test_the_upload_of_a_killed_trainer_is_swept_once_it_is_old(store, monkeypatch):
    with monkeypatch.context() as killed:
        killed.setattr(snapshots.Snapshots, "_remove_leftovers", lambda *_: None)
        killed.setattr(snapshots, "was_undone", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            publish(store)
    publish(store)
    assert owners_of_chunks(store) == {1, 2}
    monkeypatch.setattr(snapshots, "UPLOAD_TIMEOUT", -1)
    publish(store)
    assert owners_of_chunks(store) == {2, 3}


def test_damage_in_the_cache_is_repaired_and_in_the_database_reported(store):
    snapshot = publish(store)
    path = store.snapshots.download(snapshot)
    path.write_bytes(b"damaged")
    assert store.snapshots.download(snapshot).read_bytes() == b"weights"
    path.unlink()
    with store.database.writing(Lock.TRAINING) as connection:
        connection.execute(chunks.update().filter_by(position=1).values(content=b"bad"))
    with pytest.raises(CorruptSnapshotError, match=f"snapshot {snapshot.id} is corrupt"):
        store.snapshots.download(snapshot)
    assert list(path.parent.iterdir()) == []


def test_a_scheduled_job_does_not_replace_a_manual_training_that_overtook_it(store):
    store.jobs.enqueue("m", scheduled=True)
    claim = store.jobs.claim()
    manual = publish(store)

    assert not publish(store, claim=claim).active
    assert store.snapshots.active("m").id == manual.id
    assert run_job(store, scheduled=True).active


def test_a_rollback_holds_against_the_schedule_but_not_against_a_later_request(store):
    first = publish(store)
    publish(store)
    assert store.snapshots.activate(first.id).held

    assert not run_job(store, scheduled=True).active
    assert store.poll().active["m"].id == first.id

    requested = run_job(store)
    assert (requested.active, requested.held) == (True, False)


@pytest.mark.parametrize("state", ["queued", "running", "taken again"])
def test_a_job_from_before_a_rollback_does_not_undo_it(store, state):
    first = publish(store)
    publish(store)
    job = store.jobs.enqueue("m", force=True)
    claim = None if state == "queued" else store.jobs.claim()

    store.snapshots.activate(first.id)
    if state != "running":
        claim = store.jobs.claim(timeout=0)
    late = publish(store, claim=claim)

    active = store.snapshots.active("m")
    assert (active.id, active.held) == (first.id, True)
    assert store.jobs.get(job.id).snapshot == late.id


def test_a_job_does_not_undo_a_second_rollback_to_the_same_snapshot(store):
    first = publish(store)
    second = publish(store)
    store.snapshots.activate(first.id)
    store.jobs.enqueue("m")

    store.snapshots.activate(second.id)
    store.snapshots.activate(first.id)

    assert not publish(store, claim=store.jobs.claim()).active


def test_asking_again_after_a_rollback_lets_the_queued_job_end_it(store):
    first = publish(store)
    publish(store)
    job = store.jobs.enqueue("m")
    store.snapshots.activate(first.id)

    assert store.jobs.enqueue("m").id == job.id
    assert publish(store, claim=store.jobs.claim()).active


def test_a_rollback_holds_until_the_newest_snapshot_that_was_not_rejected_is_active(store):
    ids = [publish(store).id for _ in range(3)]
    publish(store, rejection="poor")
    publish(store, model="other")

    assert [store.snapshots.activate(id).held for id in ids] == [True, True, False]


def test_a_rejected_snapshot_fails_its_job_and_replaces_nothing_until_it_is_activated(store):
    good = publish(store)
    poor = run_job(store, rejection="worse than popularity")

    [job] = store.jobs.recent()
    assert (job.status, job.error, job.snapshot) == ("failed", "worse than popularity", poor.id)
    assert store.snapshots.active("m") == good
    assert (good.rejected, poor.rejected) == (False, True)

    assert not store.snapshots.activate(poor.id).rejected
    assert store.snapshots.activate(good.id).held


def test_rejected_snapshots_evict_no_rollback_target_and_do_not_pile_up(store):
    def kept():
        ids = {snapshot.id for snapshot in store.snapshots.all()}
        assert ids == owners_of_chunks(store)
        return ids

    good = [publish(store).id for _ in range(5)]
    rejected = [publish(store, rejection="poor").id for _ in range(6)]
    assert kept() == {*good, *rejected[-2:]}

    later = [publish(store).id for _ in range(5)]
    assert kept() == set(later)


def test_the_latest_and_the_active_snapshots_of_each_model_are_kept(store):
    other = publish(store, model="other")
    first = publish(store)
    publish(store)
    store.snapshots.activate(first.id)

    later = [run_job(store, scheduled=True).id for _ in range(6)]

    assert {snapshot.id for snapshot in store.snapshots.all()} == {other.id, first.id, *later[-5:]}


def test_old_files_leave_the_cache_unless_they_are_active(store, monkeypatch):
    monkeypatch.setattr(cache, "GRACE_SECONDS", -1)
    contents = [(b"other", "other"), (b"old", "m"), (b"new", "m")]
    paths = [store.snapshots.download(publish(store, *content)) for content in contents]
    assert [path.exists() for path in paths] == [True, False, True]


def test_the_default_cache_must_be_private(sqlite_url, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with Store(sqlite_url) as store:
        snapshot = publish(store)
        folder = store.snapshots.download(snapshot).parent
        assert (folder.name, folder.stat().st_mode & 0o777) == (f"braid-{os.getuid()}", 0o700)
        folder.chmod(0o777)
        with pytest.raises(UnavailableError, match="BRAID_CACHE_DIR"):
            store.snapshots.download(snapshot)
