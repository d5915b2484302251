import pytest
import sqlalchemy as sa

from braid.errors import InvalidError, NotFoundError
from braid.records import Event, Trust
from braid.store import EventColumns, Tally
from braid.store.schema import metadata
from braid.store.writes import DeleteTrust, EraseUser, MergeUsers, PutEvents, PutTrust
from braid.times import DAY, format_time, now

OLD = [
    Event(user="forget-me", item="a", timestamp="2020-01-01", review="forget-me wrote this"),
    Event(user="forget-me", item="b"),
    Event(user="forget-me", item="c", timestamp="2999-01-01"),
    Event(user="other", item="a"),
]
TRUST = [("forget-me", "other"), ("other", "forget-me")]


@pytest.fixture
def erased(store):
    store.import_events(EventColumns.of(OLD))
    store.import_trust(TRUST)
    store.write(EraseUser("forget-me"))
    return store


def every_row(store):
    with store.database.reading() as connection:
        return repr([connection.execute(sa.select(t)).all() for t in metadata.sorted_tables])


def test_an_erased_user_is_in_no_table(erased):
    assert "other" in every_row(erased)
    assert "forget-me" not in every_row(erased)
    assert erased.counts() == (1, 3, 1, 0, 0)
    assert erased.poll().last_erasure == erased.poll().number
    with pytest.raises(NotFoundError):
        erased.user("forget-me")


def test_old_records_of_an_erased_user_are_counted_and_ignored(erased):
    number = erased.poll().number
    assert erased.import_events(EventColumns.of(OLD)) == Tally(present=1, ignored=3)
    assert erased.import_trust(TRUST) == Tally(ignored=2)
    replay = [PutEvents(OLD[:1]), PutTrust([Trust(user="other", trusts="forget-me")])]
    assert erased.commit(replay) == (number, [0, 0])


def test_a_new_event_after_an_erasure_starts_a_fresh_user(erased):
    assert erased.write(PutEvents([Event(user="forget-me", item="new")])) == 1
    assert erased.write(PutTrust([Trust(user="forget-me", trusts="friend")])) == 1
    erased.import_events(EventColumns.of(OLD))
    erased.import_trust(TRUST)
    user = erased.user("forget-me")
    assert ([event["item"] for event in user["events"]], user["trusts"]) == (["new"], ["friend"])
    assert erased.changes().users == {0: None, 1: "other", 2: "forget-me", 3: "friend"}


def test_events_that_were_dated_in_a_zone_ahead_stay_erased_once_their_time_has_come(
    store, monkeypatch
):
    file = EventColumns.of([Event(user="u", item="a", timestamp=format_time(now() + DAY // 2))])
    store.import_events(file)
    store.write(EraseUser("u"))
    assert store.write(PutEvents([Event(user="u", item="live")])) == 1
    monkeypatch.setattr("braid.store.transaction.now", lambda: now() + DAY)
    assert store.import_events(file) == Tally(ignored=1)


def test_merging_moves_events_and_trust_and_can_be_repeated(store):
    seen = [("guest", "a", 1), ("guest", "b", 1), ("member", "a", 4)]
    store.import_events(EventColumns.of([Event(user=u, item=i, weight=w) for u, i, w in seen]))
    store.import_trust([("guest", "x"), ("y", "guest"), ("guest", "member")])
    assert store.write(MergeUsers("guest", "member")) == 2
    assert store.write(MergeUsers("guest", "member")) == 0
    events = [(event["user"], event["item"], event["weight"]) for event in store.export("events")]
    assert events == [("member", "a", 4), ("member", "b", 1)]
    assert [tuple(t.values()) for t in store.export("trust")] == [("member", "x"), ("y", "member")]
    assert store.counts() == (3, 2, 2, 0, 2)
    with pytest.raises(InvalidError, match="themselves"):
        store.write(MergeUsers("member", "member"))


@pytest.mark.parametrize("imported_again", [False, True])
def test_erasing_a_user_erases_the_visitors_who_were_merged_into_them(store, imported_again):
    users = ["first visit", "second visit", "member", "other"]
    file = EventColumns.of([Event(user=user, item="a") for user in users])
    store.import_events(file)
    store.write(MergeUsers("first visit", "second visit"))
    store.write(MergeUsers("second visit", "member"))
    if imported_again:
        store.import_events(file)
    store.write(EraseUser("member"))
    assert store.import_events(file) == Tally(present=1, ignored=3)
    assert "visit" not in every_row(store)


def test_a_user_reads_back_with_their_newest_events(store):
    store.write(PutEvents([Event(user="u", item=n, timestamp=n, review=f"r{n}") for n in range(3)]))
    store.import_trust([("u", "v"), ("u", "w")])
    assert store.write(DeleteTrust("u", "v")) == 1
    user = store.user("u", limit=2)
    assert [event["review"] for event in user["events"]] == ["r2", "r1"]
    assert (user["event_count"], user["trusts"]) == (3, ["w"])
    assert [review.text for review in store.training_data().reviews] == ["r0", "r1", "r2"]
    with pytest.raises(InvalidError, match="NUL"):
        store.user("u\0")
