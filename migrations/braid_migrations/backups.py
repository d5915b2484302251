"""Backing up a database of any schema, and restoring a backup of any earlier one.

A backup is itself a SQLite database of Braid's, whichever kind it was taken from. So the
migrations that upgrade a database also upgrade its old backups.
"""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from braid.errors import BraidError, InvalidError
from braid.store.backups import copy_tables, restore_tables
from braid.store.database import Database, Lock
from braid.store.sqlite import SqliteDatabase, log_file
from braid_migrations import VERSION_TABLE, latest_revision, migrate, read_revision, run_migrations


def back_up(database: Database, file: Path) -> None:
    """Write one moment of the database to the file, which is replaced only by a whole backup."""
    with database.reading() as source:
        revision = read_revision(database, source)
        if revision is None:
            raise InvalidError("the database holds nothing to back up; check BRAID_DATABASE_URL")

        with (
            _replacing(file) as draft,
            closing(SqliteDatabase(draft)) as backup,
            backup.writing(Lock.SCHEMA) as target,
        ):
            run_migrations(target, revision)
            copy_tables(source, target, backup.table_names(target) - {VERSION_TABLE})


def restore(database: Database, file: Path) -> None:
    """Replace the contents of an up-to-date database by a backup's, in one transaction."""
    with (
        _open_backup(file) as backup,
        backup.reading() as source,
        database.writing(*Lock) as target,
    ):
        restore_tables(source, target)
    database.truncate_log()


@contextmanager
def _replacing(file: Path) -> Iterator[Path]:
    """Yield a private, empty file, which takes this one's place if the block ends well."""
    if log_file(file).exists():
        raise InvalidError(f"{file} is a database in use; back up to another file")
    if file.exists() and not file.is_file():
        raise InvalidError(f"{file} is not a regular file")
    if not file.parent.is_dir():
        raise InvalidError(f"there is no folder {file.parent}")

    file = file.resolve()
    with TemporaryDirectory(prefix=".braid-backup-", dir=file.parent) as folder:
        draft = Path(folder, file.name)
        draft.touch(mode=0o600)
        yield draft
        draft.replace(file)

    descriptor = os.open(file.parent, os.O_RDONLY)
    try:
        os.fsync(descriptor)  # The new name must survive a power failure, as the contents do.
    finally:
        os.close(descriptor)


@contextmanager
def _open_backup(file: Path) -> Iterator[Database]:
    """Yield the backup once it is checked, or an upgraded copy if its schema is older."""
    if not file.is_file():
        raise InvalidError(f"there is no file {file}")

    with closing(SqliteDatabase(file.absolute())) as backup:
        if _checked_revision(backup, file) == latest_revision():
            yield backup
            return

        with TemporaryDirectory() as folder:
            copy = Path(folder, file.name)
            back_up(backup, copy)
            with closing(SqliteDatabase(copy)) as upgraded:
                migrate(upgraded, may_upgrade=True)
                yield upgraded


def _checked_revision(backup: Database, file: Path) -> int:
    """Return the number of a backup's schema, and refuse a file that is no intact backup."""
    try:
        with backup.reading() as connection:
            revision = read_revision(backup, connection)
            finding = connection.exec_driver_sql("PRAGMA quick_check(1)").scalar_one()
    except BraidError as error:
        raise InvalidError(f"{file} cannot be restored: {error}") from None

    if finding != "ok":
        raise InvalidError(f"{file} cannot be restored: it is damaged ({finding})")
    if revision is None:
        raise InvalidError(f"{file} cannot be restored: it is not a backup of Braid's")
    return revision
