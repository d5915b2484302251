import struct

import pytest

from braid.errors import NotFoundError
from braid.live.lookup import read_item, search_items, search_users
from braid.live.state import State
from tests.ledger import DAY, Ledger


@pytest.fixture(scope="module")
def state():
    ledger = Ledger()
    ledger.item(0, title="The Toy Maker's Story", links=[4], text="Wood.", expires=DAY)
    ledger.item(1, title="Toy Story 2", hidden=True)
    ledger.item(2, title="Toy Story")
    ledger.item(3, title="Toy Story 3", presence="deleted")
    ledger.item(4, presence="cited")
    ledger.item(5, title="Straße i2")
    ledger.event(11, 0)
    ledger.erase(10)
    return State(ledger.training_data())


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("toy STORY", ["i2", "i1", "i0"]),
        ("strasse", ["i5"]),
        ("i2", ["i2", "i5"]),
        ("i4", []),
        (None, ["i0", "i1", "i2"]),
    ],
)
def test_items_are_found_by_id_or_by_words_of_the_title(state, query, ids):
    assert [item["id"] for item in search_items(state, query, 3)["items"]] == ids


def test_erased_users_are_not_found(state):
    assert search_users(state, "u1", 5) == {"users": [{"id": "u1"}, {"id": "u11"}]}


def test_a_vector_reads_back_as_numbers():
    ledger = Ledger()
    ledger.item(0, vector=struct.pack("<2f", 0.1, -2))
    assert read_item(State(ledger.training_data()), "i0")["vector"] == [0.1, -2]


def test_an_item_reads_back_as_its_record(state):
    assert read_item(state, "i0") == {
        "id": "i0",
        "title": "The Toy Maker's Story",
        "text": "Wood.",
        "tags": [],
        "attributes": {},
        "links": ["i4"],
        "vector": None,
        "hidden": False,
        "published": "1970-01-01T00:00:00Z",
        "expires": "1970-01-02T00:00:00Z",
    }


@pytest.mark.parametrize("item", ["i3", "i4", "other"])
def test_deleted_and_merely_cited_items_are_unknown(state, item):
    with pytest.raises(NotFoundError, match=item):
        read_item(state, item)
