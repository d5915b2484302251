"""Setting up, checking and upgrading a database's schema.

Revisions are numbered from 1, so that a database from a newer Braid is known as such.
"""

from pathlib import Path

import sqlalchemy as sa

from braid.errors import ConflictError
from braid.store import Store
from braid.store.database import Database, Lock
from braid.store.schema import metadata, state

VERSION_TABLE = "alembic_version"

_FOLDER = Path(__file__).parent


def latest_revision() -> int:
    """Return the number of the schema that this version of Braid uses."""
    return max(int(path.name[:4]) for path in _FOLDER.glob("versions/[0-9]*.py"))


def prepare(store: Store) -> None:
    """Set up an empty database, and refuse one of any version but this."""
    migrate(store.database, may_upgrade=False)


def upgrade(store: Store) -> None:
    """Set up an empty database or upgrade an older one, and refuse a newer one."""
    migrate(store.database, may_upgrade=True)


def migrate(database: Database, may_upgrade: bool) -> None:
    """Bring the database to the latest schema if it is empty, or older and `may_upgrade` is set."""
    with database.reading() as connection:
        revision = read_revision(database, connection)
    if revision is not None and revision < latest_revision() and not may_upgrade:
        raise ConflictError(
            "the database is from an older Braid; run `braid backup FILE` and `braid migrate`"
        )

    database.set_up()
    if revision == latest_revision():
        return

    with database.writing(Lock.SCHEMA) as connection:
        # Another process may have come first.
        if read_revision(database, connection) != latest_revision():
            database.prepare_migration(connection)
            run_migrations(connection, latest_revision())


def read_revision(database: Database, connection: sa.Connection) -> int | None:
    """Return the number of the database's schema, or None if Braid has not set it up.

    A database of a newer Braid, or of another application with the same table names, is refused.
    """
    tables = database.table_names(connection)
    if not {VERSION_TABLE, state.name} <= tables:
        if taken := sorted({VERSION_TABLE, *metadata.tables} & tables):
            raise ConflictError(
                f"the database has a table {taken[0]!r} that is not Braid's; "
                "point BRAID_DATABASE_URL at a database of its own"
            )
        return None

    found = str(connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}")))
    if not found.isdecimal() or int(found) > latest_revision():
        raise ConflictError(f"the database is from a newer Braid (schema {found}); upgrade Braid")
    return int(found)


def run_migrations(connection: sa.Connection, revision: int) -> None:
    """Bring the database up to the revision, within the connection's transaction."""
    # Alembic is slow to import, and most starts have nothing for it to do.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, f"{revision:04}")
