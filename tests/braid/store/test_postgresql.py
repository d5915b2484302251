import os
import shutil
import socket
import subprocess
from contextlib import suppress

import psycopg
import pytest
import sqlalchemy as sa

from braid.errors import ConflictError, UnavailableError
from braid.records import Event, Item
from braid.store import Store, postgresql
from braid.store.database import Lock
from braid.store.writes import PutEvents, PutItems
from braid_migrations import prepare
from tests.conftest import postgres_database
from tests.servers import eventually
from tests.service import faults

PGBOUNCER_SETTINGS = """
[databases]
* = host={server.host} port={server_port} user={server.username} {password}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 1
"""


def click(store):
    return store.commit([PutEvents([Event(user="u", item="i")])]).number


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture
def pooled_url(empty_postgres_url, tmp_path):
    """The database behind a PgBouncer that has one session for all its clients."""
    if not shutil.which("pgbouncer"):
        pytest.skip("pgbouncer is not on PATH")
    server = sa.make_url(empty_postgres_url)
    port = free_port()
    settings = tmp_path / "pgbouncer.ini"
    settings.write_text(
        PGBOUNCER_SETTINGS.format(
            server=server,
            server_port=server.port or 5432,
            password=f"password={server.password}" if server.password else "",
            port=port,
        )
    )
    url = server.set(host="127.0.0.1", port=port).render_as_string(hide_password=False)

    def answers():
        assert process.poll() is None
        with suppress(psycopg.OperationalError):
            return execute(url, "SELECT 1")

    unprivileged = ["--user", "nobody"] if os.getuid() == 0 else []  # It refuses to run as root.
    with subprocess.Popen(["pgbouncer", *unprivileged, settings]) as process:
        try:
            eventually(answers)
            yield url
        finally:
            process.kill()


def test_settings_neither_leak_to_other_clients_of_a_pooler_nor_vanish(pooled_url):
    query = "SELECT current_setting('enable_seqscan'), current_setting('lock_timeout')"
    usual = execute(pooled_url, query)
    with Store(pooled_url) as store:
        prepare(store)
        assert click(store)
        assert execute(pooled_url, query) == usual

        execute(pooled_url, "RESET ALL")  # The session is now as a new one would be.
        for transaction in (store.database.reading(), store.database.writing(Lock.RECORDS)):
            with transaction as connection:
                assert connection.exec_driver_sql(query).one() == ("off", "30s")


def test_a_dropped_connection_is_opened_again(postgres_url):
    with Store(postgres_url) as store, psycopg.connect(postgres_url, autocommit=True) as admin:
        with store.database.reading() as connection:
            pid = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar()
        assert admin.execute("SELECT pg_terminate_backend(%s, 30000)", [pid]).fetchone() == (True,)
        assert click(store)


def test_writes_work_again_as_soon_as_the_server_is_no_longer_read_only(postgres_url):
    with Store(postgres_url) as store:
        with faults.read_only(postgres_url):
            with pytest.raises(UnavailableError, match="read-only"):
                click(store)
            assert store.poll().number == 0
            assert store.database.read_only
        assert click(store)
        assert not store.database.read_only


def test_a_url_may_name_several_hosts(postgres_url):
    with Store(postgres_url.replace("@", f"@127.0.0.1:{free_port()},")) as store:
        assert click(store)


def test_of_several_hosts_one_that_takes_writes_is_chosen(postgres_url):
    server = sa.make_url(postgres_url)
    twice = postgres_url.replace("@", f"@{server.host}:{server.port or 5432},")
    with (
        faults.read_only(postgres_url),
        Store(twice) as store,
        pytest.raises(UnavailableError, match="read-only"),
    ):
        store.poll()


def test_a_password_may_hold_the_characters_of_base64(postgres_url):
    server = sa.make_url(postgres_url)
    url = f"postgres://{server.username}:a/b+c=@{server.host}:{server.port}/{server.database}"
    with Store(url) as store, store.database.reading() as connection:
        assert connection.connection.driver_connection.info.password == "a/b+c="


def test_on_macos_no_connection_looks_for_kerberos_credentials_unless_asked(monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert postgresql.with_defaults({})["gssencmode"] == "disable"
    assert postgresql.with_defaults({"gssencmode": "require"})["gssencmode"] == "require"

    monkeypatch.setenv("PGGSSENCMODE", "require")
    assert "gssencmode" not in postgresql.with_defaults({})


def test_a_database_that_cannot_hold_all_text_is_refused_untouched():
    with postgres_database("LATIN1") as url, Store(url) as store:
        with pytest.raises(ConflictError, match=r"LATIN1.*UTF8"):
            prepare(store)
        assert execute(url, "SELECT to_regclass('state')") == [(None,)]


def test_a_database_without_an_encoding_holds_all_text():
    with postgres_database("SQL_ASCII") as url, Store(url) as store:
        prepare(store)
        for title in ("本", "📚"):
            store.write(PutItems([Item(id="日本", title=title)]))
        assert [(item.id, item.title) for item in store.changes().items] == [("日本", "📚")]


@pytest.fixture
def two_schemas_url(empty_postgres_url):
    """The database with an empty schema ahead of `public` on the search path."""
    execute(empty_postgres_url, 'CREATE SCHEMA "Own"')
    yield empty_postgres_url + '?options=-csearch_path="Own",public'
    execute(empty_postgres_url, 'DROP SCHEMA "Own" CASCADE')


def test_a_schema_of_its_own_is_enough_beside_another_application(
    empty_postgres_url, two_schemas_url
):
    execute(
        empty_postgres_url,
        "CREATE TABLE items AS SELECT 'theirs' AS name; CREATE TABLE state (name TEXT);"
        "CREATE TABLE alembic_version AS SELECT 'ab12' AS version_num",
    )
    with Store(two_schemas_url) as store:
        prepare(store)
        click(store)
        prepare(store)
        assert store.counts().items == 1
    theirs = execute(empty_postgres_url, "SELECT * FROM items, alembic_version")
    assert theirs == [("theirs", "ab12")]


def test_a_new_schema_on_the_search_path_does_not_hide_the_stored_data(
    postgres_url, two_schemas_url
):
    with Store(postgres_url) as store:
        click(store)
    with Store(two_schemas_url) as store:
        prepare(store)
        assert store.counts().events == 1
