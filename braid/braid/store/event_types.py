"""Event types and their strengths."""

from collections.abc import Mapping

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from braid import limits
from braid.changes import EventType
from braid.errors import InvalidError
from braid.records import Strength, TypeName, describe
from braid.store.dialects import replace
from braid.store.schema import event_types
from braid.store.transaction import Transaction

_ALL = sa.select(event_types).order_by(event_types.c.key)


def read_types(connection: sa.Connection) -> dict[str, EventType]:
    rows = connection.execute(_ALL).all()
    return {name: EventType(key, strength) for key, name, strength in rows}


def declare_types(transaction: Transaction, strengths: Mapping[str, float]) -> int:
    """Add types or change their strengths; the others stay."""
    try:
        strengths = TypeAdapter(dict[TypeName, Strength]).validate_python(strengths)
    except ValidationError as error:
        raise InvalidError(describe(error)) from None
    stored = read_types(transaction.connection)
    names = [*stored, *(name for name in strengths if name not in stored)]
    if len(names) > limits.EVENT_TYPES:
        raise InvalidError(f"there can be at most {limits.EVENT_TYPES:,} event types")
    rows = [
        (key, name, strengths[name])
        for key, name in enumerate(names)
        if name in strengths and stored.get(name) != (key, strengths[name])
    ]
    replace(transaction.connection, event_types, rows)
    transaction.changed |= bool(rows)
    return len(strengths)
