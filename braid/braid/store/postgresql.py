"""Transactions on PostgreSQL, reached directly or through a pooler such as PgBouncer."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa

from braid.errors import ConflictError
from braid.store.database import LOCK_TIMEOUT_SECONDS, Database, Lock
from braid.store.dialects import driver_of

_DEFAULT_PARAMETERS = {
    "application_name": "braid",
    "client_encoding": "utf8",
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "2",
    "keepalives_count": "3",
    "tcp_user_timeout": "15000",
}
_ENCODINGS = ("UTF8", "SQL_ASCII")  # The second stores whatever bytes it is given.

# A pooler shares its sessions among clients, so each setting lasts for one transaction only.
_TRANSACTION_SETTINGS = {
    # Every query follows an index. Just after an import the planner lacks the statistics to see it.
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_bitmapscan": "off",
    "jit": "off",
    "lock_timeout": f"'{LOCK_TIMEOUT_SECONDS}s'",
    # A writer whose machine is lost would otherwise hold its lock for hours.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "3",
    "tcp_keepalives_count": "3",
}
_APPLY_SETTINGS = [f"SET LOCAL {name} = {value}" for name, value in _TRANSACTION_SETTINGS.items()]
_IS_READ_ONLY = "pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean"

# The schema on the search path that holds Braid's tables, or else the one that takes new tables.
_OWN_SCHEMA = """
    coalesce(
        (
            SELECT relnamespace::regnamespace::text
            FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid
            WHERE pg_class.oid = to_regclass('state') AND attname = 'erasure_key'
        ),
        quote_ident(current_schema()),
        ''
    )
"""


class PostgresqlDatabase(Database):
    def __init__(self, parameters: Mapping[str, str]) -> None:
        """Take libpq's connection parameters."""
        super().__init__(
            "the database",
            sa.URL.create("postgresql+psycopg"),
            pool_pre_ping=True,
            # Prepared statements would belong to a session, too.
            connect_args={**with_defaults(parameters), "prepare_threshold": None},
        )

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._transaction("REPEATABLE READ READ ONLY")

    def writing(self, *locks: Lock) -> AbstractContextManager[sa.Connection]:
        return self._transaction("READ COMMITTED", *locks)

    @contextmanager
    def writing_step(self, *locks: Lock) -> Iterator[sa.Connection]:
        with self.writing(*locks) as connection:  # PostgreSQL grants a lock in order of asking.
            driver_of(connection).execute("SET LOCAL synchronous_commit = off")
            yield connection

    def set_up(self) -> None:
        with self.reading() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding not in _ENCODINGS:
            raise ConflictError(
                f"the database's encoding is {encoding}, which cannot hold all text; use one "
                "made with ENCODING 'UTF8', and move any data with `braid backup` and "
                "`braid restore`"
            )

    def prepare_migration(self, connection: sa.Connection) -> None:
        """Hide the other schemas, in which Alembic could find another application's version."""
        connection.exec_driver_sql(f"SELECT set_config('search_path', {_OWN_SCHEMA}, true)").close()

    def table_names(self, connection: sa.Connection) -> set[str]:
        query = f"SELECT tablename FROM pg_tables WHERE quote_ident(schemaname) = {_OWN_SCHEMA}"
        return set(connection.exec_driver_sql(query).scalars())

    @contextmanager
    def _transaction(self, mode: str, *locks: Lock) -> Iterator[sa.Connection]:
        take_locks = [f"pg_advisory_xact_lock({lock:d})" for lock in sorted(locks)]
        statements = [
            f"BEGIN ISOLATION LEVEL {mode}",
            *_APPLY_SETTINGS,
            f"SELECT {', '.join([_IS_READ_ONLY, *take_locks])}",
        ]
        with self._connection() as connection:
            read_only = _first_value_of_last(connection, statements)
            self.read_only = read_only
            try:
                yield connection
                connection.commit()
            finally:
                # After a failover this session may stay read-only for good, while a new one
                # would reach the new primary.
                if read_only:
                    connection.invalidate()


def with_defaults(parameters: Mapping[str, str]) -> dict[str, str]:
    """Return libpq's connection parameters, with Braid's defaults for those that are not given."""
    defaults = dict(_DEFAULT_PARAMETERS)
    if "," in parameters.get("host", "") and "PGTARGETSESSIONATTRS" not in os.environ:
        defaults["target_session_attrs"] = "read-write"
    # Looking for Kerberos credentials uses system libraries that crash in a forked process.
    if sys.platform == "darwin" and "PGGSSENCMODE" not in os.environ:
        defaults["gssencmode"] = "disable"
    return {**defaults, **parameters}


def _first_value_of_last(connection: sa.Connection, statements: list[str]) -> Any:
    """Run the statements in one round trip, and return the first value that the last selects."""
    connection.begin()  # SQLAlchemy sends nothing, but will commit or roll back.
    with driver_of(connection).execute("; ".join(statements)) as cursor:
        return cursor.set_result(-1).fetchone()[0]
