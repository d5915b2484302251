from collections import Counter

import numpy as np
import pytest

from braid.lists.options import ListOptions
from tests.braid.lists.serving import (
    NOW,
    all_pages,
    factor_model,
    ids,
    large_ledger,
    scores,
    serving,
)
from tests.ledger import Ledger


@pytest.fixture
def live(large_snapshot):
    return serving(large_ledger(), large_snapshot)


@pytest.fixture
def popular():
    """Six items, of which item k has 6 - k votes."""
    ledger = Ledger()
    for item, brand in enumerate(["a", "a", "a", ["a", "b"], "b", None]):
        ledger.item(item, attributes={"brand": brand} if brand else {})
        for user in range(6 - item):
            ledger.event(user, item, time=NOW)
    recommender = serving(ledger, None)
    return lambda **options: recommender.recommend(None, ListOptions(**options))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cap": ["brand:2"]}, [0, 1, 4, 5]),
        ({"cap": ["brand:2"], "pin": ["i2:3"]}, [0, 4, 2, 5]),
        ({"cap": ["brand:1"], "pin": ["i1:1", "i2:2"]}, [1, 2, 4, 5]),
        ({"pin": ["i0:3", "i5:1"]}, [5, 1, 0, 2, 3, 4]),
        ({"pin": ["i0:100"]}, [1, 2, 3, 4, 5, 0]),
        ({"pin": ["i0:5"], "n": 3}, [1, 2, 3]),
        ({"pin": ["i5:1"], "exclude": ["i5"]}, [0, 1, 2, 3, 4]),
        ({"boost": ["brand=b:2.2"]}, [3, 0, 1, 4, 2, 5]),
        ({"boost": ["brand=a:0.1"]}, [4, 5, 0, 1, 2, 3]),
        ({"where_not": ["brand=a"]}, [4, 5]),
    ],
    ids=str,
)
def test_rules_in_cases_worked_by_hand(popular, options, expected):
    assert ids(popular(**options)) == [f"i{key}" for key in expected]


def test_a_rule_that_names_nothing_gets_a_warning(popular):
    answer = popular(cap=["bran:2"], boost=["margn>1:2"], where_not=["x=1"], pin=["gone:1"])

    assert len(answer["items"]) == 6
    options = {warning.partition(":")[0] for warning in answer["warnings"]}
    assert options == {"cap", "boost", "where_not", "pin"}


def test_of_pins_that_were_joined_the_later_wins():
    ledger = Ledger()
    ledger.item(5)
    pins = ListOptions(pin=["i0:1", "i1:4"]).pin + ListOptions(pin=["i2:1", "i1:3"]).pin
    options = ListOptions(n=3).model_copy(update={"pin": pins})

    assert ids(serving(ledger, None).recommend(None, options)) == ["i2", "i0", "i1"]


def test_a_cap_is_filled_from_far_down_when_one_brand_has_all_the_best_items():
    ledger = Ledger()
    for key in range(1000):
        ledger.item(key, attributes={"brand": key // 100})
    ledger.event(0, 0)
    vectors = np.linspace(2, 1, 1000)[:, None] * np.ones(4)
    live = serving(ledger, factor_model(ledger, vectors))

    answer = live.recommend("u0", ListOptions(n=10, cap=["brand:1"]))

    assert sorted(int(item[1:]) // 100 for item in ids(answer)) == list(range(10))
    assert answer["next"] is None


def test_caps_and_pins_hold_with_diversity_and_across_pages(live):
    options = {"cap": ["brand:2"], "pin": ["i599:12"], "diversity": 0.5}

    listed = all_pages(lambda **page: live.recommend("u0", ListOptions(**options, **page)), 7)

    keys = [int(item["id"][1:]) for item in listed]
    assert keys[11] == 599
    assert len(set(keys)) == len(keys)
    brands = Counter(int(key**0.5) for key in keys)
    assert all(brands[brand] == 2 for brand in range(4, 25))


def test_a_strong_boost_fills_the_top_with_items_that_no_retriever_would_offer(live):
    plain = ids(live.recommend("u0", ListOptions(n=100)))
    boosted = ids(live.recommend("u0", ListOptions(n=6, boost_tag=["rare:1000000"] * 2)))

    assert set(boosted) == {f"i{key}" for key in range(99, 600, 100)}
    assert set(boosted) - set(plain)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"diversity": 0.5},
        {"diversity": 0.5, "cap": ["brand:1"]},
        {"cap": ["brand:1"], "boost": ["price<9:3"]},
    ],
    ids=str,
)
def test_the_first_twenty_places_do_not_depend_on_the_length(live, options):
    for user in range(12):
        answers = [live.recommend(f"u{user}", ListOptions(n=n, **options)) for n in (5, 20, 300)]
        short, medium, long = (answer["items"] for answer in answers)

        assert short == medium[:5]
        assert medium == long[:20]
        assert len(set(ids(answers[2]))) == len(long)
        if "diversity" not in options:
            assert scores(answers[2]) == sorted(scores(answers[2]), reverse=True)


def test_the_strongest_boosts_together_leave_the_scores_finite(popular):
    answer = popular(boost=["brand=b:1000000"] * 10)

    assert ids(answer)[:2] == ["i3", "i4"]
    assert np.isfinite(scores(answer)).all()
