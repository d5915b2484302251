"""Imports that are stored in steps. The sizes are scaled down, so that a few records take many."""

import random

import pytest
import sqlalchemy as sa

from braid.errors import ConflictError, InvalidError, UnavailableError
from braid.records import Item, User
from braid.store import Store, Tally, imports
from braid.store.kinds import KINDS
from braid.store.schema import import_blocks
from braid.store.writes import DeleteItem, EraseUser, MergeUsers, PutItems, PutRecords
from braid_migrations import prepare
from braid_migrations.backups import back_up, restore
from tests.braid.store.sample_events import (
    event,
    import_events,
    import_links,
    import_trust,
    post_events,
    weights,
)
from tests.braid.store.stepping import KilledError, before_steps, kill_at, scale_down

LOG = [event(f"u{n // 3}", f"i{n % 7}", weight=2) for n in range(30)]


@pytest.fixture(autouse=True)
def _in_steps(monkeypatch):
    scale_down(monkeypatch)


def journal_size(store):
    with store.database.reading() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(import_blocks))


def import_a_site(store):
    """Import records of each kind twice over, some of which bear on each other. Returns tallies."""
    chance = random.Random(0)
    users = ["guest", "member", "gone", "ann", "bob"]
    ids = [f"item {n}" for n in range(12)]
    store.write(PutItems([Item(id="item 3", title="Withdrawn")]))
    store.commit([MergeUsers("guest", "member"), EraseUser("gone"), DeleteItem("item 3")])

    def some_item():
        fields = {
            "title": chance.choice([None, "Tent\n日本"]),
            "attributes": {chance.choice("ab"): chance.choice([None, 1, 1.5, True, ["x"]])},
            "links": chance.sample([*ids, "cited"], 2),
            "published": "2020-02-03T04:05:06.789012Z",
            "vector": [chance.random(), 1],
        }
        return Item(id=chance.choice(ids), **dict(chance.sample(list(fields.items()), 2)))

    def some_event():
        fields = {"rating": 4, "review": "Good\n", "id": "order", "value": 0.1, "weight": 6}
        return event(
            chance.choice(users),
            chance.choice(ids[:4]),
            timestamp=chance.choice([None, 1, 2]),
            **dict(chance.sample(list(fields.items()), 1)),
        )

    tallies = []
    for mode in ("add", "replace"):
        profiles = [User(id=chance.choice(users[1:]), attributes={name: 1}) for name in "abcabcabc"]
        tallies += [
            store.import_items([some_item() for _ in range(20)], hide_missing=True, max_hidden=1),
            import_events(store, *(some_event() for _ in range(60)), mode=mode),
            store.import_records("users", profiles),
            import_links(store, [chance.sample(ids[:4], 2) for _ in range(15)]),
            import_trust(store, [chance.sample(users[1:], 2) for _ in range(15)]),
        ]
    return tallies


def test_steps_store_and_count_what_one_transaction_does(store, tmp_path, monkeypatch):
    monkeypatch.setattr("braid.store.transaction.now", lambda: 1_700_000_000_000_000)
    tallies = import_a_site(store)
    assert store.poll().last_import
    assert journal_size(store) == 0

    monkeypatch.setattr(imports, "MAX_RECORDS_AT_ONCE", 1_000)
    with Store(f"sqlite:///{tmp_path}/at-once.db") as at_once:
        prepare(at_once)
        assert import_a_site(at_once) == tallies
        for kind in KINDS.keys() - {"deleted"}:
            assert list(store.export(kind)) == list(at_once.export(kind))
        assert store.changes().items == at_once.changes().items
        assert store.changes().users == at_once.changes().users
        assert store.counts() == at_once.counts()


def test_a_dry_run_and_a_second_import_change_nothing(store):
    assert import_events(store, *LOG, dry_run=True) == Tally(added=30)
    assert not any(store.counts())

    assert import_events(store, *LOG) == Tally(added=30)
    number = store.poll().number
    assert import_events(store, *LOG) == Tally(present=30)
    assert store.poll().number == number


