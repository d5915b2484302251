import pytest

from braid.changes import UNDATED
from braid.errors import InvalidError
from braid.records import Event
from braid.store import EventColumns, Tally
from braid.store.writes import DeclareTypes, DeleteEvents, DeleteItem, PutEvents
from braid.times import now, parse_time


def event(user="u", item="i", **fields):
    return Event(user=user, item=item, **fields)


def load(store, *events, dry_run=False):
    return store.import_events(EventColumns.of(events), dry_run)


def stored(store, *fields):
    return [tuple(record[field] for field in fields) for record in store.export("events")]


def test_events_of_one_identity_add_weights_and_keep_the_last_rating_and_review(store):
    batch = [
        event(type="play", timestamp=1, weight=2, rating=1, review="first"),
        event(type="play", timestamp=2),
        event(type="play", timestamp=1, weight=0.5, rating=0),
        event(type="play", timestamp=1),
    ]
    assert load(store, *batch) == Tally(added=2, combined=2)
    summed = [(one["weight"], one["rating"], one["review"]) for one in store.user("u")["events"]]
    assert summed == [(1, None, None), (3.5, 0, "first")]


def test_sending_the_same_again_changes_nothing(store):
    batch = [event(timestamp=1, weight=0.1), event(timestamp=1), event(timestamp=2, rating=1 / 3)]
    load(store, *batch)
    number = store.poll().number
    assert load(store, *batch) == Tally(present=2, combined=1)
    assert store.commit([PutEvents(batch)]) == (number, [3])


def test_a_stored_event_is_replaced_whole(store):
    load(store, event(rating=5, review="good"), event(item="same"))
    tally = load(store, event(rating=2), event(item="same"), event(item="new"))
    assert tally == Tally(added=1, changed=1, present=1)
    assert stored(store, "item", "rating", "review")[0] == ("i", 2, None)
    assert store.counts().events == 3


def test_an_event_without_a_time_is_undated_in_a_file_and_dated_on_arrival_otherwise(store):
    start = now()
    load(store, event())
    store.write(PutEvents([event()]))
    undated, dated = store.changes().events["time"]
    assert undated == UNDATED
    assert start <= dated <= now()


def test_a_dry_run_counts_and_stores_nothing(store):
    assert load(store, event(), dry_run=True) == Tally(added=1)
    assert store.counts() == (0, 0, 0, 0, 0)
    assert store.poll().number == 0


def test_empty_batches_are_no_writes(store):
    assert load(store) == Tally()
    assert store.commit([PutEvents([])]) == (0, [0])


def test_writes_that_share_a_commit_act_as_if_in_turn_and_fail_alone(store):
    outcomes = store.commit(
        [
            PutEvents([event(timestamp=1, weight=2)]),
            PutEvents([event("lost"), event("lost", type="wish")]),
            PutEvents([event(timestamp=1, weight=2, rating=4, type="click")]),
            DeleteItem("unknown"),
            DeclareTypes({"wish": 2}),
            PutEvents([event("v", type="wish")]),
        ]
    ).outcomes
    assert [getattr(outcome, "status", outcome) for outcome in outcomes] == [1, 422, 1, 404, 1, 1]
    assert "braid event-types" in str(outcomes[1])
    assert stored(store, "user", "type", "rating") == [("u", "click", 4), ("v", "wish", None)]
    assert store.counts().users == 2


def test_an_import_with_an_undeclared_type_stores_nothing(store):
    with pytest.raises(InvalidError, match="'wish' is not declared"):
        load(store, event(), event(type="wish"))
    assert store.poll().number == 0


def test_declaring_a_type_keeps_the_others_and_refuses_a_wild_strength(store):
    before = store.event_types()
    store.write(DeclareTypes({"view": 0, "wish": 2}))
    with pytest.raises(InvalidError, match=r"^bad: "):
        store.write(DeclareTypes({"good": 1, "bad": float("nan")}))
    assert store.event_types() == before | {"view": 0, "wish": 2}


def test_deleting_takes_only_the_events_that_match_everything_given(store):
    load(store, event(), event(timestamp=10), event(timestamp=20), event("v", timestamp=10))
    load(store, event(item="j"), event(item="j", type="like"))
    assert store.write(DeleteEvents(user="nobody")) == 0
    assert store.write(DeleteEvents(user="u", item="nothing")) == 0
    assert store.write(DeleteEvents(user="u", item="j", type="like")) == 1
    assert store.write(DeleteEvents(before=parse_time(20))) == 2
    assert stored(store, "item", "timestamp") == [
        ("i", None),
        ("i", "1970-01-01T00:00:20Z"),
        ("j", None),
    ]
    with pytest.raises(InvalidError, match="`user` or `before`"):
        store.write(DeleteEvents(type="click"))


def test_odd_ids_and_extreme_values_survive(store):
    ids = ["007", "7", "NA", "null", " x", "a/b", '"\\\t\n\x01', "%s ? :x", "😀" * 500]
    batch = [event(id, id, rating=-1e9, weight=1e-12, timestamp="0001-01-01") for id in ids]
    load(store, *batch)
    assert load(store, *batch) == Tally(present=len(ids))
    assert stored(store, "user", "item") == [(id, id) for id in ids]
    first = store.changes().events[0].item()
    assert first[2] == -62_135_596_800 * 10**6
    assert first[4:] == pytest.approx((-1e9, 1e-12), abs=0, rel=1e-6)


def test_a_large_import_is_merged_in_parts_and_read_back_in_order(store):
    batch = [event(n % 2_500, n % 7, timestamp=n) for n in range(6_000)]
    load(store, *batch[::2])
    assert load(store, *batch) == Tally(added=3_000, present=3_000)
    changes = store.changes()
    rows = changes.events[["user", "item", "time"]].tolist()
    assert rows == sorted(rows)
    assert {(changes.users[user], changes.items[item].id, time) for user, item, time in rows} == {
        (e.user, e.item, e.timestamp) for e in batch
    }
