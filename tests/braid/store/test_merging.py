import pytest

from braid.errors import InvalidError
from braid.records import User
from braid.store import Deletion, Tally
from braid.store.writes import DeleteEvents, DeleteTrust, MergeUsers
from tests.braid.store.sample_events import (
    event,
    exported,
    import_events,
    import_trust,
    post_events,
    weights,
)

LOG = [
    event("guest", "a", timestamp=1, weight=6),
    event("member", "a", timestamp=1),
    event("guest", "sent twice", timestamp=2, rating=2),
    event("member", "sent twice", timestamp=2, rating=4),
    event("guest", "undated"),
    event("member", "undated", weight=4),
    event("guest", "order", timestamp=3, id="order-1"),
]
MERGED = {"a": 7, "sent twice": 1, "undated": 4, "order": 1}


def test_merging_moves_events_trust_and_attributes_and_can_be_repeated(store):
    import_events(store, event("guest", "a"), event("guest", "b"), event("member", "a", weight=4))
    import_trust(store, [("guest", "x"), ("y", "guest"), ("guest", "member")])
    store.import_records(
        "users", [User(id=id, attributes={"both": id, id: 1}) for id in ("guest", "member")]
    )

    assert store.write(MergeUsers("guest", "member")) == 2
    assert store.write(MergeUsers("guest", "member")) == 0
    assert weights(store) == {("member", "a"): 4, ("member", "b"): 1}
    assert [tuple(t.values()) for t in store.export("trust")] == [("member", "x"), ("y", "member")]
    assert store.user("member")["attributes"] == {"both": "member", "guest": 1, "member": 1}
    assert store.counts() == (3, 2, 2, 0, 2)
    with pytest.raises(InvalidError, match="themselves"):
        store.write(MergeUsers("member", "member"))


@pytest.mark.parametrize("merged_first", [False, True])
def test_a_log_belongs_to_the_merged_user_and_is_stored_once(store, merged_first):
    if not merged_first:
        import_events(store, *LOG)
    store.write(MergeUsers("guest", "member"))
    import_events(store, *LOG)
    assert weights(store) == {("member", item): weight for item, weight in MERGED.items()}
    assert ("sent twice", 4) in exported(store, "item", "rating")

    number = store.poll().number
    for part_of_log in (LOG, LOG[::2], LOG[1::2]):
        import_events(store, *part_of_log)
    assert store.poll().number == number
    assert store.counts().users == 1


def test_later_requests_under_a_merged_id_reach_the_merged_user(store):
    store.commit([MergeUsers("first", "guest"), MergeUsers("guest", "member")])
    store.write(MergeUsers("last", "guest"))
    post_events(store, event("first", "a"), event("guest", "b"), event("last", "c"))
    import_trust(store, [("guest", "x"), ("guest", "y"), ("guest", "member")])
    store.import_records("users", [User(id="member", attributes={"own": 1})])
    store.import_records("users", [User(id="guest", attributes={"own": 2, "new": 3})])

    assert store.write(DeleteEvents(user="last")) == 1
    assert store.write(DeleteTrust("guest", "y")) == 1
    assert set(weights(store)) == {("member", "a"), ("member", "b")}
    member = store.user("member")
    assert (member["trusts"], member["attributes"]) == (["x"], {"own": 1, "new": 3})


def test_a_merge_the_other_way_round_loses_nothing(store):
    post_events(store, event("guest", "a"), event("member", "b"))
    store.write(MergeUsers("guest", "member"))
    assert store.write(MergeUsers("member", "guest")) == 0
    assert set(weights(store)) == {("member", "a"), ("member", "b")}


def test_an_id_that_is_merged_into_two_people_stops_forwarding(store):
    log = [event("tablet", "ann's", timestamp=1), event("tablet", "anyone's", timestamp=2)]
    post_events(store, log[0])
    store.commit([MergeUsers("tablet", "ann"), MergeUsers("tablet", "bob")])
    assert import_events(store, *log[:1]) == Tally(present=1)
    assert store.counts().users == 2

    assert import_events(store, *log) == Tally(added=1, present=1)
    assert set(weights(store)) == {("ann", "ann's"), ("tablet", "anyone's")}


def test_imported_aliases_merge_stored_users_unless_they_are_shared(store):
    post_events(store, event("guest"), event("tablet"))
    merges = [("guest", "ann"), ("tablet", "ann"), ("tablet", "bob")]
    aliases = [Deletion(kind="alias", id=id, into=into) for id, into in merges]

    assert store.import_records("deleted", aliases) == Tally(added=3)
    assert store.import_records("deleted", aliases) == Tally(present=3)
    assert set(weights(store)) == {("ann", "i"), ("tablet", "i")}
