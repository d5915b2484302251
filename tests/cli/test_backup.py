import io
import os
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, redirect_stdout
from itertools import count

import pytest
import sqlalchemy as sa

from braid.errors import ConflictError
from braid.records import Event, Item
from braid.store import Store, backups
from braid.store.schema import metadata
from braid.store.writes import EraseUser, MergeUsers, PutEvents, PutItems
from braid.times import DAY, now
from tests.braid.store.sample_events import import_links, import_trust
from tests.command_line import CommandLine
from tests.conftest import postgres_database
from tests.servers import eventually

BATCH_SIZE = 5


@pytest.fixture
def braid(store, database_url, tmp_path):
    return CommandLine(database_url, tmp_path)


@pytest.fixture
def backup(tmp_path):
    return tmp_path / "braid.backup"


def click(store, *users):
    store.write(PutEvents([Event(user=user, item="a") for user in users]))


def publish(store, change_number=None):
    content = io.BytesIO(bytes(range(256)) * 10)
    change_number = change_number or store.poll().number
    return store.snapshots.publish(
        content, model="m", change_number=change_number, report={"é": [1.5, None]}
    )


def contents(store):
    """Every row of every table, except the change numbers that a restore moves on."""
    with store.database.reading() as connection:
        found = {
            name: sorted(connection.execute(sa.select(table)), key=repr)
            for name, table in metadata.tables.items()
        }
    del found["commits"]
    found["state"] = found["state"][0]._asdict() | {"number": None}
    return found


def users_with_events(store):
    return {event["user"] for event in store.export("events")}


@contextmanager
def meanwhile(action):
    """Call `action` with 0, 1, 2 and so on in a thread. Yields the list of its results so far."""
    results = []
    stop = threading.Event()

    def repeat():
        for number in count():
            results.append(action(number))
            if stop.wait(0.002):
                return

    with ThreadPoolExecutor(1) as pool:
        repeating = pool.submit(repeat)
        try:
            eventually(lambda: results or repeating.done())
            yield results
        finally:
            stop.set()
        repeating.result()


@pytest.mark.parametrize("target_kind", ["sqlite", "postgres"])
def test_a_backup_restores_whole_into_an_empty_database_of_either_kind(
    braid, store, backup, tmp_path, target_kind
):
    item = Item(id="日本", title="a\tb\\n", tags=["x"], attributes={"price": 0.1}, hidden=True)
    store.write(PutItems([item]))
    store.write(PutEvents([Event(user="u", item="日本", rating=1 / 3, review="line\nbreak")]))
    click(store, "guest", "gone")
    store.commit([MergeUsers("guest", "u"), EraseUser("gone")])
    import_trust(store, [("u", "v")])
    import_links(store, [("a", "日本")])
    store.set_admin_key_hash("hash")
    job = store.jobs.enqueue("m", {"factors": 8})
    snapshot = publish(store)

    braid.text("backup", backup)
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600

    with postgres_database() as postgres_url:
        url = postgres_url if target_kind == "postgres" else f"sqlite:///{tmp_path}/new.db"
        assert "events: 2" in CommandLine(url, tmp_path).text("restore", backup)
        with Store(url) as restored:
            assert contents(restored) == contents(store)
            assert restored.jobs.enqueue("other").id > job.id
            assert publish(restored).id > snapshot.id


def test_backups_and_restores_beside_writers_and_readers_show_whole_moments(braid, store, backup):
    def write_batch(number):
        store.write(PutEvents([Event(user=number, item=item) for item in range(BATCH_SIZE)]))

    def read_everything(_):
        everything = store.changes()
        assert len(everything.events) == BATCH_SIZE * len(everything.users) > 0

    with meanwhile(write_batch) as written, meanwhile(read_everything):
        for _ in range(3):
            before = users_with_events(store)
            batches = len(written)
            braid.text("backup", backup)
            assert len(written) > batches
            braid.text("restore", backup)
            assert users_with_events(store) >= before
    assert store.poll().events == len(store.changes().events)


def test_followers_reload_after_a_restore_and_no_id_is_used_again(braid, store, backup):
    click(store, "saved")
    saved = store.poll().number
    braid.text("backup", backup)
    lost = publish(store)

    braid.text("restore", backup)
    assert store.poll(saved).restored
    assert publish(store).id > lost.id


