"""Removing the traces of deleted rows from a SQLite file, while other writers carry on.

SQLite zeroes a deleted row, but not the copies that it left in the unused parts of pages when it
moved the row between them. It does zero all the pages of a dropped table. So each table is copied
in short transactions, while triggers repeat other writers' changes in the copy. The copy then takes
the table's name, and the original is emptied, in short transactions again, and dropped.

The copy has its indexes from the start, since building one takes long. SQLite cannot rename an
index, so each keeps the suffix that it got.

VACUUM would do the same in one long transaction, and would copy every snapshot too.
"""

import secrets
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

import sqlalchemy as sa

from braid.store.pacing import Pace

Writing = Callable[[], AbstractContextManager[sa.Connection]]

_PREFIX = "braid_scrub_"
_INDEX_SUFFIX = "__" + _PREFIX
_TRIGGER_EVENTS = ("INSERT", "UPDATE", "DELETE")
_CATALOGUE = sa.table("sqlite_master", *map(sa.column, ("type", "name", "tbl_name", "sql")))


def scrub(writing: Writing, tables: Sequence[sa.Table]) -> None:
    """Replace each table by a fresh copy. `writing` begins a transaction.

    An earlier scrub may have been killed, or still be running. This one takes its working tables
    away, so that it fails at its next step, and does the whole work again.
    """
    with writing() as connection:
        drop_triggers(connection)
        leftovers = [_retire(connection, name) for name in working_tables(connection)]
        copies = [_create_copy(connection, table) for table in tables]

    for leftover in leftovers:
        _drop_gradually(writing, leftover)

    for table, copy in zip(tables, copies, strict=True):
        _fill_copy(writing, table, copy)
        with writing() as connection:
            original = _swap(connection, table, copy)
        _drop_gradually(writing, original)


def working_tables(connection: sa.Connection) -> Sequence[str]:
    """Return the names of the copies and retired tables of a scrub that has not ended."""
    return _working_names(connection, "table")


def drop_triggers(connection: sa.Connection) -> None:
    """Stop an unfinished scrub from following writes, and so from ever swapping its copies in."""
    for name in _working_names(connection, "trigger"):
        connection.exec_driver_sql(f"DROP TRIGGER {name}")


def restore_index_names(connection: sa.Connection) -> None:
    """Give the indexes their declared names again, by which a migration knows them."""
    query = sa.select(*_CATALOGUE.c["name", "tbl_name", "sql"]).filter_by(type="index")
    for name, table, definition in connection.execute(query).all():
        declared_name = name.partition(_INDEX_SUFFIX)[0]
        if name != declared_name and not table.startswith(_PREFIX):
            connection.exec_driver_sql(f"DROP INDEX {name}")
            connection.exec_driver_sql(f"DROP INDEX IF EXISTS {declared_name}")
            connection.exec_driver_sql(definition.replace(name, declared_name))


def _working_names(connection: sa.Connection, kind: str) -> Sequence[str]:
    is_ours = _CATALOGUE.c.name.startswith(_PREFIX, autoescape=True)
    query = sa.select(_CATALOGUE.c.name).where(_CATALOGUE.c.type == kind, is_ours)
    return connection.scalars(query).all()


def _new_name() -> str:
    return _PREFIX + secrets.token_hex(8)


def _retire(connection: sa.Connection, name: str) -> str:
    """Give a table a working name that no other process knows, and return that."""
    retired = _new_name()
    connection.exec_driver_sql(f"ALTER TABLE {name} RENAME TO {retired}")
    return retired


