"""Reading the state back: counts, an item, and items or users by what a person types.

The searches are linear scans that only read lists, so they may run beside the state's own thread.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import TypeVar

from typing_extensions import TypedDict

from braid.changes import Attribute, StoredItem
from braid.live.state import State
from braid.records import format_vector
from braid.times import format_time

_Found = TypeVar("_Found")
_CONSIDERED = 1_000  # matches, after which the scan stops
_WORDS = 16


class FoundItem(TypedDict):
    id: str
    title: str | None
    tags: list[str]
    attributes: dict[str, Attribute]
    hidden: bool
    published: str
    expires: str | None


class FoundItems(TypedDict):
    items: list[FoundItem]


class ItemRecord(FoundItem):
    text: str | None
    links: list[str]
    vector: list[float] | None


class FoundUser(TypedDict):
    id: str


class FoundUsers(TypedDict):
    users: list[FoundUser]


def counts(state: State) -> dict[str, int]:
    return {
        "users": len(state.user_keys),
        "items": len(state.catalogue.keys),
        "events": len(state.events),
        "links": len(state.links),
        "trust": len(state.trust),
    }


def read_item(state: State, item_id: str) -> ItemRecord:
    """The item as a record that could be posted again."""
    item = state.item(state.catalogue.key(item_id))
    links = [state.item(key).id for key in state.links.declared_by(item.key).tolist()]
    vector = None if item.vector is None else format_vector(item.vector)
    return {**_outline(item), "text": item.text, "links": links, "vector": vector}


def search_items(state: State, query: str | None, n: int) -> FoundItems:
    """The item with this id, then those whose title (or id, if untitled) has the query's words."""
    present = (item for item in state.catalogue.items if item.presence == "present")
    found = _matches(present, lambda item: item.title or item.id, query or "")
    if (key := state.catalogue.keys.get(query or "")) is not None:
        found = [state.item(key), *(item for item in found if item.key != key)]
    return {"items": [_outline(item) for item in found[:n]]}


def search_users(state: State, query: str | None, n: int) -> FoundUsers:
    """The user with this id, then those whose id has the query's words."""
    found = _matches((user for user in state.users if user), str, query or "")
    if query and query in state.user_keys:
        found = [query, *(user for user in found if user != query)]
    return {"users": [{"id": user} for user in found[:n]]}


def _outline(item: StoredItem) -> FoundItem:
    return {
        "id": item.id,
        "title": item.title,
        "tags": list(item.tags),
        "attributes": dict(item.attributes),
        "hidden": item.hidden,
        "published": format_time(item.published),
        "expires": None if item.expires is None else format_time(item.expires),
    }


def _matches(pool: Iterable[_Found], name: Callable[[_Found], str], query: str) -> list[_Found]:
    """Names that start with the query come first, then the shortest."""
    query = query.casefold().strip()
    for word in query.split()[:_WORDS]:
        pool = _having(pool, name, word)
    found = list(islice(pool, _CONSIDERED))
    if query:
        found.sort(key=lambda one: (not name(one).casefold().startswith(query), len(name(one))))
    return found


def _having(pool: Iterable[_Found], name: Callable[[_Found], str], word: str) -> Iterable[_Found]:
    return (one for one in pool if word in name(one).casefold())