def test_a_long_training_that_began_before_a_restore_cannot_publish(
    braid, store, backup, monkeypatch
):
    braid.text("backup", backup)
    click(store, "lost")
    change_number = store.poll().number
    braid.text("restore", backup)

    monkeypatch.setattr("braid.store.transaction.now", lambda: now() + DAY)
    click(store, "later")
    with pytest.raises(ConflictError, match="restored"):
        publish(store, change_number)


def test_an_admin_key_that_was_replaced_stays_replaced(braid, store, backup):
    store.set_admin_key_hash("leaked")
    braid.text("backup", backup)
    store.set_admin_key_hash("new")
    braid.text("restore", backup)
    assert store.admin_key_hash() == "new"


def test_a_failure_halfway_changes_neither_the_last_backup_nor_the_database(
    braid, store, backup, tmp_path, monkeypatch
):
    click(store, "saved")
    braid.text("backup", backup)
    saved = backup.read_bytes()
    click(store, "later")
    before = contents(store)
    copy_table = backups._copy_table

    def fail_after_events(source, target, table):
        copy_table(source, target, table)
        if table.name == "events":
            raise OSError("no space")

    monkeypatch.setattr(backups, "_copy_table", fail_after_events)
    assert "no space" in braid.failure("backup", backup)
    assert "no space" in braid.failure("restore", backup)
    assert backup.read_bytes() == saved
    assert contents(store) == before
    assert list(tmp_path.glob(".*")) == []


def test_a_file_that_is_no_whole_backup_is_refused(braid, store, backup, tmp_path):
    click(store, "saved")
    braid.text("backup", backup)
    whole = backup.read_bytes()
    before = contents(store)

    garbled = whole[:-4_096] + b"\xff" * 4_096
    for content in (b"", b"user,item\n" * 100, whole[: len(whole) // 2], garbled):
        assert "input cannot be restored" in braid.failure("restore", braid.file(content))
    assert "no file" in braid.failure("restore", tmp_path / "missing")

    with closing(sqlite3.connect(backup)) as connection, connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Braid" in braid.failure("restore", backup)
    assert contents(store) == before


def test_a_backup_replaces_neither_the_database_nor_a_special_file(sqlite_url, tmp_path):
    braid = CommandLine(sqlite_url, tmp_path)
    os.mkfifo(tmp_path / "pipe")
    assert "in use" in braid.failure("backup", tmp_path / "braid.db")
    assert "not a regular file" in braid.failure("backup", tmp_path / "pipe")
    assert "no folder" in braid.failure("backup", tmp_path / "missing" / "backup")


def test_an_empty_database_does_not_replace_a_backup(empty_database_url, backup, tmp_path):
    backup.write_text("last night's")
    assert "nothing to back up" in CommandLine(empty_database_url, tmp_path).failure(
        "backup", backup
    )
    assert backup.read_text() == "last night's"


def test_a_backup_passes_through_a_pipe(braid, store, monkeypatch):
    click(store, "saved")
    pipe = io.TextIOWrapper(io.BytesIO())
    with monkeypatch.context() as patch:
        patch.setattr("tests.command_line.redirect_stdout", lambda _: redirect_stdout(pipe))
        braid.text("backup", "-")
    click(store, "lost")

    pipe.seek(0)
    monkeypatch.setattr("sys.stdin", pipe)
    braid.text("restore", "-")
    assert users_with_events(store) == {"saved"}


def test_on_a_terminal_a_restore_asks_first(braid, store, backup, monkeypatch):
    braid.text("backup", backup)
    click(store, "later")
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal) as stdin:
        monkeypatch.setattr("sys.stdin", stdin)
        keys.write(b"\n")
        assert "[y/N]" in braid.failure("restore", backup)
        assert users_with_events(store) == {"later"}

        keys.write(b"y\n")
        braid.text("restore", backup)
        assert users_with_events(store) == set()
        assert braid.run("restore", backup, "--yes").err == ""


def test_the_data_of_a_latin1_database_can_be_moved_out(sqlite_url, backup, tmp_path, monkeypatch):
    with postgres_database("LATIN1") as url:
        latin1 = CommandLine(url, tmp_path)
        with monkeypatch.context() as patch:  # The first release accepted such a database.
            patch.setattr("braid.store.postgresql._ENCODINGS", ["LATIN1"])
            latin1.load("items", [{"id": "café"}])
        latin1.text("backup", backup)

    braid = CommandLine(sqlite_url, tmp_path)
    braid.text("restore", backup)
    assert [item["id"] for item in braid.stored("items")] == ["café"]
