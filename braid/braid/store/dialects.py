"""The few things that SQLite and PostgreSQL spell differently, or do fastest in their own way."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

T = TypeVar("T")
Row = tuple[Any, ...]
Query = sa.Select[*Row]

_SQLITE_ROWS_PER_STATEMENT = 256
_POSTGRESQL_ROWS_PER_STATEMENT = 10_000


class Clock(FunctionElement[int]):
    """The database's time in microseconds, on which all machines agree."""

    type = sa.BigInteger()
    inherit_cache = True


@compiles(Clock, "sqlite")
def _sqlite_clock(*_: Any, **__: Any) -> str:
    return "CAST((julianday('now') - 2440587.5) * 86400e6 AS INTEGER)"


@compiles(Clock, "postgresql")
def _postgresql_clock(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) * 1e6 AS BIGINT)"


class _List(sa.TypeDecorator[Sequence[Any]]):
    """A list of any length as one parameter."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Sequence[Any] | None, dialect: sa.Dialect) -> str:
        return orjson.dumps(value).decode()


class _Elements(FunctionElement[Any]):
    """A table with a row for each element of a JSON array."""

    inherit_cache = True
    name = "elements"


@compiles(_Elements, "sqlite")
def _sqlite_elements(element: _Elements, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_each({compiler.process(element.clauses, **options)})"


@compiles(_Elements, "postgresql")
def _postgresql_elements(element: _Elements, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_array_elements_text(CAST({compiler.process(element.clauses, **options)} AS JSON))"


def listed(parameter: str, kind: sa.types.TypeEngine[T]) -> sa.ColumnElement[T]:
    """Return a column of the values in the list that is passed as `parameter`."""
    values = _Elements(sa.bindparam(parameter, type_=_List())).table_valued("value")
    return sa.cast(values.c.value, kind)


def among(column: sa.ColumnElement[Any], parameter: str) -> sa.ColumnElement[bool]:
    """Return the condition that the column's value is in the list passed as `parameter`."""
    return column.in_(sa.select(listed(parameter, column.type)))


def slices(values: Iterable[T], size: int) -> Iterator[list[T]]:
    """Split the values into lists of this size, of which the last may be shorter."""
    rest = iter(values)
    while batch := list(islice(rest, size)):
        yield batch


def insert_numbered(connection: sa.Connection, statement: sa.Insert) -> int:
    """Insert one row and return its new id, without the RETURNING that SQLite got in 3.35."""
    primary_key: Any = connection.execute(statement).inserted_primary_key
    return int(primary_key[0])


def insert(
    connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: Iterable[Row]
) -> None:
    """Add new rows, each with a value for each of the named columns."""
    if connection.dialect.name == "sqlite":
        _write_to_sqlite(connection, "INSERT", table, names, rows)
    elif rows:
        statement = f"COPY {table.name} ({_quoted(names)}) FROM STDIN BINARY"
        with driver_of(connection).cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(_copy_types(connection, table, names))
            for row in rows:
                copy.write_row(row)


def replace(
    connection: sa.Connection, table: sa.Table, names: Sequence[str], rows: Sequence[Row]
) -> None:
    """Add rows as `insert` does, but let each take the place of one with its primary key."""
    if connection.dialect.name == "sqlite":
        _write_to_sqlite(connection, "REPLACE", table, names, rows)
        return

    arrays = ", ".join(f"CAST(%s AS {name}[])" for name in _type_names(connection, table, names))
    assignments = ", ".join(
        f'"{column.name}" = excluded."{column.name}"'
        for column in table.c
        if not column.primary_key
    )
    statement = (
        f"INSERT INTO {table.name} ({_quoted(names)}) SELECT * FROM unnest({arrays}) "
        f"ON CONFLICT ON CONSTRAINT {table.name}_pkey DO UPDATE SET {assignments}"
    )
    for batch in slices(rows, _POSTGRESQL_ROWS_PER_STATEMENT):
        columns = tuple(list(column) for column in zip(*batch, strict=True))
        connection.exec_driver_sql(statement, [columns])


@contextmanager
def all_rows(
    connection: sa.Connection, table: sa.Table, names: Sequence[str]
) -> Iterator[Iterator[Row]]:
    """Stream a table's rows in the order of its primary key, in the form that `insert` takes."""
    key = ", ".join(f'"{column.name}"' for column in table.primary_key)
    query = f"SELECT {_quoted(names)} FROM {table.name} ORDER BY {key or 1}"
    with closing(driver_of(connection).cursor()) as cursor:
        if connection.dialect.name == "sqlite":
            yield cursor.execute(query)
        else:
            with cursor.copy(f"COPY ({query}) TO STDOUT BINARY") as copy:
                copy.set_types(_copy_types(connection, table, names))
                yield copy.rows()


def advance_sequence(connection: sa.Connection, table: sa.Table) -> None:
    """After rows were inserted with their ids, make new ids follow them, as SQLite does itself."""
    column = table.autoincrement_column
    if connection.dialect.name == "sqlite" or column is None:
        return
    sequence = sa.func.pg_get_serial_sequence(table.name, column.name)
    highest = sa.select(sa.func.max(column)).scalar_subquery()
    last_id = sa.func.greatest(highest, sa.func.pg_sequence_last_value(sequence))
    connection.execute(sa.select(sa.func.setval(sequence, last_id))).close()


def _write_to_sqlite(
    connection: sa.Connection, verb: str, table: sa.Table, names: Sequence[str], rows: Iterable[Row]
) -> None:
    """Write many rows with each statement, since `executemany` waits for the GIL after each."""
    if not rows:
        return

    driver = driver_of(connection)
    max_rows = driver.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) // len(names)
    start = f"{verb} INTO {table.name} ({_quoted(names)}) VALUES "
    placeholders = f"({','.join('?' * len(names))})"

    for batch in slices(rows, min(max_rows, _SQLITE_ROWS_PER_STATEMENT)):
        while batch:  # Preparing a statement is slow, so only a few lengths are used.
            count = 1 << (len(batch).bit_length() - 1)
            statement = start + ",".join([placeholders] * count)
            driver.execute(statement, list(chain.from_iterable(batch[:count])))
            batch = batch[count:]


def driver_of(connection: sa.Connection) -> Any:
    """Return the connection of sqlite3 or psycopg that lies beneath SQLAlchemy's."""
    return connection.connection.driver_connection


def _quoted(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _copy_types(connection: sa.Connection, table: sa.Table, names: Sequence[str]) -> list[str]:
    """Return the types for a binary COPY, in which JSON passes as text, as it does on SQLite."""
    return ["text" if name == "json" else name for name in _type_names(connection, table, names)]


def _type_names(connection: sa.Connection, table: sa.Table, names: Sequence[str]) -> list[str]:
    """Return the columns' types as psycopg names them."""
    types = (table.c[name].type.compile(connection.dialect).lower() for name in names)
    return [type_name.partition(" collate")[0] for type_name in types]
