import pytest

from braid import times
from braid.lists import cache
from braid.lists.options import ListOptions
from braid.lists.recommender import Recommender
from braid.live.state import State
from tests.ledger import DAY, Ledger

NOW = times.now()


@pytest.fixture
def ledger():
    ledger = Ledger()
    ledger.item(0, published=NOW - DAY // 2)
    ledger.item(1, published=NOW, expires=NOW + 10 * times.SECOND)
    ledger.event(0, 0, time=NOW)
    return ledger


def ids(recommender, options, user=None):
    return [item["id"] for item in recommender.recommend(user, options)["items"]]


def test_a_list_is_made_once_until_the_next_write(ledger, monkeypatch):
    monkeypatch.setattr(times, "now", lambda: NOW)
    made = []
    pipeline = cache.ranked_list
    monkeypatch.setattr(cache, "ranked_list", lambda *given: made.append(1) or pipeline(*given))
    recommender = Recommender(State(ledger.training_data()))
    options = ListOptions()

    assert ids(recommender, options) == ids(recommender, options) == ["i0", "i1"]
    assert len(made) == 1
    assert ids(recommender, options, "u0") == ["i1"]

    for user in (1, 2):
        ledger.event(user, 1, time=NOW)
    recommender.apply(ledger.changes())
    assert ids(recommender, options) == ["i1", "i0"]


@pytest.mark.parametrize(
    ("options", "seconds", "left"),
    [(ListOptions(), 10, ["i0"]), (ListOptions(max_age="43205s"), 6, ["i1"])],
)
def test_a_list_follows_the_clock_without_a_write(ledger, monkeypatch, options, seconds, left):
    monkeypatch.setattr(times, "now", lambda: NOW)
    recommender = Recommender(State(ledger.training_data()))
    assert ids(recommender, options) == ["i0", "i1"]
    monkeypatch.setattr(times, "now", lambda: NOW + seconds * times.SECOND)
    assert ids(recommender, options) == left
