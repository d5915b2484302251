import pytest
import sqlalchemy as sa

from braid.errors import ConflictError, NotFoundError
from braid.records import Trust, User
from braid.store import Deletion, Store, Tally
from braid.store.schema import metadata
from braid.store.writes import EraseUser, MergeUsers, PutEvents, PutRecords
from braid.times import DAY, format_time, now
from braid_migrations import prepare
from tests.braid.store.sample_events import (
    event,
    exported,
    import_events,
    import_trust,
    post_events,
    weights,
)

OLD_EVENTS = [
    event("forget-me", "a", timestamp="2020-01-01", review="forget-me wrote this"),
    event("forget-me", "b"),
    event("forget-me", "c", timestamp="2999-01-01"),
    event("other", "a"),
]
OLD_TRUST = [("forget-me", "other"), ("other", "forget-me")]
OLD_USERS = [User(id="forget-me", attributes={"name": "forget-me"})]


def import_old_records(store):
    return [
        import_events(store, *OLD_EVENTS),
        import_trust(store, OLD_TRUST),
        store.import_records("users", OLD_USERS),
    ]


@pytest.fixture
def erased(store):
    import_old_records(store)
    assert store.write(EraseUser("forget-me")) == 1
    return store


@pytest.fixture
def elsewhere(tmp_path):
    """Another database, whose erasures are imported."""
    with Store(f"sqlite:///{tmp_path / 'elsewhere.db'}") as store:
        prepare(store)
        yield store


def every_row(store):
    with store.database.reading() as connection:
        return repr([connection.execute(sa.select(t)).all() for t in metadata.sorted_tables])


def deletions_of(store):
    return [Deletion(**record) for record in store.export("deleted")]


def test_an_erased_user_is_in_no_table(erased):
    assert "other" in every_row(erased)
    assert "forget-me" not in every_row(erased)
    assert erased.counts() == (1, 3, 1, 0, 0)
    assert erased.poll().last_erasure == erased.poll().number
    with pytest.raises(NotFoundError):
        erased.user("forget-me")


def test_old_records_of_an_erased_user_are_counted_and_ignored(erased):
    number = erased.poll().number
    tallies = import_old_records(erased)
    assert tallies == [Tally(present=1, ignored=3), Tally(ignored=2), Tally(ignored=1)]

    trust = Trust(user="other", trusts="forget-me")
    replay = [
        PutEvents(OLD_EVENTS[:1]),
        PutRecords("trust", [trust]),
        PutRecords("users", OLD_USERS),
    ]
    assert erased.commit(replay) == (number, [0, 0, 0])


def test_a_new_event_after_an_erasure_starts_a_fresh_user(erased):
    assert post_events(erased, event("forget-me", "new")) == 1
    assert erased.write(PutRecords("trust", [Trust(user="forget-me", trusts="friend")])) == 1
    import_old_records(erased)

    user = erased.user("forget-me")
    assert [one["item"] for one in user["events"]] == ["new"]
    assert (user["trusts"], user["attributes"]) == (["friend"], {})
    assert erased.changes().users == {0: None, 1: "other", 2: "forget-me", 3: "friend"}


