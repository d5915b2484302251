"""After an erasure, the next publication removes the user from the bytes of a SQLite file."""

import io
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa

from braid.records import Event
from braid.store import Store
from braid.store.writes import DeleteEvents, EraseUser, MergeUsers, PutEvents
from braid_migrations import prepare
from tests.braid.store.stepping import KilledError, fix_step_size

STEP_SIZE = 300
USERS = [f"<{n:04}>" for n in range(500)]
ERASED = set(USERS[::3])
KEPT = sorted(set(USERS) - ERASED)

# In another process, since closing the file here would release SQLite's locks on it.
PRINT_FILES = "import sys; [sys.stdout.buffer.write(open(f, 'rb').read()) for f in sys.argv[1:]]"


def fill(store):
    """Store reviews between others, so that rows move from page to page. Then erase a third."""
    chance = random.Random(0)
    for item in range(6):
        reviews = {id: id + "x" * chance.randrange(300) for id in chance.sample(USERS, len(USERS))}
        events = [Event(user=id, item=item, review=reviews[id], timestamp=1) for id in reviews]
        store.write(PutEvents(events))
    store.commit([EraseUser(id) for id in sorted(ERASED)])


@pytest.fixture
def store(sqlite_url, monkeypatch):
    fix_step_size(monkeypatch, STEP_SIZE)
    with Store(sqlite_url) as store:
        fill(store)
        yield store


def publish(store):
    store.snapshots.publish(
        io.BytesIO(b"x"), model="m", change_number=store.poll().number, report={}
    )


def legible_users(folder):
    command = [sys.executable, "-c", PRINT_FILES, *folder.glob("braid.db*")]
    return {id.decode() for id in re.findall(rb"<\d{4}>", subprocess.check_output(command))}


def layout(folder):
    with closing(sqlite3.connect(folder / "braid.db")) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        rows = connection.execute(
            "SELECT name, tbl_name, replace(sql, '\"', '') FROM sqlite_master"
        )
        return {re.sub(r"__braid_scrub_\w+", "", repr(row)) for row in rows}


def between_steps(store, monkeypatch, action):
    """Call `action` with the step's number before each transaction of the store's scrubs."""
    begin = store.database.writing_step
    steps = []

    def act_and_begin():
        steps.append(len(steps))
        action(steps[-1])
        return begin()

    monkeypatch.setattr(store.database, "writing_step", act_and_begin)
    return steps


def test_erased_users_leave_the_file_and_all_else_stays(store, tmp_path):
    assert 0 < len(legible_users(tmp_path) & ERASED) < 20
    events = list(store.export("events"))
    tables = layout(tmp_path)

    publish(store)

    assert legible_users(tmp_path) == set(KEPT)
    assert list(store.export("events")) == events
    assert layout(tmp_path) == tables


def test_writes_go_on_during_a_scrub_and_none_is_lost(store, sqlite_url, tmp_path, monkeypatch):
    chance = random.Random(1)
    with Store(sqlite_url) as writer, Store(f"sqlite:///{tmp_path}/unscrubbed.db") as unscrubbed:
        prepare(unscrubbed)
        fill(unscrubbed)

        def write(step):
            edited, emptied, merged, member = chance.sample(KEPT, 4)
            writes = [
                PutEvents([Event(user=edited, item=0, review=f"edit {step}", timestamp=1)]),
                PutEvents([Event(user=id, item=step, timestamp=2) for id in (member, f"n{step}")]),
                DeleteEvents(user=emptied),
                MergeUsers(merged, member),
            ]
            assert repr(writer.commit(writes).outcomes) == repr(unscrubbed.commit(writes).outcomes)

        steps = between_steps(store, monkeypatch, write)
        publish(store)

        assert len(steps) > 2 * store.counts().events / STEP_SIZE
        for kind in ("events", "deleted"):
            found, expected = (
                [record for record in each.export(kind) if record.get("kind") != "erasure"]
                for each in (store, unscrubbed)
            )
            assert found == expected
    assert not legible_users(tmp_path) & ERASED


@pytest.mark.parametrize("last_step", [1, 12, 20])
def test_the_next_publication_finishes_a_scrub_that_was_killed(
    store, sqlite_url, tmp_path, monkeypatch, last_step
):
    events = list(store.export("events"))
    tables = layout(tmp_path)

    def die(step):
        if step == last_step:
            raise KilledError

    between_steps(store, monkeypatch, die)
    with pytest.raises(KilledError):
        publish(store)
    assert list(store.export("events")) == events

    with Store(sqlite_url) as restarted:
        publish(restarted)
    assert legible_users(tmp_path) == set(KEPT)
    assert layout(tmp_path) == tables


@pytest.mark.parametrize("overtaken_at", [12, 20])
def test_a_scrub_gives_way_to_a_later_one(store, sqlite_url, tmp_path, monkeypatch, overtaken_at):
    events = list(store.export("events"))
    tables = layout(tmp_path)
    with Store(sqlite_url) as other:
        between_steps(store, monkeypatch, lambda step: step == overtaken_at and publish(other))
        publish(store)
    assert list(store.export("events")) == events
    assert legible_users(tmp_path) == set(KEPT)
    assert layout(tmp_path) == tables


def test_a_copy_that_a_migration_cut_off_from_the_writes_is_never_used(store, monkeypatch):
    def migrate_and_write(step):
        if step == 12:
            with store.database.writing() as connection:
                store.database.prepare_migration(connection)
            store.write(DeleteEvents(before=2_000_000))

    between_steps(store, monkeypatch, migrate_and_write)
    publish(store)
    assert list(store.export("events")) == []
    assert store.database.is_scrub_unfinished()


def test_a_scrub_builds_no_index_of_a_full_table_and_a_migration_finds_their_names(store):
    def index_names():
        with store.database.reading() as connection:
            inspector = sa.inspect(connection)
            return {index["name"] for index in inspector.get_indexes("users")}

    def note_index_builds(connection, cursor, statement, *_):
        if found := re.match(r"CREATE (?:UNIQUE )?INDEX \S+ ON (\w+)", statement):
            indexed_rows.extend(cursor.connection.execute(f"SELECT * FROM {found[1]}"))

    declared = index_names()
    indexed_rows = []
    sa.event.listen(store.database._engine, "before_cursor_execute", note_index_builds)
    publish(store)
    assert not indexed_rows

    with store.database.writing() as connection:
        store.database.prepare_migration(connection)
    assert index_names() == declared
