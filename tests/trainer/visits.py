"""A simulated site of anonymous visits, in which an item is nearly always followed by the next."""

import random

from braid.records import Event, Item
from braid.store import writes
from braid_trainer.models.default import ranker_choice

ITEMS = 120
VISIT_LENGTH = 5
FIRST_SECOND = 1_600_000_000
SECONDS_BETWEEN_VISITS = 600


def visits(numbers):
    """Return the clicks of these visits, each by a new user."""
    events = []
    for number in numbers:
        chance = random.Random(number)
        item = chance.randrange(ITEMS)
        for position in range(VISIT_LENGTH):
            time = FIRST_SECOND + number * SECONDS_BETWEEN_VISITS + 30 * position
            events.append(Event(user=f"v{number}", item=f"i{item}", timestamp=time))
            item = (item + 1) % ITEMS if chance.random() < 0.9 else chance.randrange(ITEMS)
    return events


def fill(store, visit_count):
    items = [Item(id=f"i{n}", title=f"part{n // 4}", tags=[f"t{n // 20}"]) for n in range(ITEMS)]
    store.write(writes.PutItems(items))
    store.write(writes.PutEvents(visits(range(visit_count))))


def keep_sequence_model(monkeypatch):
    """Have trainings keep the sequence model, though here the counts of transitions do as well."""
    monkeypatch.setattr(ranker_choice, "_compare", lambda *arguments: (True, 0.0))
