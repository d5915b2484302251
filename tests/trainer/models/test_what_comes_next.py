"""The default model on simulated sites in which the order and the times of events decide."""

import random

import numpy as np
import pytest

from braid.changes import UNDATED
from braid.lists.options import ListOptions, RecommendRequest
from braid.lists.pipeline import ranked_list
from braid.lists.query import Query
from braid.model import format as snapshot_format
from braid.times import DAY, MINUTE
from braid_trainer import models
from braid_trainer.evaluation.validation import hold_out
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.models.default import ranking, temporal
from braid_trainer.training_set import TrainingSet
from tests.ledger import Ledger
from tests.trainer.library import subject
from tests.trainer.models.planted import catalogue, serve, shelf, train

START = 15_000 * DAY
SETTINGS = {"factors": 8, "confidence": 20, "regularisation": 10, "content": 10}
SETTINGS |= {"user_damping": 0, "item_damping": 0}


def fit(ledger):
    """Train with a ranker that is learned, but with no search for the factors' settings."""
    data = TrainingSet.of(ledger.training_data())
    settings = models.parse_settings("braid", SETTINGS)
    return models.fit("braid", data, settings, Run(SERIAL, hold_out(data, 0)))


def listed(recommender, user=None, history=(), **options):
    history = [{"item": f"i{item}"} if isinstance(item, int) else item for item in history]
    answer = recommender.recommend(user, RecommendRequest(history=history, **options))
    return [int(item["id"][1:]) for item in answer["items"]]


@pytest.fixture(scope="module")
def course():
    """Visitors read four lessons in a row, from anywhere in a ring of 60."""
    ledger = Ledger()
    chance = random.Random(0)
    for user in range(900):
        first = chance.randrange(60)
        for step in range(4):
            ledger.event(user, (first + step) % 60, time=START + (10 * user + step) * MINUTE)
    return ledger, fit(ledger)


def test_the_next_item_follows_the_order_of_an_untimed_history(course):
    recommender = serve(*course)
    assert listed(recommender, history=[10, 40], n=1) == [41]
    assert listed(recommender, history=[40, 10], n=1) == [11]


def test_on_large_data_the_factors_that_continue_from_the_past_equal_fresh_ones(
    course, monkeypatch
):
    ledger, fresh = course
    monkeypatch.setattr(ranking, "_MAX_ENTRIES_TO_REFIT", 0)
    data = TrainingSet.of(ledger.training_data())
    settings = models.parse_settings("braid", SETTINGS | {"sequence": False})
    continued = models.fit("braid", data, settings, Run(SERIAL, hold_out(data, 0)))
    assert continued.settings["iterations"] < fresh.settings["iterations"]

    heads = [each.snapshot.ranking for each in (fresh, continued)]
    scores = [(head.users.vectors @ head.items.vectors.T).ravel() for head in heads]
    assert np.corrcoef(scores)[0, 1] > 0.9


def test_only_the_latest_events_of_large_data_make_the_timelines(monkeypatch):
    monkeypatch.setattr(temporal, "_MAX_TIMELINE_EVENTS", 3)
    ledger = Ledger()
    for user, item, minute in [(0, 0, 1), (0, 1, 9), (0, 2, 5), (1, 3, 2), (1, 4, 7)]:
        ledger.event(user, item, time=START + minute * MINUTE)
    timelines = temporal.timelines(TrainingSet.of(ledger.training_data()))
    assert timelines.items.tolist() == [2, 1, 4]
    assert timelines.indptr.tolist() == [0, 2, 3]


def test_a_stored_click_moves_the_list_at_once(course):
    ledger, fitted = course
    recommender = serve(ledger, fitted)
    ledger.event(900, 20, time=START + 9_000 * MINUTE)
    recommender.apply(ledger.changes())
    assert listed(recommender, "u900", n=1) == [21]


def test_a_dated_snapshot_answers_alike_once_it_is_read_back(course, tmp_path):
    ledger, fitted = course
    with (path := tmp_path / "snapshot").open("wb") as file:
        snapshot_format.write(fitted.snapshot, file)
    recommender = serve(ledger, fitted)
    before = recommender.recommend("u7", ListOptions())
    recommender.activate("braid", 1, snapshot_format.read(path))
    assert recommender.recommend("u7", ListOptions()) == before


