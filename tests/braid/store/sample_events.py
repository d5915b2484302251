"""Shorthands for the tests that store events."""

from braid.records import Event, Link, Trust
from braid.store import EventColumns
from braid.store.writes import PutEvents


def event(user="u", item="i", **fields):
    return Event(user=user, item=item, **fields)


def import_events(store, *events, **options):
    return store.import_events(EventColumns.of(events), **options)


def import_links(store, pairs):
    return store.import_records("links", [Link(item=item, related=other) for item, other in pairs])


def import_trust(store, pairs):
    return store.import_records("trust", [Trust(user=user, trusts=other) for user, other in pairs])


def post_events(store, *events):
    return store.write(PutEvents(events))


def exported(store, *fields):
    """Return these fields of each exported event."""
    return [tuple(record.get(field) for field in fields) for record in store.export("events")]


def weights(store):
    """Return the total weight of each user and item, as the model gets it."""
    changes = store.changes()
    item_ids = {item.key: item.id for item in changes.items}
    totals = {}
    for user, item, weight in changes.events[["user", "item", "weight"]].tolist():
        pair = changes.users[user], item_ids[item]
        totals[pair] = totals.get(pair, 0) + weight
    return totals
