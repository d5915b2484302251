"""Records that schema 0001 stored, under today's rules."""

import pytest
import sqlalchemy as sa

from braid.errors import ConflictError
from braid.store import Store
from braid.store.database import Lock
from braid.store.writes import EraseUser, MergeUsers
from braid_migrations import run_migrations, upgrade
from tests.braid.store.sample_events import event, import_events, post_events, weights

BLANK_ITEM = {"presence": "present", "arrived": 1, "published": 1, "hidden": False}
BLANK_ITEM |= {"missing": False, "title": None, "tags": "[]", "attributes": "{}"}
ITEMS = {
    "i": {},
    "titled": {"title": "T"},
    "stocked": {"attributes": '{"stock":1}'},
    "without events": {},
    "cited": {"presence": "cited"},
}
CLICK = {"time": 5_000_000, "type_key": 1, "change": 1}


@pytest.fixture
def upgraded(empty_database_url):
    """User `u` has a sum of 7 for item `i`. `guest` was merged into `u`, and then came back."""
    rows = {
        "users": [
            {"key": key, "id": id, "change": 1, "last_reload": 0}
            for key, id in enumerate(["u", "guest"])
        ],
        "aliases": [{"user_key": 0, "id": "guest"}],
        "items": [
            BLANK_ITEM | {"key": key, "id": id, "change": 1} | fields
            for key, (id, fields) in enumerate(ITEMS.items())
        ],
        "events": [
            CLICK | {"user_key": user, "item_key": item, "weight": weight}
            for user, item, weight in [(0, 0, 7), (0, 1, 2), (1, 2, 1)]
        ],
    }
    with Store(empty_database_url) as store:
        with store.database.writing(Lock.SCHEMA) as connection:
            run_migrations(connection, 1)
            schema = sa.MetaData()
            schema.reflect(connection)
            for name, records in rows.items():
                connection.execute(schema.tables[name].insert(), records)
            counters = {"number": 1, "next_user": 2, "next_item": len(ITEMS), "event_count": 3}
            connection.execute(schema.tables["state"].update().values(counters))
        upgrade(store)
        yield store


def test_importing_a_file_from_before_the_upgrade_changes_nothing(upgraded):
    old_file = [event(timestamp=5, weight=weight) for weight in (6, 1)]
    old_file += [event(item="titled", timestamp=5)] * 2
    old_export = [event(timestamp=5, weight=7), event(item="titled", timestamp=5, weight=2)]
    for events in (old_file, old_export):
        import_events(upgraded, *events)
    assert upgraded.poll().number == 1

    grown_file = [event(timestamp=5, weight=3), *old_file, event(item="titled", timestamp=5)]
    for events in (grown_file, old_file, grown_file):
        import_events(upgraded, *events)
        assert weights(upgraded) == {("u", "i"): 10, ("u", "titled"): 3, ("guest", "stocked"): 1}


def test_an_item_had_a_record_unless_events_explain_it(upgraded):
    with_records = {item.id for item in upgraded.changes().items if item.has_record}
    assert with_records == {"titled", "stocked", "without events"}


def test_an_alias_that_became_a_user_again_forwards_once_it_is_merged(upgraded):
    assert upgraded.write(MergeUsers("guest", "u")) == 1
    post_events(upgraded, event("guest", "late"))
    assert {user for user, _ in weights(upgraded)} == {"u"}


def test_an_alias_that_became_a_user_again_is_erased_with_its_owner(upgraded):
    upgraded.write(EraseUser("u"))
    assert (upgraded.counts().users, upgraded.counts().events) == (0, 0)


def test_an_old_alias_is_not_said_to_be_erased_while_its_events_stay(upgraded):
    with pytest.raises(ConflictError, match="Nothing was erased; erase 'u'"):
        upgraded.write(EraseUser("guest"))
    assert upgraded.counts().events == 3
