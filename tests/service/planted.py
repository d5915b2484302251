"""A small simulated site with three subjects. Each reader keeps to one."""

import random
from itertools import product

from braid.records import Event, Item, Trust
from braid.settings import Settings
from braid.store import Store, writes
from braid_migrations import prepare
from braid_trainer.train import train

WORDS = {
    "bread": "dough yeast flour oven crust knead loaf rye starter proof",
    "stars": "telescope galaxy orbit comet nebula planet eclipse moon quasar cosmos",
    "boats": "sail hull anchor harbour keel mast rudder tide knot voyage",
}
ITEMS = READERS = range(12)


def subject(id: str) -> str:
    return id.partition("-")[0]


def text(topic: str, seed: object = 0) -> str:
    return " ".join(random.Random(f"{topic}{seed}").sample(WORDS[topic].split(), 6))


def items() -> list[dict]:
    return [
        {"id": f"{topic}-{n}", "title": f"On {topic} {n}", "text": text(topic, n), "tags": [topic]}
        for topic, n in product(WORDS, ITEMS)
    ]


def events() -> list[dict]:
    """Return ratings: a reader such as `bread-fan-3` likes six on bread, and dislikes another."""
    rng = random.Random(0)
    ratings = []
    for topic, n in product(WORDS, READERS):
        other = rng.choice([name for name in WORDS if name != topic])
        rated = {f"{topic}-{k}": rng.choice([4, 5]) for k in rng.sample(ITEMS, 6)}
        rated[f"{other}-{rng.choice(ITEMS)}"] = 1
        ratings += [
            {
                "user": f"{topic}-fan-{n}",
                "item": item,
                "rating": rating,
                "timestamp": 1_700_000_000 + rng.randrange(10**6),
            }
            for item, rating in rated.items()
        ]
    return ratings


def plant(url: str) -> None:
    """Store the site and train on it."""
    trust = [
        Trust(user=f"{topic}-fan-{n}", trusts=f"{topic}-fan-{n - 1}")
        for topic, n in product(WORDS, READERS[1:])
    ]
    with Store(url) as store:
        prepare(store)
        store.write(writes.PutItems([Item(**item) for item in items()]))
        store.write(writes.PutEvents([Event(**event) for event in events()]))
        store.write(writes.PutRecords("trust", trust))
    publish(url)


def publish(url: str, **settings: object) -> int:
    """Train in this process, which spares starting a trainer, and return the snapshot's id."""
    with Store(url) as store:
        return train(store, Settings(threads=1), "braid", settings)[0]
