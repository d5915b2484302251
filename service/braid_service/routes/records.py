"""Storing, reading back and deleting items, users, events, links and trust."""

import asyncio
from typing import Annotated, TypeVar

from fastapi import APIRouter, Body, Query
from pydantic import Discriminator, Field, Tag
from typing_extensions import TypedDict

from braid import limits
from braid.answer_fields import ItemId, Title
from braid.errors import ForbiddenError
from braid.lists.options import Length
from braid.live import lookup
from braid.records import Event, Id, Item, Label, Link, Time, Trust, TypeName, User
from braid.store import writes
from braid.store.readback import EventRecord, UserProfile
from braid_service.access import token_limits
from braid_service.access.callers import CurrentCaller, Role, open_to
from braid_service.protocol.lean_route import Strict, routes_open_to
from braid_service.service import CurrentService

router = APIRouter(route_class=routes_open_to(Role.API_KEY), tags=["Records"])

_Record = TypeVar("_Record")
OneOrMany = Annotated[
    Annotated[_Record, Tag("record")]
    | Annotated[
        list[_Record], Field(max_length=limits.MAX_BATCH_SIZE, fail_fast=True), Tag("records")
    ],
    Discriminator(lambda body: "records" if isinstance(body, list) else "record"),
]

_ITEM = {"id": "bagels", "title": "Bagels", "tags": ["baking"], "attributes": {"price": 12}}
_EVENT = {"user": "reader-7", "item": "bagels", "rating": 5, "timestamp": "2026-01-15T09:30:00Z"}
_USER = {"id": "reader-7", "attributes": {"country": "de", "plan": "family"}}
_LINK = {"item": "bagels", "related": "sourdough"}
_TRUST = {"user": "reader-7", "trusts": "reader-8"}


class Search(Strict):
    q: Label | None = Field(None, description="An id, or words to look for.")
    n: Length = 20


class PagedSearch(Search):
    cursor: Label | None = Field(None, description="A former answer's `next`, with the same `q`.")


class LatestEvents(Strict):
    n: int = Field(
        1_000, ge=1, le=limits.MAX_BATCH_SIZE, description="How many of the latest events."
    )
    offset: int = Field(0, ge=0, lt=2**31, description="How many newer events to pass over.")


class EventFilter(Strict):
    user: Id | None = None
    item: Id | None = None
    type: TypeName | None = None
    before: Time | None = None


class OfItem(Strict):
    item: Id = Field(examples=["sourdough"])


class Merge(Strict):
    source: Id = Field(alias="from", examples=["visitor-3f2a"])


class Stored(TypedDict):
    stored: Annotated[int, Field(examples=[1])]


class Deleted(TypedDict):
    deleted: Annotated[int, Field(examples=[1])]


class Moved(TypedDict):
    moved: Annotated[int, Field(description="Events.", examples=[3])]


class LinkedItem(TypedDict):
    id: ItemId
    title: Title
    cited: Annotated[bool, Field(description="Only links name it, so it is not in the catalogue.")]


class LinkedItems(TypedDict):
    items: list[LinkedItem]


class UserEvent(EventRecord):
    title: Title


class UserRecord(UserProfile):
    events: Annotated[list[UserEvent], Field(description="Newest first.")]


def _as_list(body: _Record | list[_Record]) -> list[_Record]:
    return body if isinstance(body, list) else [body]


@router.post("/events")
@open_to(Role.TOKEN)
async def store_events(
    service: CurrentService,
    caller: CurrentCaller,
    body: Annotated[OneOrMany[Event], Body(examples=[_EVENT])],
) -> Stored:
    """Store one event or an array, all or none. With an `id` or `timestamp`, a retry is safe."""
    events = _as_list(body)
    if caller.is_token:
        token_limits.check_events(caller, events, await service.follower.current())
        service.gate.rate_limit.charge(caller.account, max(len(events) - 1, 0))

    write = writes.PutEvents(events, follows_merges=not caller.is_token)
    return {"stored": await service.writer.write(write)}


@router.delete("/events")
async def delete_events(
    service: CurrentService, caller: CurrentCaller, query: Annotated[EventFilter, Query()]
) -> Deleted:
    """Remove the events that match. It needs `user`, or `before` and the admin key."""
    if query.user is None and query.before is not None and caller.role < Role.ADMIN:
        raise ForbiddenError("Authorization: deleting events without `user` needs the admin key")
    return {"deleted": await service.writer.write(writes.DeleteEvents(**dict(query)))}


@router.post("/items")
async def store_items(
    service: CurrentService, body: Annotated[OneOrMany[Item], Body(examples=[_ITEM])]
) -> Stored:
    """Store one item or an array, all or none. Fields that are left out keep their values."""
    return {"stored": await service.writer.write(writes.PutItems(_as_list(body)))}


