"""The records in memory, kept in step with the store.

One thread reads and changes a state. To prepare something slow, give another thread a `copy`.
"""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import Array, CSRMatrix, Indices, Mask
from braid.changes import EVENT, Changes, Events, StoredItem, strengths_by_key
from braid.feedback import Pairs, pairs
from braid.growable import GrowableArray
from braid.live.catalogue import Catalogue
from braid.live.event_log import EventLog
from braid.live.graph import Graph


class Touched(NamedTuple):
    """Whom a change concerns, as sorted keys."""

    users: Indices
    """Those whose events or trust changed."""
    items: Indices
    """Those whose record, events, or links at either end changed."""
    edited: Indices
    """Those of them whose record or links changed."""


class State:
    def __init__(self, changes: Changes) -> None:
        self.number = changes.number
        self.event_types = changes.event_types
        self.strengths = strengths_by_key(changes.event_types)
        self.catalogue = Catalogue()
        self.catalogue.apply(changes.items)
        self.events = EventLog(changes.events)
        self.links = Graph(changes.links)
        self.trust = Graph(changes.trust)
        self.users: list[str | None] = []
        """The id at each key; None for a user who is gone."""
        self.user_keys: dict[str, int] = {}
        self.user_exists = GrowableArray(np.empty(0, np.bool_))
        self._name_users(changes.users)

    def copy(self) -> Self:
        twin = copy(self)
        twin.catalogue, twin.events = self.catalogue.copy(), self.events.copy()
        twin.links, twin.trust = self.links.copy(), self.trust.copy()
        twin.users, twin.user_keys = self.users.copy(), self.user_keys.copy()
        twin.user_exists = self.user_exists.copy()
        return twin

    def apply(self, changes: Changes) -> Touched:
        former_strengths = self.strengths
        self.number = changes.number
        self.event_types = changes.event_types
        self.strengths = strengths_by_key(changes.event_types)
        self._name_users(changes.users)
        self.catalogue.apply(changes.items)

        removed, added = self.events.apply(changes.events, changes.reloaded)
        users = [removed["user"], added["user"]]
        items = [removed["item"], added["item"]]
        if len(changes.reloaded) or len(changes.trust):
            users.append(self.trust.replace(changes.reloaded, changes.trust)[:, 0])
        edited = np.array([item.key for item in changes.items], np.int32)
        if changes.items:
            edited = np.union1d(edited, self.links.replace(edited, changes.links))
        if not np.array_equal(former_strengths, self.strengths[: len(former_strengths)]):
            users.append(np.arange(self.user_count, dtype=np.int32))
            items.append(np.arange(self.item_count, dtype=np.int32))
        everyone, everything = np.concatenate(users), np.concatenate([*items, edited])
        return Touched(np.unique(everyone), np.unique(everything), edited)

    def compact(self) -> None:
        """Give back the memory of what was removed or replaced. Reads everything."""
        for part in (self.events, self.links, self.trust):
            part.compact()

    @property
    def item_count(self) -> int:
        return len(self.catalogue.items)

    @property
    def user_count(self) -> int:
        return len(self.users)

    def item(self, key: int) -> StoredItem:
        return self.catalogue.items[key]

    def user_ids(self) -> list[str]:
        return [user for user in self.users if user is not None]

    def events_of_user(self, key: int | None) -> Events:
        """Return a user's events. None stands for a visitor who has none."""
        return np.empty(0, EVENT) if key is None else self.events.of_user(key)

    def events_of_users(self, keys: Indices) -> Events:
        return self.events.of_users(keys)

    def events_of_items(self, keys: Indices) -> Events:
        return self.events.of_items(keys)

    def pairs_of_users(self, users: Indices) -> Pairs:
        return pairs(self.events_of_users(users), self.strengths)

    def pairs_of_items(self, items: Indices) -> Pairs:
        return pairs(self.events_of_items(items), self.strengths)

    def is_action(self, events: Events) -> Mask:
        """Return which events are something that the user did, unlike an impression."""
        has_strength: Mask = self.strengths[events["type"]] != 0
        return has_strength

    def text_fingerprints(self, items: Indices) -> Array:
        """Return a hash of each item's title, text and tags."""
        fingerprints: Array = self.catalogue.fingerprints.rows[items]
        return fingerprints

    def links_of(self, items: Indices) -> CSRMatrix:
        """Return a row for each of the sorted items, with its links in both directions."""
        return self.links.neighbours(items)

    def trusts(self, user: int) -> Indices:
        return self.trust.declared_by(user)

    def _name_users(self, users: Mapping[int, str | None]) -> None:
        self.users += [None] * (max(users, default=-1) + 1 - len(self.users))
        for key, user in users.items():
            # An erased user's id may have passed to a new key in the same change.
            if (former := self.users[key]) is not None and self.user_keys.get(former) == key:
                del self.user_keys[former]
            self.users[key] = user
            if user is not None:
                self.user_keys[user] = key
        self.user_exists.reach(len(self.users), False)
        self.user_exists.rows[list(users)] = [user is not None for user in users.values()]
