import struct

import pytest

from braid import limits
from braid.errors import ConflictError, InvalidError, NotFoundError
from braid.records import Event, Item, Link
from braid.store import Tally
from braid.store.writes import DeleteItem, DeleteLink, PutEvents, PutItems, PutRecords
from braid.times import DAY, now
from tests.braid.store.sample_events import import_links


def put(store, id="a", **fields):
    return store.import_items([Item(id=id, **fields)])


def catalogue(store):
    return {item.id: item for item in store.changes().items}


def links(store):
    return [(link["item"], link["related"]) for link in store.export("links")]


def test_a_record_changes_only_the_fields_that_it_has(store):
    put(store, title="T", text="body", tags=["x"], attributes={"price": 9.5, "stock": 3, "old": 1})
    assert put(store, text=None, attributes={"stock": 0, "old": None}) == Tally(changed=1)
    item = catalogue(store)["a"]
    assert (item.title, item.text, item.tags) == ("T", None, ["x"])
    assert item.attributes == {"price": 9.5, "stock": 0}


def test_the_same_record_again_changes_nothing(store):
    fields = {"title": "T", "published": None, "attributes": {"b": True}, "links": ["b", "c"]}
    assert put(store, **fields) == Tally(added=1)
    number = store.poll().number
    assert put(store, **fields) == Tally(present=1)
    assert store.poll().number == number


def test_records_for_one_item_apply_in_turn(store):
    tally = store.import_items([Item(id="a", title="1", text="kept"), Item(id="a", title="2")])
    assert tally == Tally(added=1, combined=1)
    item = catalogue(store)["a"]
    assert (item.title, item.text) == ("2", "kept")


def test_clearing_the_publication_time_goes_back_to_arrival(store):
    put(store)
    arrival = catalogue(store)["a"].published
    put(store, published="2020-01-01")
    assert catalogue(store)["a"].published == 1_577_836_800 * 10**6
    put(store, published=None)
    assert catalogue(store)["a"].published == arrival


def test_links_in_a_record_replace_only_those_that_the_item_declared(store):
    put(store, links=["b", "c"])
    assert import_links(store, [("b", "a"), ("b", "a"), ("a", "c")]) == Tally(
        1, combined=1, present=1
    )
    assert put(store, links=["c", "d"]) == Tally(changed=1)
    assert store.write(DeleteLink("d", "a")) == 0
    assert store.write(DeleteLink("a", "d")) == 1
    assert links(store) == [("a", "c"), ("b", "a")]


def test_an_item_is_only_cited_until_a_record_or_an_event_names_it(store):
    store.write(PutRecords("links", [Link(item="a", related="b"), Link(item="a", related="c")]))
    store.write(PutEvents([Event(user="u", item="b")]))
    put(store, "c")
    assert [item.presence for item in catalogue(store).values()] == ["cited", "present", "present"]
    assert [item["id"] for item in store.export("items")] == ["c"]


def test_a_deleted_item_keeps_its_events_and_only_a_description_brings_it_back(store):
    put(store, title="T", text="body", links=["b"])
    put(store, "b", links=["a"])
    store.write(DeleteItem("a"))
    store.write(PutEvents([Event(user="u", item="a")]))
    item = catalogue(store)["a"]
    assert (item.presence, item.title, item.text) == ("deleted", None, None)
    assert (links(store), store.counts().events) == ([], 1)
    with pytest.raises(NotFoundError):
        store.write(DeleteItem("a"))

    put(store, title="again")
    item = catalogue(store)["a"]
    assert (item.key, item.presence, item.title, item.text) == (0, "present", "again", None)


def test_a_whole_catalogue_hides_what_it_lacks_until_it_returns(store):
    everything = [Item(id=id) for id in ("kept", "lacking", "banned")]
    store.import_items([*everything, Item(id="banned", hidden=True)])
    assert store.import_items(everything[:1], hide_missing=True) == Tally(present=1, hidden=1)
    assert [item.hidden for item in catalogue(store).values()] == [False, True, True]
    store.import_items(everything, hide_missing=True)
    assert [item.hidden for item in catalogue(store).values()] == [False, False, True]
    with pytest.raises(InvalidError, match="every stored item would be hidden"):
        store.import_items([], hide_missing=True)


def test_attributes_cannot_grow_past_the_limit_by_merging(store):
    put(store, attributes=dict.fromkeys(map(str, range(limits.MAX_ATTRIBUTES)), 1))
    [outcome] = store.commit([PutItems([Item(id="b"), Item(id="a", attributes={"x": 1})])]).outcomes
    assert isinstance(outcome, InvalidError)
    assert list(catalogue(store)) == ["a"]


@pytest.mark.parametrize(
    "update", [{"attributes": {"stock": 3}}, {"hidden": False, "title": None}, {"links": ["b"]}, {}]
)
def test_an_update_is_accepted_and_leaves_a_deleted_item_deleted(store, update):
    put(store, title="T")
    store.write(DeleteItem("a"))
    number = store.poll().number

    assert store.commit([PutItems([Item(id="a", **update)])]) == (number, [1])
    assert put(store, **update) == Tally(ignored=1)
    assert catalogue(store)["a"].presence == "deleted"


def test_hiding_an_unusual_share_of_the_items_needs_consent(store):
    items = [Item(id=n) for n in range(100)]
    store.import_items(items)
    for max_hidden in (None, 0.97):
        with pytest.raises(ConflictError, match=r"98 of 100 .* --max-hidden 0.98$"):
            store.import_items(items[:2], hide_missing=True, max_hidden=max_hidden)
    assert not any(item.hidden for item in catalogue(store).values())

    assert store.import_items(items[:90], hide_missing=True).hidden == 10
    assert store.import_items(items[:2], hide_missing=True, max_hidden=0.98).hidden == 88


def test_an_item_has_a_record_only_once_one_is_stored(store):
    store.write(PutEvents([Event(user="u", item="a"), Event(user="u", item="b")]))
    assert put(store) == Tally(added=1)
    assert [item.has_record for item in catalogue(store).values()] == [True, False]


def test_vectors_are_kept_as_float32_and_exported_as_given(store):
    put(store, vector=[0.1, -2, 3e-7])
    put(store, title="T")
    assert catalogue(store)["a"].vector == struct.pack("<3f", 0.1, -2, 3e-7)
    assert [item["vector"] for item in store.export("items")] == [[0.1, -2, 3e-7]]

    put(store, vector=None)
    assert catalogue(store)["a"].vector is None


def test_a_catalogue_has_one_length_of_vector(store):
    with pytest.raises(InvalidError, match=r"^vector: the item 'b' has 1 .* other items have 2"):
        store.import_items([Item(id="a", vector=[1, 2]), Item(id="b", vector=[1])])
    store.import_items([Item(id=id, vector=[1, 2]) for id in "ab"])

    [outcome] = store.commit([PutItems([Item(id="c"), Item(id="a", vector=[1])])]).outcomes
    assert isinstance(outcome, InvalidError)
    assert list(catalogue(store)) == ["a", "b"]

    assert store.import_items([Item(id=id, vector=[1]) for id in "ab"]) == Tally(changed=2)


def test_only_a_given_publication_time_can_be_in_the_future(store, monkeypatch):
    monkeypatch.setattr("braid.store.transaction.now", lambda: now() + 365 * DAY)
    put(store)
    put(store, "b", published="2999-01-01")
    assert [item.published > now() for item in catalogue(store).values()] == [False, True]
