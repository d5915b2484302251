import socket
import sqlite3
import traceback
from contextlib import closing

import psycopg
import pytest

from braid.errors import InvalidError, UnavailableError
from braid.records import Event, Item
from braid.store import Store, database
from braid.store.database import Lock
from braid.store.writes import PutEvents, PutItems


def click(store):
    return store.commit([PutEvents([Event(user="u", item="i")])]).number


def traceback_of(kind, url):
    with pytest.raises(kind) as caught, Store(url) as store:
        store.poll()
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "mysql://u:hunter2@/x",
        "postgres://u:hunter2",
        "postgres://u:a@hunter2@/x",
        "sqlite://",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    text = traceback_of(InvalidError, url)
    assert "BRAID_DATABASE_URL" in text
    assert "hunter2" not in text


def test_an_unreachable_database_is_unavailable_and_its_password_unsaid():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgres://u:hunter2@127.0.0.1:{deaf.getsockname()[1]}/x"
        assert "hunter2" not in traceback_of(UnavailableError, url)


def test_a_lock_held_too_long_stops_writes_but_not_reads(sqlite_url, monkeypatch):
    monkeypatch.setattr(database, "LOCK_SECONDS", 0.01)
    with Store(sqlite_url) as store:
        with store.database.writing(Lock.RECORDS):
            assert store.poll().number == 0
            with pytest.raises(UnavailableError, match="locked"):
                click(store)
        assert click(store)


def test_a_full_disk_stores_none_of_a_write(sqlite_url):
    with Store(sqlite_url) as store:
        with store.database.reading() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 60").close()
        with pytest.raises(UnavailableError, match="full"):
            store.write(PutItems([Item(id=n, text="x" * 1_000) for n in range(1_000)]))
        click(store)
        assert [item.key for item in store.changes().items] == [0]


def test_a_dropped_connection_is_opened_again(postgres_url):
    with Store(postgres_url) as store, psycopg.connect(postgres_url, autocommit=True) as admin:
        with store.database.reading() as connection:
            pid = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        assert admin.execute("SELECT pg_terminate_backend(%s, 30000)", [pid]).fetchone() == (True,)
        assert click(store)


def test_no_write_goes_to_a_sqlite_file_that_is_gone(sqlite_url, tmp_path):
    with Store(sqlite_url) as store:
        click(store)
        (tmp_path / "braid.db").rename(tmp_path / "moved")
        with pytest.raises(UnavailableError, match="No such file"):
            click(store)
        (tmp_path / "moved").rename(tmp_path / "braid.db")
        assert store.counts().events == 1


def test_a_sqlite_backup_restores_under_an_open_store(sqlite_url, tmp_path):
    with (
        Store(sqlite_url) as store,
        closing(sqlite3.connect(tmp_path / "braid.db")) as live,
        closing(sqlite3.connect(tmp_path / "backup.db")) as backup,
    ):
        click(store)
        saved = list(store.export("events"))
        live.backup(backup)
        lost = click(store)
        backup.backup(live)
        assert store.poll(lost).restored
        assert list(store.export("events")) == saved


def test_a_first_admin_key_does_not_replace_another(store):
    assert store.set_admin_key_hash("first", replace=False)
    assert not store.set_admin_key_hash("second", replace=False)
    assert store.admin_key_hash() == "first"
    store.set_admin_key_hash("third")
    assert store.admin_key_hash() == "third"
