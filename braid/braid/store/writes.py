"""The writes that a request can ask for, as values, so that several can share one commit.

Each gives the number of records that it accepted, moved or deleted. One that is refused raises
before it changes anything, which is what makes each all or none without savepoints.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import assert_never

import sqlalchemy as sa

from braid.errors import BraidError
from braid.records import Event, Item, Link, Trust
from braid.store import schema
from braid.store.edges import remove_edges
from braid.store.event_types import declare_types
from braid.store.events import delete_events, put_batches
from braid.store.items import delete_item, put_items, put_links
from braid.store.transaction import Transaction, find_key
from braid.store.users import erase_user, merge_users, put_trust
from braid.times import now


@dataclass(frozen=True)
class PutEvents:
    records: Sequence[Event]
    arrival: int = field(default_factory=now)


@dataclass(frozen=True)
class PutItems:
    records: Sequence[Item]


@dataclass(frozen=True)
class PutLinks:
    records: Sequence[Link]


@dataclass(frozen=True)
class PutTrust:
    records: Sequence[Trust]


@dataclass(frozen=True)
class DeclareTypes:
    strengths: Mapping[str, float]


@dataclass(frozen=True)
class DeleteEvents:
    """Those that match all that is given. An undated event is not `before` any time."""

    user: str | None = None
    item: str | None = None
    type: str | None = None
    before: int | None = None


@dataclass(frozen=True)
class DeleteItem:
    id: str


@dataclass(frozen=True)
class DeleteLink:
    item: str
    related: str


@dataclass(frozen=True)
class DeleteTrust:
    user: str
    trusts: str


@dataclass(frozen=True)
class EraseUser:
    id: str


@dataclass(frozen=True)
class MergeUsers:
    source: str
    into: str


_Single = (
    PutItems
    | PutLinks
    | PutTrust
    | DeclareTypes
    | DeleteEvents
    | DeleteItem
    | DeleteLink
    | DeleteTrust
    | EraseUser
    | MergeUsers
)
Write = PutEvents | _Single


def apply_all(transaction: Transaction, writes: Sequence[Write]) -> list[int | BraidError]:
    outcomes: list[int | BraidError] = []
    for _, neighbours in groupby(writes, type):
        batches = []
        for write in neighbours:
            if isinstance(write, PutEvents):
                batches.append((write.records, write.arrival))
                continue
            try:
                outcomes.append(_apply(transaction, write))
            except BraidError as error:
                outcomes.append(error)
        if batches:
            outcomes += put_batches(transaction, batches)
    return outcomes


def _apply(transaction: Transaction, write: _Single) -> int:
    match write:
        case PutItems(items):
            put_items(transaction, items)
            return len(items)
        case PutLinks(links):
            put_links(transaction, [(link.item, link.related) for link in links])
            return len(links)
        case PutTrust(trust):
            pairs = [(record.user, record.trusts) for record in trust]
            return len(pairs) - put_trust(transaction, pairs, live=True).ignored
        case DeclareTypes(strengths):
            return declare_types(transaction, strengths)
        case DeleteEvents(user, item, type, before):
            return delete_events(transaction, user, item, type, before)
        case DeleteItem(id):
            delete_item(transaction, id)
            return 1
        case DeleteLink(source, target):
            return _delete_edge(transaction, schema.links, schema.items, source, target)
        case DeleteTrust(source, target):
            return _delete_edge(transaction, schema.trust, schema.users, source, target)
        case EraseUser(id):
            erase_user(transaction, id)
            return 1
        case MergeUsers(source, into):
            return merge_users(transaction, source, into)
    assert_never(write)


def _delete_edge(transaction: Transaction, edges: sa.Table, ends: sa.Table, *ids: str) -> int:
    source, target = (find_key(transaction.connection, ends, id) for id in ids)
    chosen = (edges.c.source == source) & (edges.c.target == target)
    return len(remove_edges(transaction, edges, chosen))