def test_a_file_that_is_refused_at_its_end_changes_nothing(store):
    import_events(store, event("last", weight=40))
    full = {str(n): n for n in range(1_000)}
    store.write(PutItems([Item(id="full", attributes=full, vector=[1])]))
    before = store.poll().number, store.counts()

    with pytest.raises(ConflictError, match="lower"):
        import_events(store, *LOG, event("last"))
    items = [Item(id=f"new {n}") for n in range(20)]
    for last in (Item(id="full", attributes={"more": 1}), Item(id="long", vector=[1, 2])):
        with pytest.raises(InvalidError):
            store.import_items([*items, last])

    assert (store.poll().number, store.counts()) == before
    assert journal_size(store) == 0


def test_an_import_that_is_killed_at_any_step_stores_all_or_nothing(store):
    outcomes = set()
    for step in range(0, 1_000, 4):
        log = [event(f"{step} {one.user}", one.item) for one in LOG]
        before = store.counts().events
        try:
            with kill_at(store, step):
                import_events(store, *log)
        except KilledError:
            outcomes.add(len(store.training_data().events) - before)
        else:
            break
    assert outcomes == {0, len(LOG)}


def test_the_journal_of_an_import_that_was_never_accepted_is_removed(store, monkeypatch):
    monkeypatch.setattr(store.imports, "_discard", lambda id: None)
    with pytest.raises(KilledError), kill_at(store, when=lambda: journal_size(store) == 2):
        import_events(store, *LOG)

    store.imports.remove_abandoned()
    assert journal_size(store) == 2
    monkeypatch.setattr(imports, "JOURNAL_TIMEOUT", -1)
    store.imports.remove_abandoned()
    assert journal_size(store) == 0
    assert not any(store.counts())


def test_an_interrupted_import_that_adds_counts_once_when_it_is_run_again(store):
    def fill_the_disk():
        if store.counts().events:
            raise UnavailableError("the disk is full")

    with pytest.raises(UnavailableError, match="the rest"), before_steps(store, fill_the_disk):
        import_events(store, *LOG, mode="add")
    store.imports.finish()

    assert import_events(store, *LOG, mode="add") == Tally(added=30)
    assert set(weights(store).values()) == {2}
    assert import_events(store, *LOG, mode="add") == Tally(changed=30)
    assert set(weights(store).values()) == {4}


def test_a_process_that_takes_over_from_a_slow_one_repeats_no_step(store, database_url):
    with (
        Store(database_url) as other,
        before_steps(store, lambda: store.counts().events and other.imports.finish()),
    ):
        assert import_events(store, *LOG, mode="add") == Tally(added=30)
    assert set(weights(store).values()) == {2}


def test_a_backup_that_was_taken_between_steps_restores_the_whole_import(store, tmp_path):
    backup = tmp_path / "backup"

    def back_up_once():
        if store.counts().events and not backup.exists():
            back_up(store.database, backup)

    with before_steps(store, back_up_once):
        import_events(store, *LOG)
    restore(store.database, backup)
    assert store.counts().events < len(LOG)
    assert len(list(store.export("events"))) == len(LOG)


def test_writes_between_steps_are_followed_without_the_import_and_none_is_lost(store):
    seen = [0]

    def write():
        status = store.poll()
        if status.settled == status.number:
            return
        post_events(store, event("u9", f"live {len(seen)}"))
        changes = store.changes(status.number)
        assert (len(changes.events), len(changes.items), len(changes.users)) == (1, 1, 1)
        seen.append(changes.number)
        if store.counts().users > 2:
            store.write(EraseUser("u8"))

    with before_steps(store, write):
        assert import_events(store, *LOG) == Tally(added=27, ignored=3)
    assert len(seen) > 10
    assert store.counts().events == 27 + len(seen) - 1
    assert "u8" not in store.changes().users.values()


def test_a_record_that_a_later_write_rules_out_does_not_stop_an_accepted_import(store):
    def fill_the_last_user():
        if store.counts().users:
            full = User(id="u19", attributes={str(n): n for n in range(1_000)})
            store.write(PutRecords("users", [full]))

    users = [User(id=f"u{n}", attributes={"plan": "paid"}) for n in range(20)]
    with before_steps(store, fill_the_last_user):
        assert store.import_records("users", users) == Tally(added=19, ignored=1)
