"""Fixtures for all tests: fresh databases of both kinds, and the public data."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa
from threadpoolctl import threadpool_limits

from braid.store import Store
from braid_migrations import prepare

DATABASES = ["sqlite", "postgres"]


def pytest_configure() -> None:
    """Hold BLAS to one thread, as Braid's own processes do.

    Its threads spin while they wait for each other. Beside another worker's, they make a small
    training many times slower.
    """
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the libraries and processes that start later
    threadpool_limits(1)


@pytest.hookimpl(tryfirst=True)  # xdist reads the marks in a hook of its own
def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    """Keep the tests that share a server or a model on one worker.

    Those are the tests of one file, and all that use the planted sites. Each leaves something in
    a site for the next, so their order must not depend on which worker happens to be free.
    """
    for item in items:
        uses_site = not {"site", "sqlite_site", "postgres_site"}.isdisjoint(item.fixturenames)
        is_shared = uses_site and item.nodeid.startswith("tests/service/")
        group = "sites" if is_shared else f"{item.path.parent.name}.{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(name=group))


@contextmanager
def postgres_database(encoding: str = "UTF8") -> Iterator[str]:
    server = os.environ.get("BRAID_TEST_POSTGRES")
    if not server:
        pytest.skip("BRAID_TEST_POSTGRES does not name a PostgreSQL server")
    name = f"braid_test_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        locale = "" if encoding == "UTF8" else "LOCALE 'C'"
        connection.execute(
            f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' {locale}"
        )
    try:
        yield sa.make_url(server).set(database=name).render_as_string(hide_password=False)
    finally:
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def _shared_postgres() -> Iterator[str]:
    with postgres_database() as url:
        yield url


def _prepared(url: str) -> str:
    with Store(url) as store:
        prepare(store)
    return url


@pytest.fixture
def empty_sqlite_url(tmp_path: Path) -> str:
    return f"sqlite:///{tmp_path / 'braid.db'}"


@pytest.fixture
def empty_postgres_url(_shared_postgres: str) -> str:
    """Emptying one database is many times quicker than creating one for each test."""
    with psycopg.connect(_shared_postgres, autocommit=True) as connection:
        connection.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE pid <> pg_backend_pid() "
            "AND datname = current_database() AND backend_type = 'client backend'"
        )
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return _shared_postgres


@pytest.fixture(scope="session")
def _sqlite_template(tmp_path_factory: pytest.TempPathFactory) -> Path:
    file = tmp_path_factory.mktemp("template") / "braid.db"
    _prepared(f"sqlite:///{file}")
    return file


@pytest.fixture
def sqlite_url(empty_sqlite_url: str, _sqlite_template: Path, tmp_path: Path) -> str:
    shutil.copy(_sqlite_template, tmp_path / "braid.db")  # quicker than running the migrations
    return empty_sqlite_url


@pytest.fixture
def postgres_url(empty_postgres_url: str) -> str:
    return _prepared(empty_postgres_url)


@pytest.fixture(params=DATABASES)
def empty_database_url(request: pytest.FixtureRequest) -> str:
    """A database without tables."""
    return request.getfixturevalue(f"empty_{request.param}_url")


@pytest.fixture
def database_url(empty_database_url: str, request: pytest.FixtureRequest) -> str:
    """A database that is set up and holds no records."""
    is_sqlite = empty_database_url.startswith("sqlite")
    return request.getfixturevalue("sqlite_url" if is_sqlite else "postgres_url")


@pytest.fixture
def store(database_url: str, tmp_path: Path) -> Iterator[Store]:
    with Store(database_url, tmp_path / "cache") as store:
        yield store


@pytest.fixture(scope="session")
def public_data() -> Path:
    folder = os.environ.get("BRAID_PUBLIC_DATA")
    if not folder:
        pytest.skip("BRAID_PUBLIC_DATA does not name the folder of public data sets")
    return Path(folder)
