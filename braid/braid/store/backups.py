"""Copying all the rows of one database to another, which may be of the other kind.

Nothing here lists tables or columns, so a backup holds whatever the migrations have added.
"""

from collections.abc import Collection

import sqlalchemy as sa

from braid.store import dialects
from braid.store.erasing import apply_erasures
from braid.store.erasures import Erasure
from braid.store.schema import chunks, commits, erasures, import_blocks, metadata, state
from braid.store.transaction import BEFORE_RESTORE, Transaction

_ROWS_PER_BATCH = 2_048


def copy_tables(source: sa.Connection, target: sa.Connection, names: Collection[str]) -> None:
    """Replace the rows of the target's named tables by the source's. The schemas may be old."""
    schema = sa.MetaData()
    schema.reflect(source, only=list(names))
    for table in schema.tables.values():
        _copy_table(source, target, table)


def restore_tables(backup: sa.Connection, target: sa.Connection) -> None:
    """Replace all that the target holds by the backup, but keep its erasures and its admin key.

    Both must have the latest schema, and the target's transaction must hold every lock.
    """
    replaced = target.execute(sa.select(state)).one()
    erased = [Erasure(*row) for row in target.execute(sa.select(*erasures.c[Erasure._fields]))]

    for table in metadata.sorted_tables:
        _copy_table(backup, target, table)
    if replaced.admin_key_hash:  # The backup's key may have been replaced because it leaked.
        target.execute(state.update().values(admin_key_hash=replaced.admin_key_hash))

    # The restore is a change that follows from no other. So every follower loads the database
    # afresh, and no training that read the replaced records can publish.
    target.execute(commits.delete())
    transaction = Transaction(target)
    transaction.previous = BEFORE_RESTORE
    transaction.number = max(transaction.number, replaced.number + 1)
    transaction.changed = True
    apply_erasures(transaction, erased)
    transaction.finish()


def _copy_table(source: sa.Connection, target: sa.Connection, table: sa.Table) -> None:
    # Unlike TRUNCATE, DELETE neither waits for PostgreSQL's readers nor shows them an empty table.
    target.execute(table.delete())

    batch_size = 1 if table.name in (chunks.name, import_blocks.name) else _ROWS_PER_BATCH
    with dialects.all_rows(source, table, table.c.keys()) as rows:
        for batch in dialects.slices(rows, batch_size):
            _insert_batch(target, table, batch)
    dialects.advance_sequence(target, table)


def _insert_batch(target: sa.Connection, table: sa.Table, rows: list[dialects.Row]) -> None:
    """Leave out the columns that hold only nulls, which are slow to pass to SQLite."""
    columns = {
        column.name: values
        for column, values in zip(table.c, zip(*rows, strict=True), strict=True)
        if column.server_default is not None or values.count(None) < len(values)
    }
    dialects.insert(target, table, list(columns), zip(*columns.values(), strict=True))
