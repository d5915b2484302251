import socket
import traceback
from pathlib import Path

import pytest
import sqlalchemy as sa

from braid.errors import InvalidError, UnavailableError
from braid.store import Store, dialects
from braid.store.database import Lock
from braid.store.urls import url_without_secrets


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("postgres://u:hunter2@a:1,b:2/x?password=hunter2", "postgresql://u@a:1,b:2/x"),
        ("postgresql://u:hun/ter2@a/x", "postgresql://u@a/x"),
        ("sqlite:///braid.db", f"sqlite:///{Path.cwd()}/braid.db"),
    ],
)
def test_a_url_can_be_shown_without_its_password(url, shown):
    assert url_without_secrets(url) == shown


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
        "postgres://u:hunter2@[::1/x",
        "sqlite://",
    ],
)
def test_a_bad_url_is_refused_without_being_quoted(url):
    text = traceback_of(InvalidError, url)
    assert "BRAID_DATABASE_URL" in text
    assert "hunter2" not in text


def test_an_unreachable_database_is_unavailable_and_its_password_is_not_shown():
    with socket.socket() as closed_port:
        closed_port.bind(("127.0.0.1", 0))
        url = f"postgres://u:hunter2@127.0.0.1:{closed_port.getsockname()[1]}/x"
        assert "hunter2" not in traceback_of(UnavailableError, url)


def test_a_first_admin_key_does_not_replace_another(store):
    assert store.set_admin_key_hash("first", replace=False)
    assert not store.set_admin_key_hash("second", replace=False)
    assert store.admin_key_hash() == "first"
    store.set_admin_key_hash("third")
    assert store.admin_key_hash() == "third"


def test_bulk_writes_do_not_depend_on_the_order_of_the_stored_columns(store):
    columns = [sa.Column("key", sa.Integer, primary_key=True), sa.Column("count", sa.Integer)]
    pairs = sa.Table("pairs", sa.MetaData(), *columns)
    with store.database.writing(Lock.SCHEMA) as connection:
        connection.exec_driver_sql("CREATE TABLE pairs (count INTEGER, key INTEGER PRIMARY KEY)")
        dialects.insert(connection, pairs, ["key", "count"], [(1, 10), (2, 20)])
        dialects.replace(connection, pairs, ["count", "key"], [(21, 2)])
        assert sorted(connection.execute(pairs.select())) == [(1, 10), (2, 21)]
