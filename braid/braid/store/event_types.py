"""Event types and their strengths."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from braid import limits
from braid.changes import EventType
from braid.errors import InvalidError
from braid.records import EventTypeRecord, parse_strengths
from braid.store.compiled import CompiledQuery
from braid.store.dialects import replace
from braid.store.schema import event_types
from braid.store.transaction import Tally, Transaction

_COLUMNS = ("key", "name", "strength")
_ALL = CompiledQuery(sa.select(*event_types.c[_COLUMNS]).order_by(event_types.c.key))


def read_types(connection: sa.Connection) -> dict[str, EventType]:
    """Return every declared event type by its name."""
    return {name: EventType(key, strength) for key, name, strength in _ALL.all(connection)}


def declare_types(transaction: Transaction, strengths: Mapping[str, float]) -> int:
    """Add types or change their strengths, and return how many were given. The others stay."""
    strengths = parse_strengths(strengths)
    stored = read_types(transaction.connection)
    names = [*stored, *(name for name in strengths if name not in stored)]
    if len(names) > limits.MAX_EVENT_TYPES:
        raise InvalidError(f"there can be at most {limits.MAX_EVENT_TYPES:,} event types")

    rows = [
        (key, name, strengths[name])
        for key, name in enumerate(names)
        if name in strengths and stored.get(name) != (key, strengths[name])
    ]
    replace(transaction.connection, event_types, _COLUMNS, rows)
    transaction.changed |= bool(rows)
    return len(strengths)


def put_types(transaction: Transaction, records: Sequence[EventTypeRecord]) -> Tally:
    """Declare the types of a file, and return how they compare with those declared before."""
    strengths = {record.name: record.strength for record in records}
    stored = {name: type.strength for name, type in read_types(transaction.connection).items()}
    declare_types(transaction, strengths)

    added = len(strengths.keys() - stored.keys())
    present = len(strengths.items() & stored.items())
    return Tally(
        added=added,
        changed=len(strengths) - added - present,
        combined=len(records) - len(strengths),
        present=present,
    )


def export_types(connection: sa.Connection) -> Iterator[dict[str, Any]]:
    for name, type in read_types(connection).items():
        yield {"name": name, "strength": type.strength}