def test_the_sequence_model_is_kept_where_only_it_can_see_the_pattern():
    """Visitors see three pages and then page 0, and the first of them decides the next."""
    ledger = Ledger()
    chance = random.Random(0)
    for user in range(1_500):
        pages = chance.sample(range(1, 9), 3)
        for step, item in enumerate([*pages, 0, 10 + pages[0]]):
            ledger.event(user, item, time=START + (10 * user + step) * MINUTE)

    fitted = fit(ledger)
    assert fitted.settings["sequence"]
    assert listed(serve(ledger, fitted), history=[5, 2, 3, 0], n=1) == [15]
    assert listed(serve(ledger, fitted), history=[2, 5, 3, 0], n=1) == [12]


def test_undated_data_has_no_sequence_model():
    ledger = Ledger()
    for user in range(300):
        for item in random.Random(user).sample(shelf(user, 40), 5):
            ledger.event(user, item, time=UNDATED)
    assert fit(ledger).snapshot.reranking.temporal is None


def test_on_a_news_site_an_article_that_training_never_saw_leads_once_it_is_read():
    ledger = Ledger()
    chance = random.Random(0)
    for moment in range(4_000):
        article = max(moment // 40 - int(chance.expovariate(1)), 0)
        ledger.event(chance.randrange(300), article, time=START + 10 * moment * MINUTE)
    recommender = serve(ledger, fit(ledger))

    for reader in range(12):
        ledger.event(reader, 100, time=START + (41_000 + 10 * reader) * MINUTE)
    recommender.apply(ledger.changes())
    for user in ("u50", "u60", "stranger"):
        assert 100 in listed(recommender, user, n=2)


@pytest.fixture(scope="module")
def grocer():
    """Each week, a customer buys their two staples, and one thing with its accessory.

    Items 0 to 19 are staples, and 20 to 39 are things whose accessories are 40 to 59.
    """
    ledger = Ledger()
    chance = random.Random(0)
    for week in range(8):
        for hour, user in enumerate(chance.sample(range(120), 120)):
            thing = chance.randrange(20, 40)
            time = START + 7 * week * DAY + 60 * hour * MINUTE
            for item in (user % 20, (user + 1 + user // 20) % 20, thing, thing + 20):
                ledger.event(user, item, "purchase", time)
    return serve(ledger, fit(ledger))


def test_buy_again_leads_with_what_the_customer_always_buys(grocer):
    assert set(listed(grocer, "u3", only_seen=True, n=2)) == {3, 4}
    assert set(listed(grocer, "u3", include_seen=True, n=2)) == {3, 4}
    assert not {3, 4} & set(listed(grocer, "u3"))


@pytest.mark.parametrize("user", [None, 3])
def test_what_goes_with_a_cart_is_what_shares_its_orders_whoever_asks(grocer, user):
    options = ListOptions(n=1, include_seen=True)
    query = Query("together", options, user, items=np.int32([27]))
    assert ranked_list(query, grocer.context(query)).items.tolist() == [47]


def fans():
    ledger = catalogue(200, text=True)
    for user in range(400):
        for item in random.Random(user).sample(shelf(user, 200), 10):
            ledger.event(user, item, time=UNDATED)
    return ledger


def test_one_dislike_removes_its_neighbours_and_leaves_the_users_taste():
    ledger = fans()
    recommender = serve(ledger, train("braid", ledger, factors=8))
    [first] = listed(recommender, history=[1, 5], n=1)
    after = listed(recommender, history=[1, 5, {"item": f"i{first}", "type": "dislike"}])
    assert {subject(item) for item in after} == {1}
    assert first not in after


def test_a_visit_that_departs_from_a_long_history_gets_places_of_its_own():
    ledger = fans()
    recommender = serve(ledger, train("braid", ledger, factors=8))
    for number, item in enumerate(shelf(0, 120)):
        ledger.event(500, item, time=START + 20 * number * DAY)
    recommender.apply(ledger.changes())

    subjects = [subject(item) for item in listed(recommender, "u500", history=[1, 5, 9])]
    assert subjects.count(1) >= 3
    assert subjects.count(0) >= 3


@pytest.mark.parametrize(
    ("event_type", "users", "items"),
    [
        ("dislike", 300, 5),
        ("impression", 300, 5),
        ("click", 1, 1),
        ("click", 1, 600),
        ("click", 1200, 1),
    ],
)
def test_dated_data_with_nothing_to_learn_still_trains_and_fills_lists(event_type, users, items):
    ledger = catalogue(700, text=True)
    for user in range(users):
        for item in range(items):
            for visit in range(2):
                ledger.event(user, item, event_type, START + (user + item + 999 * visit) * MINUTE)
    recommender = serve(ledger, fit(ledger))

    assert len(listed(recommender, "u0")) == len(listed(recommender, history=[3, 4])) == 10
    query = Query("together", ListOptions(), items=np.int32([0]))
    assert np.isfinite(ranked_list(query, recommender.context(query)).scores).sum() == 10
