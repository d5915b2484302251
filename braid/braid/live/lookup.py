"""Reading the state back: its counts, one item, and pages of items, users and tags.

The pages come from scans that only read lists, so they may run beside the state's own thread.
"""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Annotated

from pydantic import Field
from typing_extensions import TypedDict

from braid.changes import Attribute, StoredItem
from braid.live.search import Page, Place, SearchQuery, search
from braid.live.state import State
from braid.records import format_vector
from braid.times import format_time

Total = Annotated[int, Field(description="How many there are in all.", examples=[1])]


class Paged(TypedDict):
    total: Total
    next: Annotated[str | None, Field(description="The `cursor` of the next page, if any.")]


class FoundItem(TypedDict):
    id: str
    title: str | None
    tags: list[str]
    attributes: dict[str, Attribute]
    hidden: bool
    published: str
    published_given: Annotated[
        bool, Field(description="False if `published` is only the time when the item arrived.")
    ]
    expires: str | None


class FoundItems(Paged):
    items: list[FoundItem]


class ItemRecord(FoundItem):
    text: str | None
    links: list[str]
    vector: list[float] | None


class FoundUser(TypedDict):
    id: str


class FoundUsers(Paged):
    users: list[FoundUser]


class FoundTag(TypedDict):
    tag: str
    items: Annotated[int, Field(description="How many items have it.")]


class FoundTags(TypedDict):
    tags: list[FoundTag]
    total: Total


def counts(state: State) -> dict[str, int]:
    """Return how many records there are of each kind."""
    return {
        "users": len(state.user_keys),
        "items": len(state.catalogue.keys),
        "events": len(state.events),
        "links": len(state.links),
        "trust": len(state.trust),
    }


def read_item(state: State, item_id: str) -> ItemRecord:
    """Return an item as a record that could be posted again."""
    item = state.item(state.catalogue.key(item_id))
    links = [state.item(key).id for key in state.links.declared_by(item.key).tolist()]
    vector = None if item.vector is None else format_vector(item.vector)
    return {**_summary(item), "text": item.text, "links": links, "vector": vector}


def search_items(state: State, text: str | None, n: int, cursor: str | None = None) -> FoundItems:
    """Return a page of the items whose id or title matches a text, or else of all the items."""
    items = state.catalogue.items

    def names(first_key: int) -> Iterator[tuple[int, str]]:
        for key in range(first_key, len(items)):
            item = items[key]
            if item.presence == "present":
                yield key, item.title or item.id

    page = _page(names, state.catalogue.keys, text, n, cursor)
    found = [_summary(items[key]) for key in page.keys]
    return {"items": found, "total": page.total, "next": page.next}


def search_users(state: State, text: str | None, n: int, cursor: str | None = None) -> FoundUsers:
    """Return a page of the users whose id matches a text, or else of all the users."""
    users = state.users

    def names(first_key: int) -> Iterator[tuple[int, str]]:
        for key in range(first_key, len(users)):
            if user_id := users[key]:
                yield key, user_id

    page = _page(names, state.user_keys, text, n, cursor)
    found: list[FoundUser] = [{"id": user_id} for key in page.keys if (user_id := users[key])]
    return {"users": found, "total": page.total, "next": page.next}


def search_tags(state: State, text: str | None, n: int) -> FoundTags:
    """Return the tags that match a text, or any tags: the best matches, and then the most used."""
    items = (item for item in state.catalogue.items if item.presence == "present")
    item_counts = Counter(tag for item in items for tag in item.tags)

    query = SearchQuery(text) if text and text.strip() else None
    matches = []
    for tag, item_count in item_counts.items():
        match = query.match(tag) if query else 0
        if match is not None:
            matches.append((match, -item_count, tag))

    best = [tag for _, _, tag in heapq.nsmallest(n, matches)]
    found: list[FoundTag] = [{"tag": tag, "items": item_counts[tag]} for tag in best]
    return {"tags": found, "total": len(matches)}


def _page(
    names: Callable[[int], Iterator[tuple[int, str]]],
    keys: Mapping[str, int],
    text: str | None,
    n: int,
    cursor: str | None,
) -> Page:
    """Return a page of a search, or without a text, of all the keys in their order.

    `names` yields each key, from the one that it is given, with its name. `keys` has them by id.
    """
    after = Place.of_cursor(cursor)
    if text and text.strip():
        return search(names(0), text, keys.get(text), n, after)

    places = [Place(0, 0, key) for key, _ in islice(names(after.key + 1), n + 1)]
    return Page.of(places, n, len(keys))


def _summary(item: StoredItem) -> FoundItem:
    return {
        "id": item.id,
        "title": item.title,
        "tags": list(item.tags),
        "attributes": dict(item.attributes),
        "hidden": item.hidden,
        "published": format_time(item.published),
        "published_given": item.published_given,
        "expires": None if item.expires is None else format_time(item.expires),
    }
