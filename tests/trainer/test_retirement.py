"""Items that came and went leave no weight in a snapshot, and are folded in if they are needed."""

import io
from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest

from braid.lists.options import ListOptions, RecommendRequest
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model import format as snapshot_format
from braid_trainer.retirement import retired_items
from tests.ledger import Ledger
from tests.trainer.library import ITEMS, WORDS, library, subject
from tests.trainer.models.planted import train

RETIRED_COUNT = 3000
ARTICLE = ITEMS + 1
ARTICLE_TEXT = WORDS[subject(ARTICLE)]


def trained(ledger):
    return train("braid", deepcopy(ledger), factors=16, iterations=3, rating_iterations=4).snapshot


def written(snapshot):
    snapshot_format.write(snapshot, file := io.BytesIO())
    return file.getvalue()


def serving(ledger, snapshot):
    recommender = Recommender(State(ledger.training_data()))
    recommender.activate("braid", 1, snapshot)
    return recommender


def subjects(answer):
    return {subject(int(item["id"][1:])) for item in answer["items"]}


@pytest.fixture(scope="module")
def churned():
    """The library after many articles, each with words of its own, have gone in every way."""
    ledger = library()
    endings = [{"presence": "deleted"}, {"expires": 1}, {"hidden": True}]
    for key in range(ITEMS, ITEMS + RETIRED_COUNT):
        text = f"{WORDS[subject(key)]} name{key} name{key + 1}"
        ledger.item(key, text=text, tags=[f"subject-{subject(key)}"], **endings[key % 3])
    ledger.item(ARTICLE, links=[ARTICLE + 1], presence="present", hidden=False, expires=1)
    return ledger


@pytest.fixture(scope="module")
def snapshot_path(churned, tmp_path_factory):
    path = tmp_path_factory.mktemp("retirement") / "snapshot"
    path.write_bytes(written(trained(churned)))
    return path


@pytest.fixture
def ledger(churned):
    return deepcopy(churned)


@pytest.fixture
def recommender(ledger, snapshot_path):
    return serving(ledger, snapshot_format.read(snapshot_path))


def test_an_item_is_kept_for_being_on_offer_for_its_events_or_for_a_link_with_such_an_item():
    ledger = Ledger()
    ledger.item(0, published=2**60)
    ledger.item(1, presence="deleted")
    ledger.event(0, 1, "impression")
    ledger.item(2, expires=1, links=[0, 3])
    ledger.item(3, presence="cited")
    ledger.item(4, hidden=True)
    assert np.flatnonzero(retired_items(ledger.training_data())).tolist() == [3, 4]


def test_retired_items_add_little_to_a_snapshot_and_are_not_folded_in(snapshot_path, recommender):
    def size(snapshot):
        """Whether a sequence model is kept for these random times is a matter of chance."""
        temporal = replace(snapshot.reranking.temporal, sequence=None, sequence_index=None)
        return len(
            written(replace(snapshot, reranking=replace(snapshot.reranking, temporal=temporal)))
        )

    assert size(snapshot_format.read(snapshot_path)) < 1.1 * size(trained(library()))

    recommender.recommend("u0", ListOptions())
    assert len(recommender._scorers["braid"].model.items.keys) == 0


def test_an_item_that_comes_back_is_listed_by_its_content(ledger, recommender, snapshot_path):
    ledger.item(ARTICLE, expires=None)
    recommender.apply(ledger.changes())

    options = ListOptions(n=ITEMS + 1, include_seen=True)
    answer = recommender.recommend(f"u{subject(ARTICLE)}", options)
    assert f"i{ARTICLE}" in [item["id"] for item in answer["items"][: ITEMS // 3]]

    restarted = serving(ledger, snapshot_format.read(snapshot_path))
    assert restarted.recommend(f"u{subject(ARTICLE)}", options) == answer


def test_a_retired_item_has_similar_items(recommender):
    assert subjects(recommender.similar(f"i{ARTICLE}", ListOptions(n=5))) == {subject(ARTICLE)}


def test_a_retired_item_counts_in_a_visitors_history(recommender):
    request = RecommendRequest(n=5, history=[{"item": f"i{ARTICLE}"}])
    assert subjects(recommender.recommend(None, request)) == {subject(ARTICLE)}


def test_a_retired_item_counts_once_it_has_an_event(ledger, recommender):
    ledger.event(500, ARTICLE)
    recommender.apply(ledger.changes())
    assert subjects(recommender.recommend("u500", ListOptions(n=5))) == {subject(ARTICLE)}


def test_a_retired_item_has_an_audience(recommender):
    users = recommender.audience(f"i{ARTICLE}", 5)["users"]
    assert {subject(int(user["id"][1:])) for user in users} == {subject(ARTICLE)}


def test_a_retired_item_has_the_predictions_that_it_would_have_on_offer(ledger, recommender):
    prediction = recommender.predict("u1", f"i{ARTICLE}")
    ledger.item(ARTICLE, expires=None)
    recommender.apply(ledger.changes())
    assert recommender.predict("u1", f"i{ARTICLE}") == prediction


@pytest.mark.parametrize("field", ["attributes", "title"])
def test_updates_to_a_new_item_do_not_grow_memory(ledger, recommender, field):
    key = ITEMS + RETIRED_COUNT
    ledger.item(key + 1, text=WORDS[0])
    recommender.apply(ledger.changes())
    similar = recommender.similar(f"i{key + 1}", ListOptions(exclude=[f"i{key}"]))

    content = recommender._scorers["braid"].model.items.content
    sizes = []
    for number in range(150):
        value = {"stock": number} if field == "attributes" else f"Edition {number}"
        ledger.item(key, text=ARTICLE_TEXT, **{field: value})
        recommender.apply(ledger.changes())
        sizes.append(content.rows.height)

    assert max(sizes[75:]) <= max(sizes[:75])
    assert recommender.similar(f"i{key + 1}", ListOptions(exclude=[f"i{key}"])) == similar
