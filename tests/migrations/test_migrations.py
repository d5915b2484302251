import re
import subprocess
import sys

import pytest
import sqlalchemy as sa

from braid.errors import ConflictError
from braid.store import Store
from braid.store.database import Lock
from braid.store.schema import metadata
from braid_migrations import VERSION_TABLE, latest_revision, prepare, run_migrations, upgrade

START = """
import sys, alembic.command, braid.store, braid_migrations
print(flush=True)
sys.stdin.read()
braid_migrations.upgrade(braid.store.Store(sys.argv[1]))
"""


def execute(store, statement):
    with store.database.writing(Lock.SCHEMA) as connection:
        connection.exec_driver_sql(statement)


def layout(store):
    """As the database itself reports it, with keys, partial indexes and table options."""
    with store.database.reading() as connection:
        inspector = sa.inspect(connection)
        found = {}
        for table in set(inspector.get_table_names()) - {VERSION_TABLE}:
            indexes = inspector.get_indexes(table)
            for index in indexes:
                index["dialect_options"] = {k: str(v) for k, v in index["dialect_options"].items()}
            columns = inspector.get_columns(table)
            key = inspector.get_pk_constraint(table)
            found[table] = (repr(columns), key, indexes)
        if connection.dialect.name == "sqlite":
            definitions = connection.exec_driver_sql(
                "SELECT name, sql FROM sqlite_master WHERE tbl_name != ?", (VERSION_TABLE,)
            )
            found["options"] = {
                name: re.findall("AUTOINCREMENT|WITHOUT ROWID", sql or "")
                for name, sql in definitions
            }
        return found


def test_the_migrations_build_the_declared_schema(store):
    migrated = layout(store)
    with store.database.writing(Lock.SCHEMA) as connection:
        metadata.drop_all(connection)
        metadata.create_all(connection)
    assert migrated == layout(store)


def test_processes_that_start_together_set_up_once(empty_database_url):
    command = [sys.executable, "-c", START, empty_database_url]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        subprocess.Popen(command, **pipes) as first,
        subprocess.Popen(command, **pipes) as second,
        Store(empty_database_url) as store,
    ):
        for process in (first, second):
            process.stdout.readline()
        for process in (first, second):
            process.stdin.close()
        upgrade(store)
        assert (first.wait(), second.wait(), store.poll().number) == (0, 0, 0)


@pytest.mark.parametrize("version", [f"{latest_revision() + 1:04}", "unheard-of"])
def test_a_newer_database_is_refused(store, version):
    execute(store, f"UPDATE {VERSION_TABLE} SET version_num = '{version}'")
    for start in (prepare, upgrade):
        with pytest.raises(ConflictError, match="newer Braid"):
            start(store)


def test_an_older_database_is_not_upgraded_in_passing(store):
    execute(store, f"UPDATE {VERSION_TABLE} SET version_num = '0000'")
    with pytest.raises(ConflictError, match="braid migrate"):
        prepare(store)


def test_the_database_of_another_application_is_refused_untouched(empty_sqlite_url, tmp_path):
    with Store(empty_sqlite_url) as store:
        execute(store, "CREATE TABLE users (name TEXT)")
        before = (tmp_path / "braid.db").read_bytes()
        with pytest.raises(ConflictError, match="'users' that is not Braid's"):
            upgrade(store)
    assert (tmp_path / "braid.db").read_bytes() == before


def test_snapshots_that_the_gate_refused_before_the_upgrade_are_marked(empty_database_url):
    with Store(empty_database_url) as store:
        with store.database.writing(Lock.SCHEMA) as connection:
            run_migrations(connection, 1)
        outcomes = [("succeeded", False), ("failed", False), ("failed", True)]
        for id, (status, active) in enumerate(outcomes, start=1):
            execute(
                store,
                "INSERT INTO jobs (model, settings, force, scheduled, request_digest, status, "
                "progress, snapshot, attempts, created) "
                f"VALUES ('m', '{{}}', FALSE, TRUE, '', '{status}', 1, {id}, 1, 0)",
            )
            execute(
                store,
                "INSERT INTO snapshots (model, cut, size, created, active, held, report, resume) "
                f"VALUES ('m', 7, 0, 0, {active}, FALSE, '{{}}', '{{}}')",
            )

        upgrade(store)

        with store.database.reading() as connection:
            rows = connection.exec_driver_sql("SELECT id, change_number, rejected FROM snapshots")
            assert sorted(map(tuple, rows)) == [(1, 7, False), (2, 7, True), (3, 7, False)]
