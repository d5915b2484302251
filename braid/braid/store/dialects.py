"""The few things that SQLite and PostgreSQL spell differently, or do fastest in their own way."""

from collections.abc import Iterable, Iterator, Sequence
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

_ROWS_PER_STATEMENT = 256


class Clock(FunctionElement[int]):
    """The database's time, which all machines agree on."""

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
    inherit_cache = True
    name = "elements"


@compiles(_Elements, "sqlite")
def _sqlite_elements(element: _Elements, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_each({compiler.process(element.clauses, **options)})"


@compiles(_Elements, "postgresql")
def _postgresql_elements(element: _Elements, compiler: SQLCompiler, **options: Any) -> str:
    return f"json_array_elements_text(CAST({compiler.process(element.clauses, **options)} AS JSON))"


def listed(parameter: str, kind: sa.types.TypeEngine[T]) -> sa.ColumnElement[T]:
    """A column of the values in the list that is passed as `parameter`."""
    values = _Elements(sa.bindparam(parameter, type_=_List())).table_valued("value")
    return sa.cast(values.c.value, kind)


def among(column: sa.ColumnElement[Any], parameter: str) -> sa.ColumnElement[bool]:
    """Whether the column's value is in the list that is passed as `parameter`."""
    return column.in_(sa.select(listed(parameter, column.type)))


def slices(values: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(values)
    return iter(lambda: list(islice(rest, size)), [])


def insert(connection: sa.Connection, table: sa.Table, rows: Iterable[Row]) -> None:
    """Add new rows, which give every column in the table's order."""
    if connection.dialect.name == "sqlite":
        _write_values(connection, "INSERT", table, rows)
    elif rows:
        driver: Any = connection.connection.driver_connection
        with driver.cursor() as cursor, cursor.copy(f"COPY {table} FROM STDIN BINARY") as copy:
            copy.set_types(_type_names(connection, table))
            for row in rows:
                copy.write_row(row)


def replace(connection: sa.Connection, table: sa.Table, rows: Sequence[Row]) -> None:
    """Like `insert`, but a row takes the place of one that has its primary key."""
    if connection.dialect.name == "sqlite":
        _write_values(connection, "REPLACE", table, rows)
        return
    arrays = ", ".join(f"CAST(%s AS {name}[])" for name in _type_names(connection, table))
    values = ", ".join(f"{c.name} = excluded.{c.name}" for c in table.c if not c.primary_key)
    for some in slices(rows, 10_000):
        connection.exec_driver_sql(
            f"INSERT INTO {table} SELECT * FROM unnest({arrays}) "
            f"ON CONFLICT ON CONSTRAINT {table}_pkey DO UPDATE SET {values}",
            [tuple(map(list, zip(*some, strict=True)))],
        )


def _write_values(
    connection: sa.Connection, verb: str, table: sa.Table, rows: Iterable[Row]
) -> None:
    """Many rows a statement: `executemany` would wait for the interpreter's lock after each."""
    driver: Any = connection.connection.driver_connection
    marks = f"({','.join('?' * len(table.c))})"
    for some in slices(rows, _ROWS_PER_STATEMENT):
        statement = f"{verb} INTO {table.name} VALUES {','.join([marks] * len(some))}"
        driver.execute(statement, list(chain.from_iterable(some)))


def _type_names(connection: sa.Connection, table: sa.Table) -> list[str]:
    names = (column.type.compile(connection.dialect).lower() for column in table.c)
    return [name.partition(" collate")[0] for name in names]
