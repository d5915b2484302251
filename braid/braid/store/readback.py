"""Records as they were given, with ids and ISO times, ready to be written as JSON."""

from collections.abc import Iterator
from typing import Annotated, Any, NamedTuple

import orjson
import sqlalchemy as sa
from pydantic import Field
from typing_extensions import TypedDict

from braid.answer_fields import ItemId, Timestamp, UserId
from braid.changes import UNDATED, Attribute
from braid.errors import NotFoundError
from braid.records import format_vector
from braid.store.dialects import Query
from braid.store.event_rows import SELECT_ROWS, EventRow
from braid.store.feed import publication_time
from braid.store.schema import event_types, events, items, links, state, trust, users
from braid.store.transaction import find_key
from braid.times import format_time, now

Record = dict[str, Any]

ROWS_PER_FETCH = 5_000

_EVENTS = (
    SELECT_ROWS.add_columns(users.c.id.label("user"), items.c.id.label("item"), event_types.c.name)
    .join_from(events, users, users.c.key == events.c.user_key)
    .join(items, items.c.key == events.c.item_key)
    .join(event_types, event_types.c.key == events.c.type_key)
)
_RARE_EVENT_FIELDS = ("id", "value", "recommendation")  # exported only where they are given


class Counts(NamedTuple):
    users: int
    items: int
    events: int
    links: int
    trust: int


class EventRecord(TypedDict):
    user: UserId
    item: ItemId
    type: Annotated[str, Field(examples=["rating"])]
    rating: float | None
    weight: float
    timestamp: Timestamp | None
    review: str | None
    id: str | None
    value: float | None
    recommendation: str | None


class UserProfile(TypedDict):
    id: UserId
    attributes: dict[str, Attribute]
    event_count: int
    trusts: list[UserId]


class UserWithEvents(UserProfile):
    events: list[EventRecord]


def count_records(connection: sa.Connection) -> Counts:
    queries = {
        "users": sa.select(sa.func.count(users.c.id)),
        "items": sa.select(sa.func.count()).where(items.c.presence == "present"),
        "events": sa.select(state.c.event_count),
        "links": sa.select(sa.func.count()).select_from(links),
        "trust": sa.select(sa.func.count()).select_from(trust),
    }
    return Counts(**{name: connection.execute(q).scalar_one() for name, q in queries.items()})


def read_user(connection: sa.Connection, id: str, limit: int, offset: int) -> UserWithEvents:
    """Return a user's attributes, their newest events and whom they trust."""
    key = find_key(connection, users, id)
    if key is None:
        raise NotFoundError(f"there is no user {id!r}")

    is_theirs = events.c.user_key == key
    newest = _EVENTS.where(is_theirs).order_by(events.c.time.desc(), *events.primary_key)
    count_events = sa.select(sa.func.count()).where(is_theirs)
    found = connection.execute(newest.limit(limit).offset(offset))
    trusted = _edge_ids(trust, users).where(trust.c.source == key)
    attributes = connection.scalar(sa.select(users.c.attributes).filter_by(key=key))
    return {
        "id": id,
        "attributes": orjson.loads(attributes or "{}"),
        "event_count": connection.execute(count_events).scalar_one(),
        "events": [_event(EventRow(*row), user, item, type) for *row, user, item, type in found],
        "trusts": [other for _, other in connection.execute(trusted)],
    }


def export_events(connection: sa.Connection) -> Iterator[Record]:
    """Yield every event. Dated ones that were summed come apart, so that a retry stays one."""
    for *fields, user, item, type in _stream(connection, _EVENTS.order_by(*events.primary_key)):
        row = EventRow(*fields)
        rows = [row]
        if row.parts and row.time != UNDATED:
            rows = [row.with_parts([part]) for part in row.read_parts()]

        for one in rows:
            record = dict(_event(one, user, item, type))
            for name in _RARE_EVENT_FIELDS:
                if record[name] is None:
                    del record[name]
            yield record


def export_items(connection: sa.Connection) -> Iterator[Record]:
    """Yield the items that have a record or are hidden. Events bring back the others."""
    is_exported = (items.c.presence == "present") & (items.c.has_record | items.c.hidden)
    present = now()
    for row in _stream(connection, sa.select(items).where(is_exported).order_by(items.c.key)):
        record = {
            "id": row.id,
            "title": row.title,
            "text": row.text,
            "tags": orjson.loads(row.tags),
            "attributes": orjson.loads(row.attributes),
            "hidden": row.hidden,
            "published": format_time(publication_time(row.published, row.arrived, present)),
            "expires": None if row.expires is None else format_time(row.expires),
        }
        if row.vector is not None:
            record["vector"] = format_vector(row.vector)
        yield record


def export_users(connection: sa.Connection) -> Iterator[Record]:
    query = sa.select(users.c.id, users.c.attributes).where(users.c.id.is_not(None))
    for id, attributes in _stream(connection, query.order_by(users.c.key)):
        yield {"id": id, "attributes": orjson.loads(attributes or "{}")}


def export_links(connection: sa.Connection) -> Iterator[Record]:
    for item, related in _stream(connection, _edge_ids(links, items)):
        yield {"item": item, "related": related}


def export_trust(connection: sa.Connection) -> Iterator[Record]:
    for user, trusts in _stream(connection, _edge_ids(trust, users)):
        yield {"user": user, "trusts": trusts}


def _stream(connection: sa.Connection, query: Query) -> Iterator[Any]:
    with connection.execute(query, execution_options={"yield_per": ROWS_PER_FETCH}) as rows:
        yield from rows


def _edge_ids(edges: sa.Table, ends: sa.Table) -> Query:
    """Return the query for the ids at both ends of each edge."""
    source = ends.alias()
    target = ends.alias()
    return (
        sa.select(source.c.id, target.c.id)
        .join_from(edges, source, source.c.key == edges.c.source)
        .join(target, target.c.key == edges.c.target)
        .order_by(edges.c.source, edges.c.target)
    )


def _event(row: EventRow, user: str, item: str, type: str) -> EventRecord:
    return {
        "user": user,
        "item": item,
        "type": type,
        "rating": row.rating,
        "weight": row.weight,
        "timestamp": None if row.time == UNDATED else format_time(row.time),
        "review": row.review,
        "id": row.id or None,
        "value": row.value,
        "recommendation": row.recommendation,
    }
