from random import Random

import numpy as np
import pytest

from braid import times
from braid.changes import UNDATED, EventType
from braid.lists.options import ListOptions
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.live.trends import Trends
from braid.steps import finish
from tests.ledger import DAY, Ledger, write_at_random

THEN = 15_000 * DAY  # long ago, so that only the data's own time can make anything recent


def popular(recommender):
    return recommender.recommend(None, ListOptions(n=100))["items"]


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


def test_a_few_raters_who_move_the_scale_are_recounted_without_everyone_else(monkeypatch):
    ledger = Ledger()
    crowd(ledger, 2, range(100))
    crowd(ledger, 0, range(5), type="rating", rating=4)
    recommender = Recommender(State(ledger.training_data()))
    ledger.changes()
    assert [item["id"] for item in popular(recommender)] == ["i2", "i0", "i1"]

    monkeypatch.setattr(Trends, "_count_everything", lambda _: pytest.fail("a full recount"))
    crowd(ledger, 2, range(5), type="rating", rating=100)
    recommender.apply(ledger.changes())
    assert [item["id"] for item in popular(recommender)] == ["i2", "i1", "i0"]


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
    random = Random(seed)
    ledger = Ledger()
    live = Recommender(State(ledger.training_data()))
    for step in range(60):
        for _ in range(random.choice([1, 8])):
            write_at_random(ledger, random, THEN + step * DAY // 4)
        if random.random() < 0.05:
            ledger.types["click"] = EventType(0, random.choice([-1, 0, 1]))
        live.apply(ledger.changes())
        if random.random() < 0.1:
            live = finish(live.copy_steps())
        if random.random() < 0.4:
            assert popular(live) == popular(Recommender(State(ledger.training_data())))
    assert np.ptp([item["score"] for item in popular(live)]) > 0


def trending(ledger, window=None):
    trends = Trends(State(ledger.training_data()))
    tally = trends.trending() if window is None else trends.within(window)
    items = tally.top(np.ones(len(ledger.items), bool), 10)
    return dict(zip(items.tolist(), tally.scores(items).tolist(), strict=True))


def steady_site(end):
    """2,500 users over 100 days, who choose item 0 twice as often as item 1."""
    ledger = Ledger()
    for user in range(2_500):
        ledger.event(user, user % 3 // 2, time=end - user * DAY // 25)
    return ledger


def test_a_burst_trends_ahead_of_what_is_always_popular():
    ledger = steady_site(THEN)
    crowd(ledger, 2, range(2_500, 2_560))
    assert list(trending(ledger)) == [2, 0, 1]
    assert order(ledger) == ["i0", "i1", "i2"]


def test_a_lone_vote_makes_no_trend():
    ledger = Ledger()
    crowd(ledger, 0, range(5), THEN - 30 * DAY)
    crowd(ledger, 1, [5])
    assert list(trending(ledger)) == [0, 1]


@pytest.mark.parametrize("end", [THEN, times.now()], ids=["old data", "live data"])
@pytest.mark.parametrize("window", [None, 7 * DAY])
def test_a_few_users_dated_a_year_ahead_do_not_own_the_trends(end, window):
    ledger = steady_site(end)
    crowd(ledger, 2, range(2_500, 2_560), end + 365 * DAY)
    assert list(trending(ledger, window)) == [0, 1, 2]
    assert Trends(State(ledger.training_data())).present == end


def test_clicks_of_today_count_on_old_data_without_ending_its_trends():
    ledger = steady_site(THEN)
    before = trending(ledger, 7 * DAY)
    crowd(ledger, 2, range(2_500, 2_503), times.now())
    assert trending(ledger, 7 * DAY) == {**before, 2: 3}


def test_a_window_counts_the_users_within_it():
    ledger = Ledger()
    crowd(ledger, 0, range(9), THEN - 8 * DAY)
    crowd(ledger, 1, range(9, 13), THEN - 6 * DAY)
    crowd(ledger, 2, range(13, 15), THEN)
    assert trending(ledger, 7 * DAY) == {1: 4, 2: 2, 0: 0}


def test_an_event_from_the_future_counts_once_the_clock_reaches_it(monkeypatch):
    now = times.now()
    ledger = steady_site(now)
    crowd(ledger, 2, range(2_500, 2_560), now + DAY)
    trends = Trends(State(ledger.training_data()))
    assert trends.present == now
    monkeypatch.setattr(times, "now", lambda: now + DAY)
    assert trends.present == now + DAY
    assert trends.trending().top(np.ones(3, bool), 1).tolist() == [2]


@pytest.mark.parametrize("seed", range(4))
def test_counts_leaders_and_windows_follow_writes_as_a_fresh_count_would(seed):
    random = Random(seed)
    ledger = Ledger()
    state = State(ledger.training_data())
    live = Trends(state)
    for step in range(40):
        for _ in range(random.choice([1, 60])):
            write_at_random(ledger, random, THEN + step * DAY // 4, users=40, items=400)
        changes = ledger.changes()
        with live.applying(changes):
            state.apply(changes)

        fresh = Trends(State(ledger.training_data()))
        items = np.arange(state.item_count, dtype=np.int32)
        assert live.present == fresh.present
        assert live.leaders().tolist() == fresh.leaders().tolist()
        for tally in (Trends.trending, lambda trends: trends.within(3 * DAY)):
            np.testing.assert_allclose(
                tally(live).scores(items), tally(fresh).scores(items), atol=1e-5
            )


@pytest.mark.parametrize("seed", range(4))
def test_the_top_of_a_tally_is_that_of_scoring_every_item_whatever_was_asked_before(seed):
    random = Random(seed)
    ledger = Ledger()
    for key in range(60):
        ledger.item(key, published=THEN + random.randrange(5))
    state = State(ledger.training_data())
    trends = Trends(state)

    for step in range(150):
        user = random.randrange(30)
        if step % 25 == 24:
            ledger.erase(user)
        else:
            time = THEN + int(step * DAY * random.uniform(0.2, 0.3))
            kind = random.choice(["click", "click", "dislike"])
            ledger.event(user, int(60 * random.random() ** 2), kind, time)
        changes = ledger.changes()
        with trends.applying(changes):
            state.apply(changes)

        eligible = np.array([random.random() < 0.8 for _ in range(60)])
        items = np.flatnonzero(eligible).astype(np.int32)
        for tally in (trends.popular(), trends.trending(), trends.within(500 * DAY)):
            expected = np.sort(tally.scores(items))[::-1][:3]
            assert tally.scores(tally.top(eligible, 3)).tolist() == expected.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_a_window_that_is_counted_in_steps_between_writes_equals_a_fresh_one(seed, monkeypatch):
    monkeypatch.setattr("braid.live.trends._EVENTS_PER_COUNTING_STEP", 30)
    random = Random(seed)
    ledger = Ledger()
    for user in range(40):
        for item in random.sample(range(30), 8):
            ledger.event(user, item, time=THEN - random.randrange(6 * DAY))
    state = State(ledger.training_data())
    live = Trends(state)

    step_count = 0
    for _ in live.window_steps(3 * DAY):
        step_count += 1
        ledger.event(random.randrange(45), random.randrange(30), time=THEN - 2 * DAY)
        ledger.delete_events(random.randrange(40), random.randrange(30))
        changes = ledger.changes()
        with live.applying(changes):
            state.apply(changes)

    items = np.arange(30, dtype=np.int32)
    fresh = Trends(State(ledger.training_data()))
    assert step_count > 5
    assert (
        live.within(3 * DAY).scores(items).tolist() == fresh.within(3 * DAY).scores(items).tolist()
    )
