"""Simulated visits to the demo's storefront, so that its statistics have something to show.

No list is made for them. How often each placement and variant is clicked is set here, so the
figures say nothing about Braid's models.
"""

import math
from importlib.resources import files
from random import Random

from pydantic import TypeAdapter

from braid.lists.placements import Placement
from braid.measurement.counting import ListCounter
from braid.records import Event
from braid.store import Store, writes
from braid.times import DAY, MINUTE, format_time, now
from braid_cli.demo.catalogue import read_catalogue
from braid_cli.demo.simulation import NEW_BOOKS, Record, draw_reader

SHOPPER_COUNT = 600
DAYS = 14
MAX_VISITS = 4
PURCHASE_SHARE = 0.3
"""Of the books that are opened."""

CLICK_RATES = {
    ("home", "trending"): 0.2,
    ("home", "personal"): 0.36,
    ("bestsellers", ""): 0.06,
    ("bought-together", ""): 0.15,
    ("alike", ""): 0.2,
    ("cart", ""): 0.12,
}
HOME_ROWS = ("home", "bestsellers")
PRODUCT_ROWS = ("bought-together", "alike")
CART_ROWS = ("cart",)


def add_storefront(store: Store, seed: int = 0) -> None:
    """Store the storefront's placements, and two weeks of simulated shoppers."""
    text = files(__package__).joinpath("placements.json").read_bytes()
    store.write(writes.PutPlacements(TypeAdapter(dict[str, Placement]).validate_json(text)))
    placements = store.placements()

    random = Random(seed)
    books = [book for book in read_catalogue() if book.id not in NEW_BOOKS]
    counter = ListCounter()
    events: list[Record] = []
    end = now() - 60 * MINUTE

    for number in range(1, SHOPPER_COUNT + 1):
        shopper = draw_reader(random, f"shopper-{number}", books)
        odds = [math.exp(shopper.interest(book)) for book in books]
        visits = [end - random.randrange(DAYS * DAY) for _ in range(random.randint(1, MAX_VISITS))]

        for time in sorted(visits):
            rows = list(HOME_ROWS)
            while rows:
                source, _ = placements.choose(rows.pop(0), shopper.id)
                list_id = counter.count(source, shopper.id, placements.secret, time)
                if random.random() >= CLICK_RATES[source.placement, source.variant]:
                    continue

                [book] = random.choices(books, odds)
                time += MINUTE
                fields = {"user": shopper.id, "item": book.id, "recommendation": list_id}
                click: Record = fields | {"timestamp": format_time(time)}
                events.append(click)
                rows += PRODUCT_ROWS
                if random.random() < PURCHASE_SHARE:
                    events.append(click | {"type": "purchase", "value": book.price})
                    rows += CART_ROWS

    store.write(writes.AddCounts(counter.take()))
    store.write(writes.PutEvents([Event.model_validate(event) for event in events]))
