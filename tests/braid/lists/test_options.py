import pytest
from pydantic import ValidationError

from braid.lists.options import ListOptions, RecommendRequest
from braid.records import describe


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("price<20", ("price", "<", ("20",))),
        (" unit price >= -1.5 ", ("unit price", ">=", ("-1.5",))),
        ("lang=de|fr", ("lang", "=", ("de", "fr"))),
        ("stock!=0", ("stock", "!=", ("0",))),
        ("url==a?b=<c>", ("url", "=", ("a?b=<c>",))),
        ("path=Food, Drink and Tobacco > Tea", ("path", "=", ("Food, Drink and Tobacco > Tea",))),
        ("""age="<20" | 'a|b'|12" vinyl|\"\"""", ("age", "=", ("<20", "a|b", '12" vinyl', ""))),
    ],
)
def test_a_condition_splits_at_its_first_operator(text, parts):
    assert ListOptions(where=[text]).where == [parts]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"where": ["price"]}, "where.0: a condition looks like"),
        ({"where": ["<5"]}, "where.0: a condition looks like"),
        ({"where": [5]}, "where.0: a condition looks like"),
        ({"where": ["price<cheap"]}, "where.0: < compares with one number"),
        ({"where": ["price<1|2"]}, "where.0: < compares with one number"),
        ({"where": ["price>nan"]}, "where.0: > compares with one number"),
        ({"where": ["price=<20"]}, "where.0: the operators are"),
        ({"where": ["price = > 20"]}, "where.0: the operators are"),
        ({"where": ["price===20"]}, "where.0: the operators are"),
        ({"where": ["stock!==0"]}, "where.0: the operators are"),
        ({"where": ["stock=!0"]}, "where.0: the operators are"),
        ({"where": ["price=0|>20"]}, "where.0: the operators are"),
        ({"where": ["lang=de|"]}, "where.0: a value is missing"),
        ({"where": ["lang=de||fr"]}, "where.0: a value is missing"),
        ({"where": ["lang=de|lang=fr"]}, "where.0: give each condition by itself"),
        ({"where": ["lang=de,price<20"]}, "where.0: give each condition by itself"),
        ({"where": ["lang=de AND stock!=0"]}, "where.0: give each condition by itself"),
        ({"where": ["a=1"] * 51}, "where: List should have at most 50"),
        ({"where_not": ["price=<20"]}, "where_not.0: the operators are"),
        ({"boost": ["margin>0.3"]}, "boost.0: a boost looks like"),
        ({"boost": ["margin:2"]}, "boost.0: a condition looks like"),
        ({"boost": ["margin>0.3:0"]}, "boost.0: the factor"),
        ({"boost": ["margin>0.3:nan"]}, "boost.0: the factor"),
        ({"boost": ["margin>0.3:1e7"]}, "boost.0: the factor"),
        ({"boost": ["a=1:2"] * 11}, "boost: List should have at most 10"),
        ({"boost_tag": [":2"]}, "boost_tag.0: a boost of a tag looks like"),
        ({"boost_tag": ["sale:-2"]}, "boost_tag.0: the factor"),
        ({"pin": [3]}, "pin.0: a pin looks like"),
        ({"pin": ["a:0"]}, "pin.0: the place"),
        ({"pin": ["a:1", "b:1"]}, "pin: two items"),
        ({"pin": ["a:1", "a:2"]}, "pin: one item"),
        ({"cap": ["brand:1.5"]}, "cap.0: the limit"),
        ({"cap": ["b" * 9999 + ":1"]}, "cap.0: a name has at most"),
        ({"max_age": 48}, "max_age: a duration is"),
        ({"n": 1001}, "n: "),
        ({"diversity": float("nan")}, "diversity: "),
        ({"limit": 5}, "limit: Extra inputs"),
        ({"history": [{"item": "a", "stars": 5}]}, "history.0.stars: Extra inputs"),
        ({"candidates": ["a"] * 10_001}, "candidates: List should have at most 10000"),
    ],
)
def test_a_bad_option_is_refused_by_name(given, message):
    with pytest.raises(ValidationError) as refusal:
        RecommendRequest(**given)
    assert describe(refusal.value).startswith(message)


def test_a_rule_splits_at_its_last_colon():
    options = ListOptions(boost=["at=12:30:2"], boost_tag=["a:b:0.5"], pin=["urn:x:3"])
    assert options.boost == [(("at", "=", ("12:30",)), 2)]
    assert options.boost_tag == [((None, "=", ("a:b",)), 0.5)]
    assert options.pin == [("urn:x", 3)]


def test_a_history_takes_events_as_they_are_posted():
    event = {"user": "u", "item": "a", "type": "like", "rating": 5, "weight": 2, "review": "Good."}
    [taken] = RecommendRequest(history=[event]).history
    assert taken.model_dump(exclude_none=True) == event
