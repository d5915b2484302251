import numpy as np
import pytest

from braid.lists.options import ListOptions, RecommendRequest
from braid.steps import finish
from tests.trainer.library import subject
from tests.trainer.models.planted import catalogue, serve, train

SIZE = 40


@pytest.fixture(scope="module")
def site():
    """Forty items with text, one without any content, and one whose words no other item has."""
    ledger = catalogue(SIZE, text=True)
    ledger.item(SIZE)
    ledger.item(SIZE + 1, title="Quokka husbandry")
    return train("braid", ledger)


@pytest.fixture
def ledger():
    ledger = catalogue(SIZE, text=True)
    ledger.item(SIZE + 1, title="Quokka husbandry")
    return ledger


def similar(recommender, item):
    answer = recommender.similar(f"i{item}", ListOptions(n=5))
    return [int(entry["id"][1:]) for entry in answer["items"]], answer.get("warnings")


@pytest.mark.parametrize("item", [SIZE, SIZE + 1, SIZE + 2, SIZE + 3])
def test_an_item_that_shares_nothing_has_no_neighbours_and_says_so(site, ledger, item):
    recommender = serve(ledger, site)
    ledger.item(SIZE + 3, title="Zyzzyva", tags=["unheard-of"])
    recommender.apply(ledger.changes())

    listed, [warning] = similar(recommender, item)
    assert listed == []
    assert "nothing is known" in warning


@pytest.mark.parametrize("content", [{"title": "Zyzzyva"}, {"text": "Zyzzyva"}, {"tags": ["zyz"]}])
def test_two_new_items_that_share_only_a_new_term_find_each_other_alone(site, ledger, content):
    recommender = serve(ledger, site)
    for item, fields in enumerate([content, {"title": "Aardwolf"}, content], 50):
        ledger.item(item, **fields)
        recommender.apply(ledger.changes())

    assert similar(recommender, 50) == ([52], None)
    assert similar(finish(recommender.copy_steps()), 52) == ([50], None)

    ledger.item(52, title="Numbat", text=None, tags=[])
    recommender.apply(ledger.changes())
    assert similar(recommender, 50)[0] == []


def test_a_shared_new_word_counts_beside_known_ones_in_any_list(site, ledger):
    recommender = serve(ledger, site)
    ledger.item(50, text="comet orbit atlas borisov")
    ledger.item(51, text="comet orbit halley encke")
    ledger.item(52, text="comet orbit atlas borisov")
    recommender.apply(ledger.changes())

    first, *others = similar(recommender, 52)[0]
    assert first == 50
    assert set(subject(np.setdiff1d(others, [51]))) == {1}
    personal = recommender.recommend(None, RecommendRequest(history=[{"item": "i50"}]))
    assert personal["items"][0]["id"] == "i52"


def test_a_trained_item_finds_the_new_item_that_is_the_first_to_share_its_words(site, ledger):
    recommender = serve(ledger, site)
    ledger.item(50, title="Quokka")
    recommender.apply(ledger.changes())
    assert similar(recommender, SIZE + 1) == ([50], None)
