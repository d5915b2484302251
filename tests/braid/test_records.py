import pytest
from pydantic import ValidationError

from braid import limits
from braid.records import Event, Item, describe


def refusal(record, **fields):
    with pytest.raises(ValidationError) as caught:
        record(**fields)
    return describe(caught.value)


@pytest.mark.parametrize("id", ["007", "NA", " a/b c ", "東京", "\x01"])
def test_ids_are_kept_exactly(id):
    assert Item(id=id).id == id


def test_an_integer_id_means_its_decimal_text():
    assert Item(id=7).id == "7"


@pytest.mark.parametrize("id", ["", "a\0", "\ud800", 7.0, True, None, "é" * 1_001])
def test_what_cannot_be_an_id_is_refused(id):
    assert refusal(Item, id=id).startswith("id: ")


def test_the_default_type_is_rating_even_for_a_rating_of_zero():
    assert Event(user="u", item="i").type_name == "click"
    assert Event(user="u", item="i", rating=0).type_name == "rating"
    assert Event(user="u", item="i", rating=3, type="purchase").type_name == "purchase"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("rating", float("nan")),
        ("rating", 1e300),
        ("rating", True),
        ("weight", 0),
        ("weight", float("inf")),
        ("review", "\ud83d"),
        ("timestamp", "yesterday"),
        ("ratign", 5),
        ("id", ""),
        ("value", float("nan")),
    ],
)
def test_a_bad_event_field_is_named(field, value):
    assert refusal(Event, user="u", item="i", **{field: value}).startswith(f"{field}: ")


@pytest.mark.parametrize(
    "fields",
    [
        {"text": "x" * (limits.MAX_TEXT_LENGTH + 1)},
        {"tags": ["t"] * (limits.MAX_TAGS + 1)},
        {"attributes": dict.fromkeys(map(str, range(limits.MAX_ATTRIBUTES + 1)), 1)},
        {"attributes": {"a": {"nested": 1}}},
        {"attributes": {"a": [1]}},
        {"attributes": {"a": float("nan")}},
        {"attributes": {"a": 2**64}},
        {"published": 2019},
        {"vector": "1,2"},
        {"vector": [1, True]},
        {"vector": [[1]]},
        {"vector": [float("nan")]},
        {"vector": [1e39]},
        {"vector": [10**400]},
        {"vector": [0] * (limits.MAX_VECTOR_LENGTH + 1)},
    ],
)
def test_a_bad_item_field_is_named(fields):
    assert refusal(Item, id="i", **fields).startswith(*fields)


@pytest.mark.parametrize("unreadable", ["", "a\0", "\ud800", "x" * 9_999, 1.5, ["a"], {}, False])
def test_an_unreadable_recommendation_never_costs_the_event(unreadable):
    assert Event(user="u", item="i", recommendation=unreadable).recommendation is None


def test_stray_control_characters_in_text_are_accepted():
    item = Item(id="i", text="a\0b\x0b", tags=["x\0", "x ", ""], attributes={"k": ["\0"]})
    assert (item.text, item.tags, item.attributes) == ("a b\x0b", ["x "], {"k": [" "]})
