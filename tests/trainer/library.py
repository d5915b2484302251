"""A small site with every source, in which readers like their own subject and no other."""

import random
from dataclasses import replace

from braid.changes import Review
from braid.records import Event, Item
from braid.store import writes
from tests.ledger import DAY, Ledger

SUBJECTS = 4
ITEMS = 64
USERS = 200
NEW_ITEMS = range(ITEMS - SUBJECTS, ITEMS)  # one of each subject, without events
WORDS = [
    "oven flour yeast butter dough sugar crust knead",
    "orbit comet nebula galaxy planet telescope star moon",
    "violin chord melody tempo piano choir rhythm opera",
    "harbour anchor sail tide mast rudder keel knot",
]


def subject(key):
    """Of a user or an item."""
    return key % SUBJECTS


def words(topic, chance, count=12):
    return " ".join(chance.choices(WORDS[topic].split(), k=count))


def library():
    ledger = Ledger()
    chance = random.Random(0)
    for item in range(ITEMS):
        shelf = [other for other in range(subject(item), ITEMS, SUBJECTS) if other != item]
        text = words(subject(item), chance)
        tags = [f"subject-{subject(item)}"]
        ledger.item(item, chance.sample(shelf, 2), text=text, tags=tags)
    for user in range(USERS):
        own = range(subject(user), NEW_ITEMS.start, SUBJECTS)
        others = [item for item in range(NEW_ITEMS.start) if item not in own]
        for items, stars in ((chance.sample(own, 8), (4, 5)), (chance.sample(others, 3), (1, 2))):
            for item in items:
                ledger.event(
                    user, item, "rating", chance.randrange(300) * DAY, chance.choice(stars)
                )
        circle = [other for other in range(subject(user), USERS, SUBJECTS) if other != user]
        ledger.trusts(user, chance.sample(circle, 3))
    return ledger


def reviewed(records):
    chance = random.Random(0)
    events = records.events[["user", "item", "time"]][::3].tolist()
    return replace(records, reviews=[Review(*e, words(subject(e[1]), chance, 6)) for e in events])


def fill(store):
    """The items and the ratings, in a database."""
    ledger = library()
    items = [Item(id=item.id, text=item.text, tags=item.tags) for item in ledger.items.values()]
    events = [
        Event(user=f"u{user}", item=f"i{item}", rating=rating, timestamp=time // 10**6)
        for (user, item, time, _), (rating, _) in ledger.events.items()
    ]
    store.write(writes.PutItems(items))
    store.write(writes.PutEvents(events))