def _create_copy(connection: sa.Connection, table: sa.Table) -> str:
    """Create an empty table like this one, which follows all later writes. Return its name."""
    copy = _new_name()
    query = sa.select(_CATALOGUE.c.sql).filter_by(type="table", name=table.name)
    definition = connection.execute(query).scalar_one().partition("(")[2]
    connection.exec_driver_sql(f"CREATE TABLE {copy} ({definition}")

    for index in table.indexes:
        declared = str(sa.schema.CreateIndex(index).compile(connection))
        renamed = f"{index.name}__{copy} ON {copy} "
        connection.exec_driver_sql(declared.replace(f"{index.name} ON {table.name} ", renamed))

    key = _key_columns(connection, table.name)
    old_key = ", ".join(f"OLD.{column}" for column in key)
    new_key = ", ".join(f"NEW.{column}" for column in key)
    has_key = f"WHERE ({', '.join(key)}) ="
    remove_old = f"DELETE FROM {copy} {has_key} ({old_key});"
    add_new = (
        f"DELETE FROM {copy} {has_key} ({new_key});"  # A REPLACE fires no trigger for the old row.
        f"INSERT INTO {copy} SELECT * FROM {table.name} {has_key} ({new_key});"
    )
    for event, body in zip(
        _TRIGGER_EVENTS, (add_new, remove_old + add_new, remove_old), strict=True
    ):
        connection.exec_driver_sql(
            f"CREATE TRIGGER {copy}_{event} AFTER {event} ON {table.name} BEGIN {body} END"
        )
    return copy


def _fill_copy(writing: Writing, table: sa.Table, copy: str) -> None:
    """Copy the table's rows in the order of its primary key."""
    pace = Pace()
    start: tuple[object, ...] | None = ()
    while start is not None:
        with writing() as connection, pace.timing():
            key = ", ".join(_key_columns(connection, table.name))
            from_start = f"WHERE ({key}) >= ({_placeholders(start)})" if start else ""
            rest = f"FROM {table.name} {from_start} ORDER BY {key}"
            connection.exec_driver_sql(
                f"INSERT OR IGNORE INTO {copy} SELECT * {rest} LIMIT {pace.size}", start
            )
            start = _row_after(connection, f"SELECT {key} {rest}", pace.size, start)


def _swap(connection: sa.Connection, table: sa.Table, copy: str) -> str:
    """Put the copy in the table's place, and return the original's new name."""
    for event in _TRIGGER_EVENTS:  # This fails if they are gone, and the copy may be out of date.
        connection.exec_driver_sql(f"DROP TRIGGER {copy}_{event}")

    query = sa.select(*_CATALOGUE.c["type", "name", "sql"]).where(
        _CATALOGUE.c.tbl_name == table.name,
        _CATALOGUE.c.type != "table",
        _CATALOGUE.c.sql.is_not(None),
    )
    own_indexes = {index.name for index in table.indexes}
    dependents = [  # what the database's owner has added
        row
        for row in connection.execute(query)
        if row.name.partition(_INDEX_SUFFIX)[0] not in own_indexes
    ]
    for kind, name, _ in dependents:
        connection.exec_driver_sql(f'DROP {kind} "{name}"')

    original = _retire(connection, table.name)
    connection.exec_driver_sql(f"ALTER TABLE {copy} RENAME TO {table.name}")
    for _, _, definition in dependents:
        connection.exec_driver_sql(definition)
    return original


def _drop_gradually(writing: Writing, name: str) -> None:
    """Empty the table before dropping it, since zeroing all its pages at once takes long."""
    pace = Pace()
    while True:
        with writing() as connection, pace.timing():
            key = ", ".join(_key_columns(connection, name))
            end = _row_after(connection, f"SELECT {key} FROM {name} ORDER BY {key}", pace.size)
            if end is None:
                connection.exec_driver_sql(f"DROP TABLE {name}")
                return
            connection.exec_driver_sql(
                f"DELETE FROM {name} WHERE ({key}) < ({_placeholders(end)})", end
            )


def _key_columns(connection: sa.Connection, name: str) -> list[str]:
    """Return the quoted names of the columns of a table's primary key."""
    query = "SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk"
    return [f'"{column}"' for column in connection.exec_driver_sql(query, (name,)).scalars()]


def _row_after(
    connection: sa.Connection, query: str, count: int, parameters: tuple[object, ...] = ()
) -> tuple[object, ...] | None:
    """Return the query's first row after `count` rows, or None if it has no more."""
    query = f"{query} LIMIT 1 OFFSET {count}"
    row = connection.exec_driver_sql(query, parameters).first()
    return None if row is None else tuple(row)


def _placeholders(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))
