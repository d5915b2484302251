"""`braid serve --demo`: a made-up bookshop with simulated readers, and requests to try on it."""

from datetime import UTC, datetime

from braid.records import Event, Item, Trust
from braid.store import Store, writes
from braid_cli.demo.simulation import simulate

SETTINGS = {"BRAID_PUBLIC_ATTRIBUTES": "price,level"}

_SUGGESTIONS = """\
The demo is a made-up bookshop. Its readers, and all that they did, are simulated.
Open the console at {url} and the storefront at {url}/shop/ or try these:

  # What should a keen baker read next, and why?
  curl '{url}/recommend/reader-7?n=3&explain=true'

  # How would they rate this book?
  curl '{url}/predict?user=reader-7&item=country-loaf'

  # Add a book, and see at once what it resembles.
  curl {url}/items --json \\
    '{{"id": "bagels", "title": "Bagels", "text": "Knead, boil and bake a stiff bread dough."}}'
  curl '{url}/similar/bagels?n=3'

  # Retrain.
  curl -X POST {url}/admin/retrain
"""


def seed(store: Store) -> None:
    """Fill an empty database with a bookshop whose history ends today."""
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    site = simulate(end=midnight)

    store.write(writes.PutItems([Item(**item) for item in site.items]))
    store.write(writes.PutEvents([Event(**event) for event in site.events]))
    store.write(writes.PutRecords("trust", [Trust(**pair) for pair in site.trust]))


def suggestions(url: str) -> str:
    return _SUGGESTIONS.format(url=url)
