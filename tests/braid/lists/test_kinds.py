import pytest

from braid.errors import InvalidError
from braid.lists.options import HistoryEvent, ListOptions, ListQuery
from tests.braid.lists.serving import NOW, factor_model, ids, serving
from tests.ledger import Ledger

ALL_ITEMS = {f"i{key}" for key in range(10)}


@pytest.fixture
def ledger():
    """Ten items. User 0 clicked items 0 and 1, disliked item 2 and was shown item 3."""
    ledger = Ledger()
    ledger.item(9)
    for item, event_type in enumerate(["click", "click", "dislike", "impression"]):
        ledger.event(0, item, event_type, NOW)
    ledger.event(1, 5, time=NOW)
    return ledger


@pytest.mark.parametrize("kind", ["personal", "similar", "together", "trending"])
def test_every_kind_leaves_out_its_item_and_what_the_user_saw_or_disliked(ledger, kind):
    ledger.event(1, 9)
    recommender = serving(ledger, factor_model(ledger))
    query = ListQuery(kind=kind, item="i9")

    answer = recommender.answer(query, "u0", [HistoryEvent(item="i4")])

    assert set(ids(answer)) == ALL_ITEMS - {"i0", "i1", "i2", "i4", "i9"}


def test_together_and_trending_answer_before_any_training_and_ignore_unknown_items(ledger):
    recommender = serving(ledger, None)

    assert set(ids(recommender.answer(ListQuery(kind="trending")))) == ALL_ITEMS
    cart = ListQuery(kind="together", item=["i1", "gone"])
    assert set(ids(recommender.answer(cart))) == ALL_ITEMS - {"i1"}


@pytest.mark.parametrize("is_trained", [False, True])
def test_only_seen_lists_what_the_user_had_and_did_not_dislike(ledger, is_trained):
    recommender = serving(ledger, factor_model(ledger) if is_trained else None)
    options = ListOptions(only_seen=True)

    assert set(ids(recommender.recommend("u0", options))) == {"i0", "i1"}
    assert ids(recommender.recommend("stranger", options)) == []


@pytest.mark.parametrize("items", [[], ["i1", "i2"]])
def test_a_similar_list_needs_exactly_one_item(ledger, items):
    with pytest.raises(InvalidError, match="item: "):
        serving(ledger, factor_model(ledger)).answer(ListQuery(kind="similar", items=items))


@pytest.mark.parametrize("given", [{"item": "i1"}, {"window": "7d"}])
def test_a_query_that_lacks_its_kind_gets_a_warning(ledger, given):
    [warning] = serving(ledger, None).answer(ListQuery(**given))["warnings"]

    assert warning.partition(":")[0] in given
