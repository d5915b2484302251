"""The records in memory, kept in step with the store.

One thread reads and changes a state. To prepare something slow, give another thread a copy.
"""

from collections.abc import Mapping
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from braid.arrays import NO_INDICES, Array, CSRMatrix, Indices, Mask, distinct
from braid.changes import EVENT, Attribute, Changes, Events, StoredItem, strengths_by_key
from braid.feedback import Pairs, pairs
from braid.growable import GrowableArray
from braid.live.catalogue import Catalogue
from braid.live.event_log import EventLog
from braid.live.graph import Graph
from braid.steps import Steps


class Touched(NamedTuple):
    """The sorted keys of the users and items that a change concerns."""

    users: Indices
    """The users whose events, trust or attributes changed."""
    items: Indices
    """The items whose record, events, or links at either end changed."""
    edited: Indices
    """The items whose record or links changed."""


class State:
    """All the items, users, events, links and trust, as of the change with this `number`."""

    def __init__(self, changes: Changes) -> None:
        self.number = changes.number
        self.event_types = changes.event_types
        self.strengths = strengths_by_key(changes.event_types)
        self.catalogue = Catalogue()
        self.catalogue.apply(changes.items)
        self.catalogue.count_events(changes.events["item"], NO_INDICES)
        self.events = EventLog(changes.events)
        self.links = Graph(changes.links)
        self.trust = Graph(changes.trust)
        self.users: list[str | None] = []
        """The id at each key, or None for a user who is gone."""
        self.user_keys: dict[str, int] = {}
        self.user_exists = GrowableArray(np.empty(0, np.bool_))
        self._update_users(changes.users)
        self._user_attributes = {key: own for key, own in changes.user_attributes.items() if own}

    def copy_steps(self) -> Steps[Self]:
        """Return an independent state. No change may be applied between the steps."""
        twin = copy(self)
        twin.catalogue = self.catalogue.copy()
        yield
        twin.events = self.events.copy()
        twin.links = self.links.copy()
        twin.trust = self.trust.copy()
        yield
        twin.users = self.users.copy()
        twin.user_exists = self.user_exists.copy()
        yield
        twin.user_keys = self.user_keys.copy()
        yield
        twin._user_attributes = self._user_attributes.copy()
        return twin

    def apply(self, changes: Changes) -> Touched:
        """Follow what was written to the store, and return the users and items that it concerns."""
        former_strengths = self.strengths
        self.number = changes.number
        self.event_types = changes.event_types
        self.strengths = strengths_by_key(changes.event_types)
        self._update_users(changes.users)
        self.catalogue.apply(changes.items)

        removed, added = self.events.apply(changes.events, changes.reloaded)
        self.catalogue.count_events(added["item"], removed["item"])
        users = [removed["user"], added["user"], self._update_attributes(changes.user_attributes)]
        items = [removed["item"], added["item"]]
        if len(changes.reloaded) or len(changes.trust):
            changed_trust = self.trust.replace(changes.reloaded, changes.trust)
            users.append(changed_trust[:, 0])

        edited = np.array([item.key for item in changes.items], np.int32)
        if changes.items:
            edited = np.union1d(edited, self.links.replace(edited, changes.links))
        items.append(edited)

        # A new strength for a type of event changes what everyone's events mean.
        if not np.array_equal(former_strengths, self.strengths[: len(former_strengths)]):
            users.append(np.arange(self.user_count, dtype=np.int32))
            items.append(np.arange(self.item_count, dtype=np.int32))
        return Touched(distinct(np.concatenate(users)), distinct(np.concatenate(items)), edited)

    def compact(self) -> None:
        """Give back the memory of what was removed or replaced. It reads every event."""
        for part in (self.events, self.links, self.trust):
            part.compact()

    @property
    def item_count(self) -> int:
        """The number of item keys, including those of deleted items."""
        return len(self.catalogue.items)

    @property
    def user_count(self) -> int:
        """The number of user keys, including those of users who are gone."""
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
        """Return the users whom a user trusts."""
        return self.trust.declared_by(user)

    def attributes_of(self, user: int | None) -> Mapping[str, Attribute]:
        """Return a user's attributes. None stands for a visitor who has none."""
        return {} if user is None else self._user_attributes.get(user, {})

    def _update_attributes(self, attributes: Mapping[int, Mapping[str, Attribute]]) -> Indices:
        """Replace some users' attributes, and return the users for whom that changed any."""
        changed = [key for key, own in attributes.items() if own != self.attributes_of(key)]
        for key in changed:
            if attributes[key]:
                self._user_attributes[key] = attributes[key]
            else:
                del self._user_attributes[key]
        return np.array(changed, np.int32)

    def _update_users(self, users: Mapping[int, str | None]) -> None:
        user_count = max(users, default=-1) + 1
        self.users += [None] * (user_count - len(self.users))

        for key, user_id in users.items():
            # An erased user's id may have passed to a new key in the same change.
            former_id = self.users[key]
            if former_id is not None and self.user_keys.get(former_id) == key:
                del self.user_keys[former_id]

            self.users[key] = user_id
            if user_id is not None:
                self.user_keys[user_id] = key

        self.user_exists.reach(len(self.users), False)
        self.user_exists.rows[list(users)] = [user_id is not None for user_id in users.values()]
