"""Transactions on a SQLite file that several processes share."""

import fcntl
import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from braid.errors import UnavailableError
from braid.store import scrubbing
from braid.store.database import LOCK_TIMEOUT_SECONDS, Database, Lock
from braid.store.dialects import driver_of

OLDEST_VERSION = (3, 32, 0)

_LOCK_RETRY_SECONDS = 0.0005
_MAX_COURTESY_SECONDS = 0.02  # how long a step of long work lets a stream of writers go first
_TRUNCATE_TIMEOUT_SECONDS = 0.25
_COMMIT_SETTINGS = ["PRAGMA synchronous = FULL", "PRAGMA wal_autocheckpoint = 1000"]
_STEP_SETTINGS = ["PRAGMA synchronous = NORMAL", "PRAGMA wal_autocheckpoint = 250"]  # pages
_SESSION_SETTINGS = [
    *_COMMIT_SETTINGS,
    "PRAGMA secure_delete = ON",
    "PRAGMA cache_size = -32768",  # KiB
    f"PRAGMA journal_size_limit = {64 * 2**20}",
    "PRAGMA legacy_alter_table = ON",  # A view must not follow a table that scrubbing renames.
]


class SqliteDatabase(Database):
    def __init__(self, file: Path) -> None:
        super().__init__(
            f"the database {file.name}",
            sa.URL.create("sqlite", database=str(file)),
            connect_args={"timeout": LOCK_TIMEOUT_SECONDS},
        )
        self._file = file
        self._log_file = log_file(file)
        self._inode: int | None = None
        sa.event.listen(self._engine, "connect", lambda new, _: _configure(new, _SESSION_SETTINGS))

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        with self._connection() as connection:
            _begin(connection, "BEGIN")
            yield connection
            connection.commit()

    @contextmanager
    def writing(self, *locks: Lock) -> Iterator[sa.Connection]:
        with self._connection() as connection, self._write_transaction(connection):
            yield connection

    @contextmanager
    def writing_step(self, *locks: Lock) -> Iterator[sa.Connection]:
        with self._waiting_room() as room:
            _wait_for_lock(room, _MAX_COURTESY_SECONDS)

        with self._connection() as connection:
            _configure(driver_of(connection), _STEP_SETTINGS)
            try:
                with self._write_transaction(connection):
                    yield connection
            except BaseException:
                connection.invalidate()  # No other write may get these settings.
                raise
            _configure(driver_of(connection), _COMMIT_SETTINGS)

    def set_up(self) -> None:
        """Put the file in write-ahead mode, in which readers and the writer never wait."""
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            raise self._unavailable(
                f"Python has SQLite {sqlite3.sqlite_version}, and Braid needs {oldest} or newer"
            )

        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        while True:
            try:
                with self._connection() as connection:
                    connection.exec_driver_sql("PRAGMA journal_mode = WAL").close()
                return
            except UnavailableError as error:  # SQLite does not wait for this one lock.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(_LOCK_RETRY_SECONDS)

    def prepare_migration(self, connection: sa.Connection) -> None:
        scrubbing.drop_triggers(connection)
        scrubbing.restore_index_names(connection)

    def table_names(self, connection: sa.Connection) -> set[str]:
        return set(sa.inspect(connection).get_table_names())

    def truncate_log(self) -> None:
        with (
            suppress(UnavailableError),
            self._connection() as connection,
            self._log_lock(_TRUNCATE_TIMEOUT_SECONDS),
        ):
            _set_busy_timeout(connection, _TRUNCATE_TIMEOUT_SECONDS)
            try:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
            finally:
                _set_busy_timeout(connection, LOCK_TIMEOUT_SECONDS)

    def scrub(self, tables: Sequence[sa.Table]) -> None:
        scrubbing.scrub(self.writing_step, tables)
        self.truncate_log()

    def is_scrub_unfinished(self) -> bool:
        with self.reading() as connection:
            return bool(scrubbing.working_tables(connection))

    @contextmanager
    def _write_transaction(self, connection: sa.Connection) -> Iterator[None]:
        with self._log_lock(LOCK_TIMEOUT_SECONDS):
            _begin(connection, "BEGIN IMMEDIATE")
            yield
            connection.commit()

    @contextmanager
    def _waiting_room(self) -> Iterator[int]:
        """Open the database's folder. A shared lock on it shows that a writer is waiting."""
        try:
            descriptor = os.open(self._log_file.parent, os.O_RDONLY)
        except OSError as error:
            raise self._unavailable(error.strerror) from None
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    @contextmanager
    def _log_lock(self, timeout_seconds: float) -> Iterator[None]:
        """Keep all other connections of Braid, in any process, from writing or checkpointing.

        Up to 3.51.2, SQLite can corrupt a file if one connection commits just as another starts a
        checkpoint (sqlite.org/wal.html, "The WAL-Reset Bug"). Its own lock is released before the
        checkpoint that follows a commit, so this one covers both.

        The lock is on the log because SQLite holds none there. Closing the database file itself
        would release all of SQLite's locks in this process.
        """
        try:
            descriptor = os.open(self._log_file, os.O_RDONLY)
        except FileNotFoundError:
            descriptor = None
        except OSError as error:
            raise self._unavailable(error.strerror) from None
        if descriptor is None:  # Before `set_up` there is no log, and so no checkpoint.
            yield
            return

        try:
            if not _try_lock(descriptor):
                with self._waiting_room() as room:
                    _try_lock(room, fcntl.LOCK_SH)
                    if not _wait_for_lock(descriptor, timeout_seconds):
                        raise self._unavailable("database is locked")
            yield
        finally:
            os.close(descriptor)

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        self._check_file()
        with super()._connection() as connection:
            yield connection

    def _check_file(self) -> None:
        """Notice a file that was removed or replaced, to which SQLite would go on writing."""
        try:
            inode = self._file.stat().st_ino
        except OSError as error:
            if self._inode is None:
                return
            raise self._unavailable(error.strerror) from None

        if self._inode not in (None, inode):
            self.close()
            self._log_file = log_file(self._file)
        self._inode = inode


def log_file(database_file: Path) -> Path:
    """Return the path of a database's write-ahead log, which exists while the file is open."""
    return Path(f"{database_file.resolve()}-wal")


def _configure(connection: sqlite3.Connection, settings: Sequence[str]) -> None:
    for statement in settings:
        connection.execute(statement).close()


def _begin(connection: sa.Connection, statement: str) -> None:
    connection.begin()  # SQLAlchemy sends nothing, but will commit or roll back.
    driver_of(connection).execute(statement)


def _set_busy_timeout(connection: sa.Connection, seconds: float) -> None:
    connection.exec_driver_sql(f"PRAGMA busy_timeout = {round(1_000 * seconds)}").close()


def _wait_for_lock(descriptor: int, timeout_seconds: float) -> bool:
    deadline = time.monotonic() + timeout_seconds
    while not _try_lock(descriptor):
        if time.monotonic() > deadline:
            return False
        time.sleep(_LOCK_RETRY_SECONDS)
    return True


def _try_lock(descriptor: int, mode: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
