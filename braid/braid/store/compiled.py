"""Statements that are compiled once, and then run on the driver's own cursor.

SQLAlchemy spends several times as long on running a small statement as the database does. The
statements that every write and every poll needs are therefore run without it.
"""

from collections import namedtuple
from collections.abc import Sequence
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from braid.store.dialects import Query, driver_of

_DIALECTS = {
    "sqlite": sqlite.dialect(paramstyle="named"),
    "postgresql": postgresql.psycopg.dialect(paramstyle="pyformat"),  # type: ignore[no-untyped-call]
}


class Compiled:
    """A statement whose parameters are numbers, texts, or lists for `among` and `listed`."""

    def __init__(self, statement: sa.ClauseElement, columns: Sequence[str] | None = None) -> None:
        """Take a statement and, if it is an insert or an update, the columns that it sets."""
        self._statement = statement
        self._columns = columns
        self._by_dialect: dict[str, tuple[str, dict[str, Any]]] = {}

    def run(self, connection: sa.Connection, **parameters: Any) -> Any:
        """Run the statement, and return the driver's cursor."""
        dialect = connection.dialect.name
        if dialect not in self._by_dialect:
            compiled = self._statement.compile(
                dialect=_DIALECTS[dialect], column_keys=self._columns
            )
            self._by_dialect[dialect] = str(compiled), dict(compiled.params or {})
        sql, constants = self._by_dialect[dialect]

        for name, value in parameters.items():
            if isinstance(value, list):
                parameters[name] = orjson.dumps(value).decode()
        return driver_of(connection).execute(sql, constants | parameters)


class CompiledQuery(Compiled):
    """A query whose values come as the driver gives them, so that SQLite's booleans are 0 or 1."""

    def __init__(self, query: Query) -> None:
        super().__init__(query)
        self._row_type: Any = namedtuple("Row", query.selected_columns.keys())  # type: ignore[misc]

    def all(self, connection: sa.Connection, **parameters: Any) -> list[Any]:
        """Return the rows as plain tuples."""
        rows: list[Any] = self.run(connection, **parameters).fetchall()
        return rows

    def one(self, connection: sa.Connection, **parameters: Any) -> Any:
        """Return the only row as a named tuple."""
        rows = self.all(connection, **parameters)
        if not rows:
            raise sa.exc.NoResultFound
        return self._row_type._make(rows[0])
