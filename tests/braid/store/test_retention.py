import pytest

from braid.records import User
from braid.store.writes import DeleteEvents, MergeUsers
from braid.times import DAY, format_time, now
from tests.braid.store.sample_events import (
    event,
    exported,
    import_events,
    import_trust,
    post_events,
)

PERIODS = {"view": 90 * DAY, "impression": 7 * DAY}


def aged(days, user="u", type="view"):
    return event(user, f"{days} days", type=type, timestamp=format_time(now() - days * DAY))


def user_ids(store):
    return {user["id"] for user in store.export("users")}


def advance_clock(monkeypatch, days):
    for module in ("transaction", "retention"):
        monkeypatch.setattr(f"braid.store.{module}.now", lambda: now() + days * DAY)


def test_a_purge_takes_only_older_events_of_the_named_types(store):
    old = [aged(91), aged(8, type="impression")]
    kept = [aged(89), aged(6, type="impression"), aged(999, type="purchase"), event(type="view")]
    import_events(store, *old, *kept)

    assert list(store.purge(PERIODS)) == [(2, 0)]
    assert exported(store, "item") == [(one.item,) for one in kept]
    assert store.counts().events == len(kept)


@pytest.mark.parametrize("by_request", [False, True])
def test_users_of_whom_nothing_is_left_are_removed(store, by_request):
    users = ["gone", "described", "truster", "trusted", "buyer"]
    import_events(store, *(aged(91, user) for user in users), aged(91, "buyer", "purchase"))
    store.import_records("users", [User(id="described", attributes={"plan": "paid"})])
    import_trust(store, [("truster", "trusted")])
    number = store.poll().number

    if by_request:
        store.write(DeleteEvents(type="view", before=now()))
    else:
        list(store.purge(PERIODS))
    assert user_ids(store) == set(users) - {"gone"}
    assert store.changes(number).users[0] is None
    assert import_events(store, aged(1, "gone")).added == 1  # A purge is no erasure.


def test_a_merge_waits_for_its_events_for_as_long_as_events_are_kept(store, monkeypatch):
    merges = [("guest", "member"), ("tablet", "ann"), ("tablet", "bob")]
    store.commit([MergeUsers(*merge) for merge in merges])
    list(store.purge(PERIODS))
    assert user_ids(store) == {"member", "ann", "bob"}

    advance_clock(monkeypatch, 91)
    list(store.purge(PERIODS))
    assert user_ids(store) == {"ann", "bob"}


def test_a_purge_takes_short_steps_with_writes_between_them(store, monkeypatch):
    monkeypatch.setattr("braid.store.retention.USERS_PER_STEP", 4)
    monkeypatch.setattr("braid.store.retention.EVENTS_PER_STEP", 6)
    import_events(store, *(aged(91 + n, "heavy") for n in range(6)))
    import_events(store, *(aged(91, user) for user in range(10)))

    purged = []
    for step in store.purge(PERIODS):
        purged.append(step)
        post_events(store, event("9"))
    assert purged == [(6, 1), (4, 4), (4, 4), (2, 1)]
    assert user_ids(store) == {"9"}


def test_the_rows_of_removed_users_go_once_every_follower_knows(store, monkeypatch):
    import_events(store, *(aged(91, user) for user in range(5)))
    number = store.poll().number
    for _ in range(2):
        list(store.purge(PERIODS))
    assert store.changes(number).users == dict.fromkeys(range(5))

    advance_clock(monkeypatch, 1)
    post_events(store, event("new"))
    list(store.purge(PERIODS))
    assert store.changes().users == {5: "new"}
