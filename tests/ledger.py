"""Records in plain dicts, as an oracle for the live state. It hands out changes as a store does."""

import numpy as np

from braid.changes import EVENT, Changes, EventType, StoredItem

STRENGTHS = {"click": 1.0, "rating": 1.0, "purchase": 4.0, "impression": 0.0, "dislike": -1.0}
TYPES = {name: EventType(key, STRENGTHS[name]) for key, name in enumerate(STRENGTHS)}


class Ledger:
    """User k has the id `u{k}` and item k has `i{k}`."""

    def __init__(self):
        self.types = dict(TYPES)
        self.users = {}
        self.user_attributes = {}
        self.items = {}
        self.events = {}
        self.links = set()
        self.trust = set()
        self._start_change()

    def item(self, key, links=None, **fields):
        """Set some of an item's fields, and replace its links if they are given."""
        self._add_items_up_to(key)
        self.items[key] = self.items[key]._replace(**fields)
        self._changed_items.add(key)
        if links is not None:
            self._add_items_up_to(max(links, default=0))
            self.links = {link for link in self.links if link[0] != key}
            self.links |= {(key, other) for other in links}

    def user(self, key, **attributes):
        """Replace all of a user's attributes."""
        self._add_users_up_to(key)
        self.user_attributes[key] = attributes
        self._changed_users.add(key)

    def event(self, user, item, type="click", time=0, rating=np.nan, weight=1.0):
        self._add_users_up_to(user)
        self._add_items_up_to(item)
        identity = user, item, time, TYPES[type].key
        self.events[identity] = rating, weight
        self._changed_events.add(identity)

    def delete_events(self, user, item=None):
        self._add_users_up_to(user)
        for identity in list(self.events):
            if identity[0] == user and item in (None, identity[1]):
                del self.events[identity]
        self._reloaded.add(user)

    def trusts(self, user, others):
        """Replace all the trust that a user declares."""
        self._add_users_up_to(max([user, *others]))
        self.trust = {edge for edge in self.trust if edge[0] != user}
        self.trust |= {(user, other) for other in others}
        self._reloaded.add(user)

    def erase(self, user):
        self.delete_events(user)
        self._reloaded |= {truster for truster, trusted in self.trust if trusted == user}
        self.trust = {edge for edge in self.trust if user not in edge}
        self.users[user] = None
        self.user_attributes.pop(user, None)
        self._changed_users.add(user)

    def training_data(self):
        """Return all the records. Later changes count from here."""
        self._changed_users = set(self.users)
        self._changed_items = set(self.items)
        self._reloaded = set(self.users)
        return self.changes()

    def changes(self):
        """Return what was written since the last call."""
        events = [
            (*identity, *values)
            for identity, values in sorted(self.events.items())
            if identity in self._changed_events or identity[0] in self._reloaded
        ]
        changes = Changes(
            number=1,
            event_types=dict(self.types),
            users={key: self.users[key] for key in self._changed_users},
            user_attributes={key: self.user_attributes.get(key, {}) for key in self._changed_users},
            items=[self.items[key] for key in sorted(self._changed_items)],
            events=np.array(events, EVENT),
            reloaded=np.array(sorted(self._reloaded), np.int32),
            links=_edges(self.links, self._changed_items),
            trust=_edges(self.trust, self._reloaded),
        )
        self._start_change()
        return changes

    def is_erased(self, user):
        return user in self.users and self.users[user] is None

    def _start_change(self):
        self._changed_users = set()
        self._changed_items = set()
        self._changed_events = set()
        self._reloaded = set()

    def _add_users_up_to(self, last):
        for key in range(len(self.users), last + 1):
            self.users[key] = f"u{key}"
            self._changed_users.add(key)

    def _add_items_up_to(self, last):
        for key in range(len(self.items), last + 1):
            self.items[key] = StoredItem(key, f"i{key}")
            self._changed_items.add(key)


def _edges(edges, declarers):
    return np.array(sorted(edge for edge in edges if edge[0] in declarers), np.int32).reshape(-1, 2)


DAY = 86_400 * 10**6
TAGS = ["red", "green", "blue", "7"]
ATTRIBUTES = {
    "price": [0, 5, 19.5, 20, 20.0, "007", "7", 7, -1, -2, "free"],
    "lang": ["de", "fr", "en", ["de", "en"], []],
    "stock": [True, False],
}


def write_at_random(ledger, random, now, users=12, items=30):
    """Make one write of any kind. `random` is a `random.Random`."""
    user = random.randrange(users)
    item = random.randrange(items)
    kind = random.random()

    if kind < 0.3:
        names = random.sample(list(ATTRIBUTES), random.randint(0, 3))
        ledger.item(
            item,
            links=random.choice([None, random.sample(range(items), random.randint(0, 3))]),
            presence=random.choice(["present"] * 8 + ["cited", "deleted"]),
            tags=random.sample(TAGS, random.randint(0, 2)),
            attributes={name: random.choice(ATTRIBUTES[name]) for name in names},
            hidden=random.random() < 0.1,
            published=now - random.choice([0, 1, 5]) * DAY,
            expires=random.choice([None] * 6 + [now - DAY, now + DAY]),
        )
    elif ledger.is_erased(user):
        return
    elif kind < 0.87:
        time = now - random.choice([0, 1, 5, 40, 400]) * DAY
        type = random.choice(list(TYPES))
        rating = random.randint(1, 5) if type == "rating" else np.nan
        ledger.event(user, item, type, time, rating, random.choice([1.0, 2.0]))
    elif kind < 0.93:
        ledger.delete_events(user, random.choice([None, item, item]))
    elif kind < 0.995:
        others = random.sample(range(users), 2)
        ledger.trusts(user, [other for other in others if not ledger.is_erased(other)])
    else:
        ledger.erase(user)
