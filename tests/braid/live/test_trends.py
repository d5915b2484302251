from random import Random

import numpy as np
import pytest

from braid.changes import UNDATED, EventType
from braid.lists.options import RecommendOptions
from braid.lists.recommender import Recommender
from braid.live.state import State
from tests.ledger import DAY, Ledger, write_at_random

THEN = 15_000 * DAY  # long ago, so that only the data's own time can make anything recent


def popular(recommender):
    return recommender.recommend(None, RecommendOptions(n=100))["items"]


def order(ledger):
    return [item["id"] for item in popular(Recommender(State(ledger.training_data())))]


def crowd(ledger, item, users, time=THEN, **event):
    for user in users:
        ledger.event(user, item, time=time, **event)


def test_without_events_the_newest_items_come_first():
    ledger = Ledger()
    for key, published in enumerate([2, 3, 1]):
        ledger.item(key, published=THEN + published)
    assert order(ledger) == ["i1", "i0", "i2"]


@pytest.mark.parametrize("time", [THEN, UNDATED])
def test_users_count_and_not_events_weights_or_impressions(time):
    ledger = Ledger()
    crowd(ledger, 0, range(3), time)
    for repeat in range(200):
        ledger.event(3, 1, "purchase", time + repeat * (time != UNDATED), weight=1e9)
    crowd(ledger, 2, range(50), time, type="impression")
    assert order(ledger) == ["i0", "i1", "i2"]


def test_a_few_recent_users_beat_more_from_last_year_but_not_from_an_hour_ago():
    ledger = Ledger()
    crowd(ledger, 0, range(40), THEN - 365 * DAY)
    crowd(ledger, 1, range(40, 45), THEN)
    crowd(ledger, 2, range(45, 52), THEN - DAY // 24)
    assert order(ledger) == ["i2", "i1", "i0"]


@pytest.mark.parametrize(("bad", "good"), [(1, 5), (0, 1), (-10, 10), (20, 90)])
def test_what_people_rate_badly_or_dislike_comes_after_the_unknown(bad, good):
    ledger = Ledger()
    crowd(ledger, 0, range(30), type="rating", rating=bad)
    crowd(ledger, 1, range(4), type="rating", rating=good)
    crowd(ledger, 3, range(10))
    crowd(ledger, 3, range(10), type="dislike")
    assert order(ledger) == ["i1", "i2", "i3", "i0"]


def test_four_stars_are_not_bad_where_nobody_gives_fewer():
    ledger = Ledger()
    crowd(ledger, 0, range(30), type="rating", rating=4)
    crowd(ledger, 1, range(4), type="rating", rating=5)
    assert order(ledger) == ["i0", "i1"]


def test_the_latest_rating_counts():
    ledger = Ledger()
    for item, ratings in enumerate([(1, 5), (5, 1)]):
        for day, rating in enumerate(ratings):
            crowd(ledger, item, range(5), THEN + day * DAY, type="rating", rating=rating)
    assert order(ledger) == ["i0", "i1"]


def test_one_user_with_a_wild_clock_and_wild_ratings_adds_one_old_vote_and_no_more():
    ledger = Ledger()
    crowd(ledger, 0, range(20), THEN - 100 * DAY, type="rating", rating=5)
    crowd(ledger, 1, range(6), type="rating", rating=4)
    before = popular(Recommender(State(ledger.training_data())))
    for repeat in range(500):
        ledger.event(20, 2, "rating", 2_000_000 * DAY + repeat, rating=1e9)
    *after, wild = popular(Recommender(State(ledger.training_data())))
    assert after == before
    assert (wild["id"], wild["score"]) == ("i2", pytest.approx(0.02, abs=1e-5))


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_writes_and_reads_leaves_no_trace(seed):
    random, ledger = Random(seed), Ledger()
    live = Recommender(State(ledger.training_data()))
    for step in range(60):
        for _ in range(random.choice([1, 8])):
            write_at_random(ledger, random, THEN + step * DAY // 4)
        if random.random() < 0.05:
            ledger.types["click"] = EventType(0, random.choice([-1, 0, 1]))
        live.apply(ledger.changes())
        if random.random() < 0.1:
            live = live.copy()
        if random.random() < 0.4:
            assert popular(live) == popular(Recommender(State(ledger.training_data())))
    assert np.ptp([item["score"] for item in popular(live)]) > 0
