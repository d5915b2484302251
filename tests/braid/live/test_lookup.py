import struct

import numpy as np
import pytest

from braid.errors import NotFoundError
from braid.live.lookup import read_item, search_items, search_tags, search_users
from braid.live.state import State
from tests.ledger import DAY, Ledger


@pytest.fixture(scope="module")
def state():
    ledger = Ledger()
    ledger.item(0, title="The Toy Maker's Story", links=[4], text="Wood.", expires=DAY)
    ledger.item(0, vector=np.float32([0.1, -2]).tobytes())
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
    assert search_users(state, "u1", 5)["users"] == [{"id": "u1"}, {"id": "u11"}]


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
        "hidden": False,
        "published": "1970-01-01T00:00:00Z",
        "published_given": True,
        "expires": "1970-01-02T00:00:00Z",
        "vector": [0.1, -2],
    }


@pytest.mark.parametrize("item", ["i3", "i4", "other"])
def test_deleted_and_merely_cited_items_are_unknown(state, item):
    with pytest.raises(NotFoundError, match=item):
        read_item(state, item)


def with_titles(titles):
    ledger = Ledger()
    for key, title in enumerate(titles):
        ledger.item(key, title=title)
    return ledger


def titles_of(answer):
    return [item["title"] for item in answer["items"]]


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("beyonce", "Beyoncé"),
        ("Beyoncé", "BEYONCE"),
        ("Schindler\u2019s List", "Schindler's List (1993)"),
        ("schindlers list", "Schindler\u2019s List"),
        ("spiderman", "Spider-Man"),
        ("spider-man", "Spider Man"),
        ("the matrix", "Matrix, The (1999)"),
        ("mo", "MØ"),
        ("!!!", "!!!"),
        ("...", "..."),
        ("寿司", "回転寿司の本"),
        ("किताब", "मेरी किताब"),
    ],
)
def test_case_accents_and_punctuation_do_not_hide_a_title(query, title):
    state = State(with_titles(["Tea", title]).training_data())
    assert titles_of(search_items(state, query, 5)) == [title]


def test_an_exact_title_comes_first_however_many_others_match():
    best_first = ["M", "M.", "M (1931)", "Dial M for Murder", "Mud", "Amy"]
    others = [f"Another film {number}" for number in range(1500)]
    state = State(with_titles([*others, *reversed(best_first)]).training_data())

    answer = search_items(state, "m", 6)
    assert titles_of(answer) == best_first
    assert answer["total"] == 1506


@pytest.mark.parametrize("query", [None, "star wars"])
def test_pages_miss_and_repeat_nothing_while_items_come_and_go(query):
    ledger = with_titles([f"Star Wars {number}" for number in range(12)])
    state = State(ledger.training_data())
    first = search_items(state, query, 6)

    ledger.item(0, presence="deleted")
    ledger.item(5, presence="deleted")
    state.apply(ledger.changes())
    second = search_items(state, query, 6, first["next"])

    assert titles_of(first) + titles_of(second) == [f"Star Wars {number}" for number in range(12)]
    assert (second["total"], second["next"]) == (10, None)


def test_tags_are_suggested_by_their_match_and_then_by_their_use():
    ledger = Ledger()
    ledger.item(0, tags=["Science", "Sci-Fi", "Fascism"])
    ledger.item(1, tags=["Sci-Fi", "Fascism", "Drama"])
    ledger.item(2, tags=["Fascism"])
    state = State(ledger.training_data())

    tags = [found["tag"] for found in search_tags(state, "sci", 5)["tags"]]
    assert tags == ["Sci-Fi", "Science", "Fascism"]
    assert search_tags(state, None, 1) == {"tags": [{"tag": "Fascism", "items": 3}], "total": 4}
