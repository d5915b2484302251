"""Records as they were given, with ids and ISO times, ready to be written as JSON."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

import orjson
import sqlalchemy as sa

from braid.changes import UNDATED
from braid.store.dialects import Query
from braid.store.schema import event_types, events, items, links, state, trust, users
from braid.store.users import known_user
from braid.times import format_time

Record = dict[str, Any]
Kind = Literal["events", "items", "links", "trust"]


class Counts(NamedTuple):
    users: int
    items: int
    events: int
    links: int
    trust: int


_ITEMS = sa.select(
    *items.c["id", "title", "text", "tags", "attributes", "hidden", "published", "expires"]
)
_EVENTS = (
    sa.select(users.c.id, items.c.id, event_types.c.name)
    .add_columns(*events.c["rating", "weight", "time", "review"])
    .join_from(events, users, users.c.key == events.c.user_key)
    .join(items, items.c.key == events.c.item_key)
    .join(event_types, event_types.c.key == events.c.type_key)
)


def count_records(connection: sa.Connection) -> Counts:
    queries = [
        sa.select(sa.func.count(users.c.id)),
        sa.select(sa.func.count()).where(items.c.presence == "present"),
        sa.select(state.c.event_count),
        sa.select(sa.func.count()).select_from(links),
        sa.select(sa.func.count()).select_from(trust),
    ]
    return Counts(*(connection.execute(query).scalar_one() for query in queries))


def read_user(connection: sa.Connection, id: str, limit: int) -> Record:
    key = known_user(connection, id)
    theirs = events.c.user_key == key
    newest = _EVENTS.where(theirs).order_by(events.c.time.desc(), *events.primary_key).limit(limit)
    trusted = _pairs(trust, users).where(trust.c.source == key)
    return {
        "id": id,
        "event_count": connection.scalar(sa.select(sa.func.count()).where(theirs)),
        "events": [_event(*row) for row in connection.execute(newest)],
        "trusts": [other for _, other in connection.execute(trusted)],
    }


def read_all(connection: sa.Connection, kind: Kind) -> Iterator[Record]:
    exports: dict[Kind, tuple[Query, Any]] = {
        "events": (_EVENTS.order_by(*events.primary_key), _event),
        "items": (_ITEMS.where(items.c.presence == "present").order_by(items.c.key), _item),
        "links": (_pairs(links, items), lambda item, related: {"item": item, "related": related}),
        "trust": (_pairs(trust, users), lambda user, trusts: {"user": user, "trusts": trusts}),
    }
    query, record = exports[kind]
    with connection.execute(query, execution_options={"yield_per": 5_000}) as rows:
        for row in rows:
            yield record(*row)


def _pairs(edges: sa.Table, ends: sa.Table) -> Query:
    source, target = ends.alias(), ends.alias()
    return (
        sa.select(source.c.id, target.c.id)
        .join_from(edges, source, source.c.key == edges.c.source)
        .join(target, target.c.key == edges.c.target)
        .order_by(*edges.c)
    )


def _item(
    id: str,
    title: str | None,
    text: str | None,
    tags: str,
    attributes: str,
    hidden: bool,
    published: int,
    expires: int | None,
) -> Record:
    return {
        "id": id,
        "title": title,
        "text": text,
        "tags": orjson.loads(tags),
        "attributes": orjson.loads(attributes),
        "hidden": hidden,
        "published": format_time(published),
        "expires": None if expires is None else format_time(expires),
    }


def _event(
    user: str,
    item: str,
    type: str,
    rating: float | None,
    weight: float,
    time: int,
    review: str | None,
) -> Record:
    return {
        "user": user,
        "item": item,
        "type": type,
        "rating": rating,
        "weight": weight,
        "timestamp": None if time == UNDATED else format_time(time),
        "review": review,
    }