def test_events_that_were_dated_in_a_zone_ahead_stay_erased_once_their_time_has_come(
    store, monkeypatch
):
    ahead = event(timestamp=format_time(now() + DAY // 2))
    import_events(store, ahead)
    store.write(EraseUser("u"))
    assert post_events(store, event(item="live")) == 1

    monkeypatch.setattr("braid.store.transaction.now", lambda: now() + DAY)
    assert import_events(store, ahead) == Tally(ignored=1)


def test_an_erasure_is_remembered_before_any_record_names_the_user(store):
    assert store.write(EraseUser("forget-me")) == 0
    import_old_records(store)
    assert "forget-me" not in every_row(store)


@pytest.mark.parametrize("merged_first", [False, True])
def test_erasing_a_user_erases_the_visitors_who_were_merged_into_them(store, merged_first):
    log = [event(user) for user in ("first visit", "second visit", "member", "other")]
    merges = [MergeUsers("first visit", "second visit"), MergeUsers("second visit", "member")]
    if not merged_first:
        import_events(store, *log)
    store.commit(merges)
    store.write(EraseUser("member"))

    store.commit(merges)  # a late retry
    assert import_events(store, *log).ignored == 3
    assert "visit" not in every_row(store)
    assert "member" not in every_row(store)


@pytest.mark.parametrize("merged_first", [False, True])
def test_erasing_a_merged_id_erases_what_came_under_it_and_only_that(store, merged_first):
    if merged_first:
        store.write(MergeUsers("guest", "member"))
    log = [
        event("guest", "theirs", review="a guest's words"),
        event("guest", "both", timestamp=5, weight=6, review="a guest's words"),
        event("member", "both", timestamp=5),
        event("earlier visit", "kept"),
    ]
    import_events(store, *log)
    import_trust(store, [("guest", "x"), ("x", "guest"), ("member", "y")])
    store.import_records("users", [User(id=id, attributes={id: 1}) for id in ("guest", "member")])
    store.commit([MergeUsers("earlier visit", "guest"), MergeUsers("guest", "member")])
    post_events(store, event("guest", "late"))

    assert store.write(EraseUser("guest")) == 1
    import_events(store, *log)
    assert weights(store) == {("member", "both"): 1, ("member", "kept"): 1}
    assert list(store.export("trust")) == [{"user": "member", "trusts": "y"}]
    assert "guest" not in every_row(store)
    assert store.user("member")["attributes"] == {"member": 1}


def share_a_device(store):
    """Ann browses and signs in, and Bob signs in later and browses. Returns the device's log."""
    log = [event("tablet", "ann's", timestamp=1), event("tablet", "bob's", timestamp=2)]
    post_events(store, log[0], event("bob", "own"))
    store.commit([MergeUsers("tablet", "ann"), MergeUsers("tablet", "bob")])
    post_events(store, log[1])
    store.write(MergeUsers("tablet", "bob"))
    return log


def test_erasing_one_user_of_a_shared_device_spares_the_other(store):
    log = share_a_device(store)
    store.write(EraseUser("ann"))
    import_events(store, *log)
    post_events(store, event("tablet", "anyone's"))
    assert set(weights(store)) == {("bob", "own"), ("bob", "bob's"), ("tablet", "anyone's")}


def test_imported_erasures_spare_the_other_user_of_a_shared_device(store, elsewhere):
    share_a_device(store)
    share_a_device(elsewhere)
    elsewhere.write(EraseUser("ann"))
    store.import_records("deleted", deletions_of(elsewhere))
    assert set(weights(store)) == {("bob", "own"), ("bob", "bob's")}


def test_imported_erasures_erase_the_users_who_are_stored(store, elsewhere):
    import_old_records(store)
    post_events(store, event("guest", "b"))
    store.write(MergeUsers("guest", "other"))
    elsewhere.commit([EraseUser("forget-me"), EraseUser("guest")])

    assert store.import_records("deleted", deletions_of(elsewhere)) == Tally(added=2)
    assert "forget-me" not in every_row(store)
    assert weights(store) == {("other", "a"): 1}
    assert store.import_records("deleted", deletions_of(elsewhere)) == Tally(present=2)


def test_an_imported_erasure_leaves_later_events_to_a_fresh_user(store, elsewhere):
    import_old_records(store)
    elsewhere.write(EraseUser("forget-me"))
    post_events(store, event("forget-me", "new"))

    store.import_records("deleted", deletions_of(elsewhere))
    assert exported(store, "user", "item") == [("other", "a"), ("forget-me", "new")]
    assert store.changes().users[0] is None


def test_an_exported_alias_is_not_said_to_be_erased_while_its_events_stay(store, elsewhere):
    post_events(elsewhere, event("guest"))
    elsewhere.write(MergeUsers("guest", "member"))
    import_events(store, *(event(**record) for record in elsewhere.export("events")))
    store.import_records("deleted", deletions_of(elsewhere))

    with pytest.raises(ConflictError, match="erase 'member'"):
        store.write(EraseUser("guest"))
    store.write(EraseUser("member"))
    assert store.counts().events == 0
