"""The kinds of record, each with the way to store it and to read it back.

Requests, imports and exports all go through this table, so a new kind needs one entry here.
"""

from collections.abc import Callable, Hashable, Iterator
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from braid.records import Event, EventTypeRecord, Item, Link, Trust, User
from braid.store import readback, schema
from braid.store.deletions import Deletion, put_deletions, read_deletions
from braid.store.event_types import export_types, put_types
from braid.store.events import put_columns
from braid.store.items import put_items, put_links
from braid.store.transaction import Tally, Transaction
from braid.store.trust import put_trust
from braid.store.users import check_attributes, put_users


class Kind(NamedTuple):
    model: type[BaseModel]
    put: Callable[..., Tally]
    """Stores records, given a transaction, the records and any options of its own."""
    export: Callable[[sa.Connection], Iterator[readback.Record]]
    identity: Callable[[Any], Hashable] | None = None
    """Returns what records share if they bear on each other. With it, a large import of the kind
    is stored in steps."""
    check: Callable[[Transaction, Any], None] | None = None
    """Raises what `put` would for the records, without writing."""


KINDS = {
    "events": Kind(Event, put_columns, readback.export_events),
    "items": Kind(
        Item,
        put_items,
        readback.export_items,
        attrgetter("id"),
        partial(check_attributes, schema.items),
    ),
    "users": Kind(
        User,
        put_users,
        readback.export_users,
        attrgetter("id"),
        partial(check_attributes, schema.users),
    ),
    "links": Kind(Link, put_links, readback.export_links, attrgetter("item", "related")),
    "trust": Kind(Trust, put_trust, readback.export_trust, attrgetter("user", "trusts")),
    "event-types": Kind(EventTypeRecord, put_types, export_types),
    "deleted": Kind(Deletion, put_deletions, read_deletions),
}
