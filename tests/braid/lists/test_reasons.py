import random

import pytest

from braid.lists.options import ListOptions, ListQuery, RecommendRequest
from braid.steps import finish
from tests.ledger import DAY, Ledger
from tests.trainer.library import library, subject
from tests.trainer.models.planted import serve, train


@pytest.fixture(scope="module")
def recommender():
    ledger = library()
    return serve(ledger, train("braid", ledger, factors=8, rating_iterations=1))


def explained(recommender, history, n=30):
    request = RecommendRequest(history=history, n=n, explain=True)
    return recommender.recommend(None, request)["items"]


def named(entry):
    return [int(reason["item"][1:]) for reason in entry["because"] if reason["item"]]


def test_reasons_name_only_related_items_and_none_twice(recommender):
    entries = explained(recommender, [{"item": f"i{item}"} for item in (0, 4, 1, 2)], n=60)
    assert all(named(entry) for entry in entries[:10])
    for entry in entries:
        assert len(set(named(entry))) == len(named(entry))
        assert {subject(item) for item in named(entry)} <= {subject(int(entry["id"][1:]))}

        shares = [reason["share"] for reason in entry["because"]]
        assert shares == sorted(shares, reverse=True)
        assert sum(shares) <= 1 + 1e-6


@pytest.mark.parametrize("event", [{"type": "dislike"}, {"rating": 1}, {"rating": 2.7}])
def test_a_disliked_or_poorly_rated_item_is_never_named(recommender, event):
    entries = explained(recommender, [{"item": "i0", "rating": 5}, {"item": "i4", **event}])
    assert {item for entry in entries for item in named(entry)} == {0}


def test_an_item_has_the_same_reasons_in_a_list_of_any_length(recommender):
    history = [{"item": "i0"}, {"item": "i1"}]
    [alone] = explained(recommender, history, n=1)
    among_others = explained(recommender, history)[0]
    assert alone["because"] == [
        reason | {"share": pytest.approx(reason["share"], abs=1e-3)}
        for reason in among_others["because"]
    ]


def test_trust_is_the_reason_for_a_user_who_only_trusts(recommender):
    ledger = library()
    ledger.training_data()
    ledger.trusts(500, [1, 5, 9])
    twin = finish(recommender.copy_steps())
    twin.apply(ledger.changes())

    [best] = twin.recommend("u500", ListOptions(n=1, explain=True))["items"]
    assert (best["because"][0]["item"], best["because"][0]["source"]) == (None, "trust")


@pytest.fixture(scope="module")
def shop():
    """Each even item is bought with the next one, and each customer buys one pair thrice."""
    ledger = Ledger()
    chance = random.Random(0)
    for user in range(200):
        pair = chance.randrange(20) * 2
        for day in chance.sample(range(100), 3):
            ledger.event(user, pair, "purchase", day * DAY)
            ledger.event(user, pair + 1, "purchase", day * DAY)
    return serve(ledger, train("braid", ledger, factors=8, sequence=False))


def test_a_list_for_a_cart_names_the_item_that_each_goes_with(shop):
    answer = shop.answer(ListQuery(kind="together", item=["i2", "i10"], n=2, explain=True))
    leading = {entry["id"]: entry["because"][0]["item"] for entry in answer["items"]}
    assert leading == {"i3": "i2", "i11": "i10"}


def test_having_had_an_item_is_a_reason_but_the_item_is_not_its_own(shop):
    for entry in shop.recommend("u0", ListOptions(only_seen=True, explain=True))["items"]:
        assert "repeat" in [reason["source"] for reason in entry["because"]]
        assert int(entry["id"][1:]) not in named(entry)


def test_a_visit_that_departs_from_the_past_is_the_reason_for_its_own_places(recommender):
    past = [{"item": f"i{item}", "timestamp": "2020-01-01"} for item in range(0, 28, 4)]
    entries = explained(recommender, [*past, {"item": "i1"}, {"item": "i5"}, {"item": "i9"}], n=10)
    assert 1 in {subject(int(entry["id"][1:])) for entry in entries}
    for entry in entries:
        assert {subject(item) for item in named(entry)} == {subject(int(entry["id"][1:]))}
