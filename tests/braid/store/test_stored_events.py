import pytest

from braid.changes import UNDATED
from braid.errors import ConflictError, InvalidError
from braid.records import Event
from braid.store import Tally
from braid.store.writes import DeclareTypes, DeleteEvents, DeleteItem, PutEvents
from braid.times import now, parse_time
from tests.braid.store.sample_events import event, exported, import_events, post_events, weights


def test_events_of_one_identity_add_weights_and_keep_the_last_rating_and_review(store):
    batch = [
        event(type="play", timestamp=1, weight=2, rating=1, review="first"),
        event(type="play", timestamp=2),
        event(type="play", timestamp=1, weight=0.5, rating=0),
        event(type="play", timestamp=1),
    ]
    assert import_events(store, *batch) == Tally(added=2, combined=2)
    summed = [(one["weight"], one["rating"], one["review"]) for one in store.user("u")["events"]]
    assert summed == [(1, None, None), (3.5, 0, "first")]


def test_undated_events_of_one_identity_are_summed_in_the_same_way(store):
    batch = [
        event(type="play", weight=2, rating=1, review="first", value=3),
        event(type="like", recommendation="list"),
        event(type="play", id="apart"),
        event(type="play", weight=0.5, rating=0, value=4),
        event(type="like"),
        event(type="play"),
    ]
    assert import_events(store, *batch) == Tally(added=3, combined=3)
    assert exported(store, "weight", "rating", "review", "value", "recommendation") == [
        (3.5, 0, "first", 7, None),
        (1, None, None, None, None),
        (2, None, None, None, "list"),
    ]


def test_sending_the_same_again_changes_nothing(store):
    batch = [event(timestamp=1, weight=0.1), event(timestamp=1), event(timestamp=2, rating=1 / 3)]
    import_events(store, *batch)
    number = store.poll().number
    assert import_events(store, *batch) == Tally(present=2, combined=1)
    assert store.commit([PutEvents(batch)]) == (number, [3])


def test_an_undated_event_is_replaced_whole(store):
    import_events(store, event(rating=5, review="good"), event(item="same"))
    tally = import_events(store, event(rating=2), event(item="same"), event(item="new"))
    assert tally == Tally(added=1, changed=1, present=1)
    assert exported(store, "item", "rating", "review")[0] == ("i", 2, None)
    assert store.counts().events == 3


def test_an_event_without_a_time_is_undated_in_a_file_and_dated_on_arrival_otherwise(store):
    start = now()
    import_events(store, event())
    store.write(PutEvents([event()]))
    undated, dated = store.changes().events["time"]
    assert undated == UNDATED
    assert start <= dated <= now()


def test_a_dry_run_counts_and_stores_nothing(store):
    assert import_events(store, event(), dry_run=True) == Tally(added=1)
    assert store.counts() == (0, 0, 0, 0, 0)
    assert store.poll().number == 0


def test_empty_batches_are_no_writes(store):
    assert import_events(store) == Tally()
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
    assert exported(store, "user", "type", "rating") == [("u", "click", 4), ("v", "wish", None)]
    assert store.counts().users == 2


def test_an_import_with_an_undeclared_type_stores_nothing(store):
    with pytest.raises(InvalidError, match="'wish' is not declared"):
        import_events(store, event(), event(type="wish"))
    assert store.poll().number == 0


def test_declaring_a_type_keeps_the_others_and_refuses_a_wild_strength(store):
    before = store.event_types()
    store.write(DeclareTypes({"view": 0, "wish": 2}))
    with pytest.raises(InvalidError, match=r"^bad: "):
        store.write(DeclareTypes({"good": 1, "bad": float("nan")}))
    assert store.event_types() == before | {"view": 0, "wish": 2}


def test_deleting_takes_only_the_events_that_match_everything_given(store):
    import_events(
        store, event(), event(timestamp=10), event(timestamp=20), event("v", timestamp=10)
    )
    import_events(store, event(item="j"), event(item="j", type="like"))
    assert store.write(DeleteEvents(user="nobody")) == 0
    assert store.write(DeleteEvents(user="u", item="nothing")) == 0
    assert store.write(DeleteEvents(user="u", item="j", type="like")) == 1
    assert store.write(DeleteEvents(before=parse_time(20))) == 2
    assert exported(store, "item", "timestamp") == [
        ("i", None),
        ("i", "1970-01-01T00:00:20Z"),
        ("j", None),
    ]
    with pytest.raises(InvalidError, match="`user` or `before`"):
        store.write(DeleteEvents(type="click"))


def test_odd_ids_and_extreme_values_survive(store):
    ids = ["007", "7", "NA", "null", " x", "a/b", '"\\\t\n\x01', "%s ? :x", "😀" * 500]
    batch = [event(id, id, rating=-1e9, weight=1e-12, timestamp="0001-01-01") for id in ids]
    import_events(store, *batch)
    assert import_events(store, *batch) == Tally(present=len(ids))
    assert exported(store, "user", "item") == [(id, id) for id in ids]
    first = store.changes().events[0].item()
    assert first[2] == -62_135_596_800 * 10**6
    assert first[4:] == pytest.approx((-1e9, 1e-12), abs=0, rel=1e-6)


def test_a_large_import_is_merged_in_parts_and_read_back_in_order(store):
    batch = [event(n % 2_500, n % 7, timestamp=n) for n in range(6_000)]
    import_events(store, *batch[::2])
    assert import_events(store, *batch) == Tally(added=3_000, present=3_000)
    changes = store.changes()
    rows = changes.events[["user", "item", "time"]].tolist()
    assert rows == sorted(rows)
    assert {(changes.users[user], changes.items[item].id, time) for user, item, time in rows} == {
        (e.user, e.item, e.timestamp) for e in batch
    }


