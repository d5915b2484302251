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


def text(about: str, seed: object = 0) -> str:
    return " ".join(random.Random(f"{about}{seed}").sample(WORDS[about].split(), 6))


def items() -> list[dict]:
    return [
        {"id": f"{about}-{n}", "title": f"On {about} {n}", "text": text(about, n), "tags": [about]}
        for about, n in product(WORDS, ITEMS)
    ]


def events() -> list[dict]:
    """Readers, such as `bread-fan-3`, rate six items of their subject high and one other low."""
    chance, made = random.Random(0), []
    for about, n in product(WORDS, READERS):
        other = chance.choice([name for name in WORDS if name != about])
        rated = {f"{about}-{k}": chance.choice([4, 5]) for k in chance.sample(ITEMS, 6)}
        rated[f"{other}-{chance.choice(ITEMS)}"] = 1
        made += [
            {
                "user": f"{about}-fan-{n}",
                "item": item,
                "rating": rating,
                "timestamp": 1_700_000_000 + chance.randrange(10**6),
            }
            for item, rating in rated.items()
        ]
    return made


def plant(url: str) -> None:
    """Store the site and train on it."""
    trust = [
        Trust(user=f"{about}-fan-{n}", trusts=f"{about}-fan-{n - 1}")
        for about, n in product(WORDS, READERS[1:])
    ]
    with Store(url) as store:
        prepare(store)
        store.write(writes.PutItems([Item(**item) for item in items()]))
        store.write(writes.PutEvents([Event(**event) for event in events()]))
        store.write(writes.PutTrust(trust))
    publish(url)


def publish(url: str, **settings: object) -> int:
    """Train in this process, which spares starting a trainer. Returns the snapshot's id."""
    with Store(url) as store:
        return train(store, Settings(threads=1), "braid", settings)[0]
