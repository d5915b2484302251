import re
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

import braid
from braid.errors import UnavailableError
from braid.records import Event, Item
from braid.store import Store, sqlite
from braid.store.database import Lock
from braid.store.writes import PutEvents, PutItems
from braid_migrations import prepare


def click(store):
    return store.commit([PutEvents([Event(user="u", item="i")])]).number


def test_a_lock_held_too_long_stops_writes_but_not_reads(sqlite_url, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_TIMEOUT_SECONDS", 0.01)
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


def test_no_checkpoint_runs_while_another_connection_writes(sqlite_url, tmp_path):
    """SQLite up to 3.51.2 can lose pages if one does."""
    file = tmp_path / "braid.db"
    with Store(sqlite_url) as writer, Store(sqlite_url) as other:
        writer.write(PutItems([Item(id=n, text="x" * 1_000) for n in range(100)]))
        size = file.stat().st_size
        with writer.database.writing(Lock.RECORDS), suppress(UnavailableError):
            other.database.truncate_log()
        assert file.stat().st_size == size

        other.database.truncate_log()
        assert file.stat().st_size > size


def test_no_write_begins_during_the_checkpoint_that_follows_a_commit(
    sqlite_url, tmp_path, monkeypatch
):
    monkeypatch.setattr(sqlite, "LOCK_TIMEOUT_SECONDS", 0.01)
    link = tmp_path / "link.db"
    link.symlink_to(tmp_path / "braid.db")
    with Store(sqlite_url) as writer, Store(f"sqlite:///{link}") as other:
        with writer.database.writing(Lock.RECORDS) as connection:
            connection.commit()  # SQLite releases its own lock here, and then checkpoints.
            with pytest.raises(UnavailableError, match="locked"):
                click(other)
        assert click(other)


def test_no_statement_needs_the_returning_clause_of_sqlite_3_35():
    sources = Path(braid.__file__).parent.glob("store/*.py")
    assert [path.name for path in sources if re.search(r"\.returning\(", path.read_text())] == []


def test_a_bulk_write_keeps_to_the_limit_on_variables_that_sqlite_was_built_with(sqlite_url):
    with Store(sqlite_url) as store:
        with store.database.reading() as connection:
            driver = connection.connection.driver_connection
            driver.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        assert store.write(PutItems([Item(id=n) for n in range(300)])) == 300


def test_a_sqlite_that_is_too_old_is_refused_by_name(empty_sqlite_url, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 26, 0))
    with Store(empty_sqlite_url) as store, pytest.raises(UnavailableError, match=r"needs 3\.32"):
        prepare(store)
