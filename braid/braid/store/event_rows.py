"""Reading, writing and removing rows of the table of events."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import orjson
import sqlalchemy as sa

from braid.store.dialects import Row, insert, replace
from braid.store.event_parts import Part, total
from braid.store.schema import events
from braid.store.transaction import Transaction

NO_ID = ""
UNKNOWN_PARTS = "[]"  # what the migration gave the rows of schema 0001


class EventRow(NamedTuple):
    """A stored event: the sum of its parts."""

    user_key: int
    item_key: int
    time: int
    type_key: int
    id: str
    weight: float
    rating: float | None = None
    review: str | None = None
    value: float | None = None
    recommendation: str | None = None
    parts: str | None = None
    """A JSON list of `Part`s; None where the row is one event, sent under the user's own id."""

    @property
    def identity(self) -> Row:
        """What two events share if they are stored as one."""
        return self.user_key, self.item_key, self.type_key, self.id or self.time

    @property
    def feed_key(self) -> Row:
        """What two rows share if followers get them as one."""
        return self.user_key, self.item_key, self.time, self.type_key

    def read_parts(self) -> list[Part]:
        if self.parts not in (None, UNKNOWN_PARTS):
            return [Part(*fields) for fields in orjson.loads(self.parts or "")]
        content = self.weight, self.rating, self.review, self.value, self.recommendation
        return [Part(*content, presummed=self.parts == UNKNOWN_PARTS)]

    def with_parts(self, parts: Sequence[Part]) -> Self:
        """Return a row of the same identity that is the sum of these parts."""
        summed = total(parts)
        is_plain = len(parts) == 1 and summed.origin is None and not summed.presummed
        text = None if is_plain else orjson.dumps(parts, default=tuple).decode()
        return self._replace(
            weight=summed.weight,
            rating=summed.rating,
            review=summed.review,
            value=summed.value,
            recommendation=summed.recommendation,
            parts=text,
        )


SELECT_ROWS = sa.select(*events.c[EventRow._fields])
_WRITTEN_COLUMNS = (*EventRow._fields, "change")
_DELETE_ROW = events.delete().where(*(key == sa.bindparam(key.name) for key in events.primary_key))


def read_rows(transaction: Transaction, *conditions: sa.ColumnElement[bool]) -> list[EventRow]:
    found = transaction.connection.execute(SELECT_ROWS.where(*conditions))
    return [EventRow(*row) for row in found]


def insert_rows(transaction: Transaction, rows: Sequence[EventRow]) -> None:
    """Add rows that are new. The caller must stamp their users."""
    insert(transaction.connection, events, _WRITTEN_COLUMNS, _stamped(transaction, rows))
    transaction.event_count += len(rows)


def replace_rows(transaction: Transaction, rows: Sequence[EventRow]) -> None:
    """Overwrite rows that are stored. The caller must stamp their users."""
    replace(transaction.connection, events, _WRITTEN_COLUMNS, _stamped(transaction, rows))


def delete_rows(transaction: Transaction, rows: Sequence[EventRow]) -> None:
    """Remove rows that are stored, and have followers reload their users."""
    if rows:
        transaction.connection.execute(_DELETE_ROW, [row._asdict() for row in rows])
        transaction.reload_users(row.user_key for row in rows)
        transaction.event_count -= len(rows)


def delete_where(transaction: Transaction, *conditions: sa.ColumnElement[bool]) -> int:
    """Remove the rows that meet all the conditions, and return how many there were."""
    connection = transaction.connection
    owners = sa.select(events.c.user_key).where(*conditions).distinct()
    transaction.reload_users(connection.scalars(owners).all())

    removed = connection.execute(events.delete().where(*conditions)).rowcount
    transaction.event_count -= removed
    return removed


def remove_origin(transaction: Transaction, rows: Iterable[EventRow], origin: int) -> int:
    """Remove from these rows the parts that came under an alias. Returns how many rows had any."""
    emptied = []
    reduced = []
    for row in rows:
        parts = row.read_parts()
        others = [part for part in parts if part.origin != origin]
        if not others:
            emptied.append(row)
        elif others != parts:
            reduced.append(row.with_parts(others))

    delete_rows(transaction, emptied)
    replace_rows(transaction, reduced)
    transaction.reload_users(row.user_key for row in reduced)
    return len(emptied) + len(reduced)


def _stamped(transaction: Transaction, rows: Sequence[EventRow]) -> list[Row]:
    return [(*row, transaction.latest) for row in rows]
