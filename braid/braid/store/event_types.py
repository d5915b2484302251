"""Event types and their strengths."""

from collections.abc import Mapping

import sqlalchemy as sa

from braid import limits
from braid.changes import EventType
from braid.errors import InvalidError
from braid.records import parse_strengths
from braid.store.compiled import CompiledQuery
from braid.store.dialects import replace
from braid.store.schema import event_types
from braid.store.transaction import Transaction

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