@pytest.mark.parametrize("send", [import_events, post_events])
def test_dated_events_of_different_weights_add_however_they_are_batched(store, send):
    batchings = [[[1, 2, 3]], [[1], [2], [3]], [[3], [1, 2]], [[2, 3], [1]], [[1, 2], [2, 3]]]
    for user, batching in enumerate(batchings):
        for _ in range(2):  # The second round is all retries.
            for batch in batching:
                send(store, *(event(user, timestamp=5, weight=weight) for weight in batch))

    assert list(weights(store).values()) == [6] * len(batchings)
    assert store.counts().events == len(batchings)


def test_a_growing_log_of_identical_events_counts_each_once(store):
    play = event(timestamp=5)
    for count, expected in [(2, 2), (3, 3), (1, 3), (3, 3)]:
        import_events(store, *[play] * count)
        assert weights(store) == {("u", "i"): expected}


def test_a_changed_rating_replaces_and_a_retry_does_not_undo_it(store):
    first = event(type="purchase", timestamp=5, weight=6, rating=3)
    post_events(store, first)
    post_events(store, event(type="purchase", timestamp=5, rating=4, review="fine"))
    post_events(store, event(type="purchase", timestamp=5, rating=5, review="great"))
    post_events(store, first)

    [summed] = store.user("u")["events"]
    assert (summed["weight"], summed["rating"], summed["review"]) == (7, 5, "great")


def test_importing_an_export_changes_nothing(store):
    sums = [event(timestamp=5, weight=weight, value=weight) for weight in (1, 1, 6)]
    import_events(store, *sums, event(), event(), event(timestamp=5, id="a", recommendation="r"))
    number = store.poll().number

    import_events(store, *(Event(**record) for record in store.export("events")))
    assert store.poll().number == number
    assert weights(store) == {("u", "i"): 11}


def test_a_log_without_values_keeps_those_that_were_sent_live(store):
    post_events(store, event(timestamp=5, value=19.5, recommendation="list-1"))
    assert import_events(store, event(timestamp=5)) == Tally(present=1)
    assert exported(store, "value", "recommendation") == [(19.5, "list-1")]


@pytest.mark.parametrize("send", [import_events, post_events])
def test_events_with_different_ids_are_different_and_one_sent_again_replaces(store, send):
    send(store, event(timestamp=5, id="a", weight=2), event(timestamp=5, id="b", weight=2))
    send(store, event(timestamp=5, id="c", weight=2))
    assert store.changes().events["weight"].tolist() == [6]

    send(store, event(timestamp=5, id="a", weight=9), event(timestamp=5, id="a", value=-3))
    send(store, event(timestamp=8, id="b", weight=2))
    assert store.changes().events["weight"].tolist() == [3, 2]
    assert exported(store, "id", "weight", "value") == [
        ("a", 1, -3),
        ("c", 2, None),
        ("b", 2, None),
    ]
    assert store.counts().events == 3


def test_a_retry_with_an_id_needs_no_timestamp(store):
    start = now()
    post_events(store, event(id="order-1"))
    [time] = store.changes().events["time"]
    assert start <= time <= now()

    number = store.poll().number
    post_events(store, event(id="order-1"))
    assert store.poll().number == number


def test_an_import_that_would_lower_undated_weights_stops(store):
    import_events(store, event(weight=40))
    with pytest.raises(ConflictError, match=r"'u' and item 'i' from 40 to 1.*--add.*--replace"):
        import_events(store, event("new"), event(weight=1))
    assert weights(store) == {("u", "i"): 40}

    assert import_events(store, event(weight=45)) == Tally(changed=1)
    assert weights(store) == {("u", "i"): 45}


@pytest.mark.parametrize("timestamp", [None, 5])
@pytest.mark.parametrize(("mode", "expected"), [("add", [42, 80]), ("replace", [2, 40])])
def test_an_import_can_add_to_stored_weights_or_replace_them(store, timestamp, mode, expected):
    unchanged = event(item="j", timestamp=timestamp, weight=40)
    import_events(store, event(timestamp=timestamp, weight=40), unchanged)
    import_events(store, event(timestamp=timestamp, weight=2), unchanged, mode=mode)
    assert list(weights(store).values()) == expected


def test_events_of_one_pair_add_across_the_chunks_of_a_large_import(store, monkeypatch):
    monkeypatch.setattr("braid.store.event_merge.CHUNK_SIZE", 4)
    batch = [event(n % 3, timestamp=n % 2, weight=1 + n % 5) for n in range(30)]
    import_events(store, *batch[:20])
    import_events(store, *batch)
    assert list(weights(store).values()) == [30, 30, 30]


def test_a_few_events_are_stored_just_as_many_are(store, monkeypatch):
    def post_and_read(user):
        batch = [
            event(user, type="play", timestamp=1, weight=2, rating=0, review="first", value=3),
            event(user, type="play", timestamp=1, recommendation="list"),
            event(user, type="like", id="dated", timestamp=2, review=""),
            event(user, type="like", id="undated"),
            event(user, type="view"),
        ]
        for _ in range(2):  # The second time, they are retries.
            store.write(PutEvents(batch, arrival=5))
        records = [record for record in store.export("events") if record["user"] == user]
        return [record | {"user": None} for record in records]

    as_rows = post_and_read("few")
    monkeypatch.setattr("braid.store.events.MAX_EVENTS_AS_ROWS", 0)
    assert as_rows == post_and_read("many")
    assert len(as_rows) == 5
