"""Transactions on either kind of database, with every failure raised as an UnavailableError."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum
from typing import Any

import sqlalchemy as sa

from braid.errors import UnavailableError

LOCK_TIMEOUT_SECONDS = 30


class Lock(IntEnum):
    """Writers that share a lock take turns. On SQLite, all writers do."""

    RECORDS = 0x4252414944_01
    TRAINING = 0x4252414944_02
    SCHEMA = 0x4252414944_03


class Database(ABC):
    """A pool of connections. `braid.store.urls.open_database` makes one from a URL."""

    def __init__(self, name: str, url: sa.URL, **engine_options: Any) -> None:
        self._name = name
        self._engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",  # Transactions begin explicitly, each in its own mode.
            hide_parameters=True,
            **engine_options,
        )
        self.read_only = False
        """Whether the latest transaction found a server that takes no writes."""

    @abstractmethod
    def reading(self) -> AbstractContextManager[sa.Connection]:
        """Return a transaction that sees one moment of the database."""

    @abstractmethod
    def writing(self, *locks: Lock) -> AbstractContextManager[sa.Connection]:
        """Return a transaction that holds the locks, and is durable once its block ends."""

    @abstractmethod
    def writing_step(self, *locks: Lock) -> AbstractContextManager[sa.Connection]:
        """Return a transaction for one step of long work. The writers who are waiting go first.

        It does not wait for the disk, so a power failure may undo it until a `writing` follows.
        """

    @abstractmethod
    def set_up(self) -> None:
        """Refuse a database that cannot hold Braid's data, and make its lasting settings."""

    @abstractmethod
    def prepare_migration(self, connection: sa.Connection) -> None:
        """Make a writing transaction ready to change the schema."""

    @abstractmethod
    def table_names(self, connection: sa.Connection) -> set[str]:
        """Return the names of the tables in the place where Braid's are, or would be created."""

    # The following matter only where Braid controls the files, which is on SQLite.

    def truncate_log(self) -> None:  # noqa: B027
        """Drop the old copies of pages in the write-ahead log, unless that cannot be done now."""

    def scrub(self, tables: Sequence[sa.Table]) -> None:  # noqa: B027
        """Remove every trace of the rows that were deleted from these tables."""

    def is_scrub_unfinished(self) -> bool:
        """Return whether a call of `scrub`, in any process, has begun and not reached its end."""
        return False

    def close(self) -> None:
        """Close the idle connections. Later transactions open new ones."""
        self._engine.dispose()

    @contextmanager
    def _connection(self) -> Iterator[sa.Connection]:
        driver: Any = self._engine.dialect.loaded_dbapi
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.NoResultFound:  # A read that overlaps `pg_restore` finds even `state` empty.
            raise UnavailableError("the database is being restored") from None
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, driver.Error) as error:
            cause = getattr(error, "orig", error)
            if isinstance(cause, driver.IntegrityError | driver.DataError):
                raise  # The fault is Braid's, so trying again will not mend it.
            raise self._unavailable(str(cause).partition("\n")[0]) from None

    def _unavailable(self, reason: str | None) -> UnavailableError:
        return UnavailableError(f"{self._name} is unavailable: {reason}")