@router.get("/items")
async def find_items(
    service: CurrentService, query: Annotated[PagedSearch, Query()]
) -> lookup.FoundItems:
    """Search by id or title, or page through all the items. Unlisted ones are included."""
    state = (await service.follower.current()).state
    return await asyncio.to_thread(lookup.search_items, state, query.q, query.n, query.cursor)


@router.get("/items/{id:id}")
async def read_item(service: CurrentService, id: Id) -> lookup.ItemRecord:
    """Return the item as it is stored."""
    return lookup.read_item((await service.follower.current()).state, id)


@router.delete("/items/{id:id}")
async def delete_item(service: CurrentService, id: Id) -> Deleted:
    """Remove an item's content and links. Its events stay in users' histories."""
    return {"deleted": await service.writer.write(writes.DeleteItem(id))}


@router.get("/tags")
async def find_tags(service: CurrentService, query: Annotated[Search, Query()]) -> lookup.FoundTags:
    """Suggest the items' tags: the best matches first, and then the most used."""
    state = (await service.follower.current()).state
    return await asyncio.to_thread(lookup.search_tags, state, query.q, query.n)


@router.post("/users")
async def store_users(
    service: CurrentService, body: Annotated[OneOrMany[User], Body(examples=[_USER])]
) -> Stored:
    """Store one user or an array, all or none. Attributes that are left out keep their values."""
    return {"stored": await service.writer.write(writes.PutRecords("users", _as_list(body)))}


@router.get("/users")
async def find_users(
    service: CurrentService, query: Annotated[PagedSearch, Query()]
) -> lookup.FoundUsers:
    """Search by id, or page through all the users."""
    state = (await service.follower.current()).state
    return await asyncio.to_thread(lookup.search_users, state, query.q, query.n, query.cursor)


@router.get("/users/{id:id}")
async def read_user(
    service: CurrentService, id: Id, query: Annotated[LatestEvents, Query()]
) -> UserRecord:
    """Return a user's attributes, their latest events and whom they trust."""
    user = await service.ask(service.store.user, id, query.n, query.offset)
    catalogue = (await service.follower.current()).state.catalogue

    def with_title(event: EventRecord) -> UserEvent:
        key = catalogue.keys.get(event["item"])
        return {**event, "title": None if key is None else catalogue.items[key].title}

    return {**user, "events": [with_title(event) for event in user["events"]]}


@router.delete("/users/{id:id}")
async def erase_user(service: CurrentService, id: Id) -> Deleted:
    """Erase all that came under this id, and keep its old records out. This cannot be undone."""
    return {"deleted": await service.writer.write(writes.EraseUser(id))}


@router.post("/users/{id:id}/merge")
async def merge_users(service: CurrentService, id: Id, body: Merge) -> Moved:
    """Move a visitor's records, and those still to come, to the user who has signed in."""
    if service.follower.placements.has_experiments:  # Who keeps which variant depends on them.
        await service.counts.wait_for_all_workers()
    return {"moved": await service.writer.write(writes.MergeUsers(body.source, id))}


@router.post("/links")
async def store_links(
    service: CurrentService, body: Annotated[OneOrMany[Link], Body(examples=[_LINK])]
) -> Stored:
    """Store one link between items or an array, all or none."""
    return {"stored": await service.writer.write(writes.PutRecords("links", _as_list(body)))}


@router.get("/links")
async def read_links(service: CurrentService, query: Annotated[OfItem, Query()]) -> LinkedItems:
    """Return the items that this one links to, with their titles."""
    state = (await service.follower.current()).state
    keys = state.links.declared_by(state.catalogue.key(query.item))
    return {
        "items": [
            {"id": item.id, "title": item.title, "cited": item.presence != "present"}
            for item in map(state.item, keys.tolist())
        ]
    }


@router.delete("/links")
async def delete_link(service: CurrentService, query: Annotated[Link, Query()]) -> Deleted:
    """Remove the link that `item` declared to `related`."""
    return {"deleted": await service.writer.write(writes.DeleteLink(query.item, query.related))}


@router.post("/trust")
async def store_trust(
    service: CurrentService, body: Annotated[OneOrMany[Trust], Body(examples=[_TRUST])]
) -> Stored:
    """Store that one user trusts another, or an array of such pairs, all or none."""
    return {"stored": await service.writer.write(writes.PutRecords("trust", _as_list(body)))}


@router.delete("/trust")
async def delete_trust(service: CurrentService, query: Annotated[Trust, Query()]) -> Deleted:
    """Remove one user's trust in another."""
    return {"deleted": await service.writer.write(writes.DeleteTrust(query.user, query.trusts))}
