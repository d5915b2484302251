"""A simulated site of anonymous visits, in which an item is nearly always followed by the next."""

import random

from braid.records import Event, Item
from braid.store import writes

ITEMS = 120
VISIT_LENGTH = 5
FIRST_SECOND = 1_600_000_000
SECONDS_BETWEEN_VISITS = 600


def visits(numbers, step=1):
    """Return the clicks of these visits, each by a new user who moves `step` items at a time."""
    events = []
    for number in numbers:
        chance = random.Random(number)
        item = chance.randrange(ITEMS)
        for position in range(VISIT_LENGTH):
            time = FIRST_SECOND + number * SECONDS_BETWEEN_VISITS + 30 * position
            events.append(Event(user=f"v{number}", item=f"i{item}", timestamp=time))
            item = (item + step) % ITEMS if chance.random() < 0.9 else chance.randrange(ITEMS)
    return events


def fill(store, visit_count):
    items = [Item(id=f"i{n}", title=f"part{n // 4}", tags=[f"t{n // 20}"]) for n in range(ITEMS)]
    store.write(writes.PutItems(items))
    store.write(writes.PutEvents(visits(range(visit_count))))
