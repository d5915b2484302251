"""Setting up, checking and upgrading a database's schema.

Revisions are numbered from 1, so that a database from a newer Braid is known as such.
"""

from pathlib import Path

import sqlalchemy as sa

from braid.errors import ConflictError
from braid.store import Store
from braid.store.database import Lock
from braid.store.schema import metadata, state

VERSION_TABLE = "alembic_version"

_FOLDER = Path(__file__).parent


def latest_revision() -> int:
    """Return the number of the schema that this version of Braid uses."""
    return max(int(path.name[:4]) for path in _FOLDER.glob("versions/[0-9]*.py"))


def prepare(store: Store) -> None:
    """Set up an empty database, and refuse one of any version but this."""
    _migrate(store, may_upgrade=False)


def upgrade(store: Store) -> None:
    """Set up an empty database or upgrade an older one, and refuse a newer one."""
    _migrate(store, may_upgrade=True)


def run_migrations(connection: sa.Connection, revision: int) -> None:
    """Bring the database up to the revision, within the connection's transaction."""
    # Alembic is slow to import, and most starts have nothing for it to do.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, f"{revision:04}")


def _migrate(store: Store, may_upgrade: bool) -> None:
    with store.database.reading() as connection:
        behind = _is_behind(connection, may_upgrade)
    store.database.enable_log()
    if not behind:
        return

    with store.database.writing(Lock.SCHEMA) as connection:
        if _is_behind(connection, may_upgrade):  # Another process may have come first.
            run_migrations(connection, latest_revision())


def _is_behind(connection: sa.Connection, may_upgrade: bool) -> bool:
    tables = set(sa.inspect(connection).get_table_names())
    if not {VERSION_TABLE, state.name} <= tables:
        if taken := sorted({VERSION_TABLE, *metadata.tables} & tables):
            raise ConflictError(
                f"the database has a table {taken[0]!r} that is not Braid's; "
                "point BRAID_DATABASE_URL at a database of its own"
            )
        return True
    found = str(connection.scalar(sa.text(f"SELECT version_num FROM {VERSION_TABLE}")))
    if not found.isdecimal() or int(found) > latest_revision():
        raise ConflictError(f"the database is from a newer Braid (schema {found}); upgrade Braid")
    if int(found) < latest_revision() and not may_upgrade:
        raise ConflictError(
            "the database is from an older Braid; back it up and run `braid migrate`"
        )
    return int(found) < latest_revision()
