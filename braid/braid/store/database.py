"""Connections and transactions, with every failure of the database as an UnavailableError."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from braid.errors import InvalidError, UnavailableError

LOCK_SECONDS = 30

_SQLITE_SESSION = [
    "PRAGMA synchronous = FULL",
    "PRAGMA secure_delete = ON",
    "PRAGMA cache_size = -32768",  # KiB
    f"PRAGMA journal_size_limit = {64 * 2**20}",
]
_SQLITE_REWRITE = [
    "CREATE TEMP TABLE kept AS SELECT * FROM {}",
    "DELETE FROM {}",
    "INSERT INTO {} SELECT * FROM kept",
    "DROP TABLE kept",
]
_POSTGRESQL_SESSION = [
    # Every query follows an index. Just after an import the planner lacks the statistics to see it.
    "SET enable_seqscan = off; SET enable_hashjoin = off; SET enable_mergejoin = off;"
    f"SET enable_bitmapscan = off; SET jit = off; SET lock_timeout = '{LOCK_SECONDS}s';"
    # A writer whose machine is lost would otherwise hold its lock for hours.
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 3; SET tcp_keepalives_count = 3"
]
_POSTGRESQL_DEFAULTS = {
    "application_name": "braid",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "15000",
}


class Lock(IntEnum):
    """Writers that share a lock take turns. SQLite has only one for all."""

    RECORDS = 0x4252414944_01
    TRAINING = 0x4252414944_02
    SCHEMA = 0x4252414944_03


class Database:
    def __init__(self, url: str) -> None:
        address = _parse_url(url)
        self._file = Path(address.database or "") if address.drivername == "sqlite" else None
        self._inode: int | None = None
        self._engine = sa.create_engine(
            address,
            isolation_level="AUTOCOMMIT",  # transactions begin explicitly, each in its own mode
            hide_parameters=True,
            pool_pre_ping=not self._file,
            connect_args={"timeout": LOCK_SECONDS} if self._file else {"prepare_threshold": None},
        )
        sa.event.listen(self._engine, "connect", self._configure)

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that sees one moment of the database."""
        return self._transaction(
            "BEGIN" if self._file else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
        )

    def writing(self, lock: Lock) -> AbstractContextManager[sa.Connection]:
        """A transaction that holds the lock, and is durable once the block ends."""
        return self._transaction(
            "BEGIN IMMEDIATE"
            if self._file
            else f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({lock:d})"
        )

    def enable_log(self) -> None:
        """Put a SQLite file in write-ahead mode, in which readers and the writer never wait."""
        deadline = time.monotonic() + LOCK_SECONDS
        while self._file:
            try:
                with self._connection() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
                return
            except UnavailableError as error:  # SQLite does not wait for this one lock
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def empty_log(self) -> None:
        """Drop the old copies of pages that SQLite's log holds, unless a long read needs them."""
        if self._file:
            with self._connection() as connection:
                connection.exec_driver_sql("PRAGMA busy_timeout = 250").close()
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {LOCK_SECONDS}000").close()

    def rewrite(self, tables: Sequence[sa.Table]) -> None:
        """SQLite zeroes a deleted row, but not the copies it left when moving between pages.

        Emptying a table zeroes all its pages. VACUUM would also copy every snapshot.
        """
        for table in tables if self._file else ():
            with self.writing(Lock.RECORDS) as connection:
                for statement in _SQLITE_REWRITE:
                    connection.exec_driver_sql(statement.format(table)).close()
        self.empty_log()

    def close(self) -> None:
        self._engine.dispose()

    def _configure(self, connection: Any, _: object) -> None:
        for statement in _SQLITE_SESSION if self._file else _POSTGRESQL_SESSION:
            connection.execute(statement)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sa.Connection]:
        with self._connection() as connection:
            connection.exec_driver_sql(begin).close()
            yield connection
            connection.commit()

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        driver: Any = self._engine.dialect.loaded_dbapi
        self._watch_file()
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.NoResultFound:  # a read that overlaps a restore finds even `state` empty
            raise UnavailableError("the database is being restored") from None
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, driver.Error) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, driver.IntegrityError | driver.DataError):
                raise  # a fault of ours, which trying again will not mend
            name = f"the database {self._file.name}" if self._file else "the database"
            reason = str(cause).partition("\n")[0]
            raise UnavailableError(f"{name} is unavailable: {reason}") from None

    def _watch_file(self) -> None:
        """SQLite would go on writing to a file that has been removed or replaced."""
        if not self._file:
            return
        try:
            inode = self._file.stat().st_ino
        except OSError as error:
            if self._inode is None:
                return
            raise UnavailableError(
                f"the database {self._file.name} is unavailable: {error.strerror}"
            ) from None
        if self._inode not in (None, inode):
            self._engine.dispose()
        self._inode = inode


def _parse_url(url: str) -> sa.URL:
    """No message may quote the URL, which can hold a password."""
    expected = "BRAID_DATABASE_URL must be sqlite:///FILE or postgresql://USER:PASSWORD@HOST/NAME"
    try:
        address = sa.make_url(url)
    except (sa.exc.ArgumentError, ValueError):
        raise InvalidError(expected) from None
    backend = address.get_backend_name()
    if backend == "sqlite" and not address.host and address.database not in (None, "", ":memory:"):
        return sa.URL.create("sqlite", database=str(Path(address.database or "").absolute()))
    if backend not in ("postgres", "postgresql"):
        raise InvalidError(expected)
    if url.count("@") > 1:  # part of the password would pass for the host, and show in errors
        raise InvalidError("in BRAID_DATABASE_URL, write an @ in the user or password as %40")
    return address.set(
        drivername="postgresql+psycopg", query={**_POSTGRESQL_DEFAULTS, **address.query}
    )
