import pytest

from braid import limits
from braid.errors import InvalidError
from braid.records import User
from braid.store import Tally
from braid.store.writes import DeleteTrust, PutRecords
from tests.braid.store.sample_events import event, import_trust, post_events


def put(store, id="u", **fields):
    return store.import_records("users", [User(id=id, **fields)])


def test_a_record_changes_only_the_attributes_that_it_has(store):
    assert put(store, attributes={"plan": "free", "age": 30, "old": True}) == Tally(added=1)
    assert put(store, attributes={"plan": "paid", "old": None}) == Tally(changed=1)
    assert put(store) == put(store, attributes={"age": 30}) == Tally(present=1)
    assert list(store.export("users")) == [{"id": "u", "attributes": {"plan": "paid", "age": 30}}]


def test_followers_get_all_the_attributes_of_each_touched_user(store):
    put(store, "untouched", attributes={"a": 1})
    put(store, "active", attributes={"b": 2})
    put(store, "cleared", attributes={"c": 3})
    number = store.poll().number

    post_events(store, event("active"))
    put(store, "cleared", attributes=None)
    assert store.changes(number).user_attributes == {1: {"b": 2}, 2: {}}
    assert store.changes().user_attributes == {0: {"a": 1}, 1: {"b": 2}, 2: {}}


def test_attributes_cannot_grow_past_the_limit_by_merging(store):
    put(store, attributes=dict.fromkeys(map(str, range(limits.MAX_ATTRIBUTES)), 1))
    [outcome] = store.commit(
        [PutRecords("users", [User(id="v"), User(id="u", attributes={"x": 1})])]
    ).outcomes
    assert isinstance(outcome, InvalidError)
    assert store.counts().users == 1


def test_a_user_reads_back_with_their_newest_events(store):
    post_events(store, *(event(item=n, timestamp=n, review=f"r{n}") for n in range(3)))
    import_trust(store, [("u", "v"), ("u", "w")])
    assert store.write(DeleteTrust("u", "v")) == 1

    user = store.user("u", limit=2)
    assert [one["review"] for one in user["events"]] == ["r2", "r1"]
    assert (user["event_count"], user["trusts"]) == (3, ["w"])
    assert [review.text for review in store.training_data().reviews] == ["r0", "r1", "r2"]
    with pytest.raises(InvalidError, match="NUL"):
        store.user("u\0")
