"""An erased user does not come back with a backup."""

import pytest

from braid.records import Event, Trust
from braid.store import Store
from braid.store.writes import EraseUser, MergeUsers, PutEvents, PutRecords
from braid.times import DAY, format_time, now
from tests.braid.store.sample_events import import_trust
from tests.command_line import CommandLine

PEOPLE = ["ann", "ann's phone", "bob", "bob's tablet", "cat", "dan"]
LOG = [{"user": user, "item": f"item {n}", "timestamp": 1} for n, user in enumerate(PEOPLE)]


@pytest.fixture
def braid(store, database_url, tmp_path):
    return CommandLine(database_url, tmp_path)


@pytest.fixture
def backup(braid, store, tmp_path):
    """A backup that holds everyone but Dan, who was erased before it."""
    braid.load("events", LOG)
    import_trust(store, [("cat", "ann"), ("cat", "bob")])
    store.commit([MergeUsers("bob's tablet", "bob"), EraseUser("dan")])
    braid.text("backup", tmp_path / "backup")
    return tmp_path / "backup"


@pytest.fixture
def elsewhere(tmp_path):
    """A new database, as after the first was lost."""
    braid = CommandLine(f"sqlite:///{tmp_path}/new.db", tmp_path)
    braid.text("migrate")
    return braid


def erase_ann_and_the_tablet(braid):
    with Store(braid.database_url) as store:
        store.write(MergeUsers("ann's phone", "ann"))
        store.commit([EraseUser("ann"), EraseUser("bob's tablet"), EraseUser("not yet seen")])


def check_they_are_gone(braid):
    events = [(event["user"], event["item"]) for event in braid.stored("events")]
    assert events == [("bob", "item 2"), ("cat", "item 4")]
    assert braid.stored("trust") == [{"user": "cat", "trusts": "bob"}]
    late_file = [*LOG, {"user": "not yet seen", "item": "item 0", "timestamp": 1}]
    assert braid.load("events", late_file)["ignored"] == 5


def test_a_restore_keeps_the_erasures_of_the_database_that_it_replaces(braid, backup):
    erase_ann_and_the_tablet(braid)
    for _ in range(2):
        braid.text("restore", backup)
        check_they_are_gone(braid)


def test_importing_the_erasures_applies_them_to_a_backup_that_was_restored_elsewhere(
    braid, backup, elsewhere
):
    erase_ann_and_the_tablet(braid)
    elsewhere.text("restore", backup)
    assert "ann" in {event["user"] for event in elsewhere.stored("events")}

    elsewhere.load("deleted", braid.stored("deleted"))
    check_they_are_gone(elsewhere)


def test_erasures_made_in_a_new_database_before_the_restore_are_kept_and_can_be_moved_on(
    braid, backup, elsewhere
):
    """The two databases hash ids under different keys."""
    erase_ann_and_the_tablet(elsewhere)
    elsewhere.text("restore", backup)
    check_they_are_gone(elsewhere)

    braid.load("deleted", elsewhere.stored("deleted"))
    check_they_are_gone(braid)


def test_a_user_who_came_back_before_the_backup_is_restored(braid, store, backup):
    store.write(PutEvents([Event(user="dan", item="new")]))
    braid.text("backup", backup)
    before = store.user("dan")
    braid.text("restore", backup)
    assert store.user("dan") == before


def test_a_second_erasure_is_kept_when_the_first_was_dated_ahead(braid, store, backup):
    store.write(PutEvents([Event(user="eve", item="a", timestamp=format_time(now() + DAY // 2))]))
    store.write(EraseUser("eve"))
    store.write(PutEvents([Event(user="eve", item="b")]))
    braid.text("backup", backup)
    store.write(EraseUser("eve"))

    braid.text("restore", backup)
    assert "eve" not in {event["user"] for event in braid.stored("events")}


@pytest.mark.parametrize("lost", [False, True])
def test_a_restore_brings_back_no_visit_to_a_shared_device_that_was_an_erased_users(
    braid, store, tmp_path, lost
):
    def visit(item):
        store.write(PutEvents([Event(user="tablet", item=item, timestamp=1)]))
        store.write(PutRecords("trust", [Trust(user="tablet", trusts=f"author of {item}")]))
        braid.text("backup", tmp_path / item)

    def after_restoring(name):
        target = braid
        if lost:
            target = CommandLine(f"sqlite:///{tmp_path}/{name}.db", tmp_path)
        target.text("restore", tmp_path / name)
        if lost:
            target.load("deleted", deleted)
        events = {(event["user"], event["item"]) for event in target.stored("events")}
        assert len(target.stored("trust")) == len(events)
        return events

    visit("ann's")
    store.commit([MergeUsers("tablet", "ann"), MergeUsers("tablet", "bob")])
    visit("bob's")
    store.write(MergeUsers("tablet", "bob"))
    visit("ann's again")
    store.commit([MergeUsers("tablet", "ann"), MergeUsers("ann", "ann's new account")])
    visit("anyone's")
    store.write(EraseUser("ann's new account"))
    deleted = braid.stored("deleted")

    assert after_restoring("ann's") == set()
    assert after_restoring("bob's") == {("tablet", "bob's")}
    assert after_restoring("ann's again") == {("bob", "bob's")}
    assert after_restoring("anyone's") == {("bob", "bob's"), ("tablet", "anyone's")}
