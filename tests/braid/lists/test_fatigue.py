import pytest

from braid.lists.options import HistoryEvent, ListOptions, ListQuery
from tests.braid.lists.serving import NOW, ids, large_ledger, serving
from tests.ledger import DAY


@pytest.fixture
def ledger():
    return large_ledger()


@pytest.fixture
def live(ledger, large_snapshot):
    return serving(ledger, large_snapshot)


def show(live, ledger, item, count, start=NOW):
    for step in range(count):
        ledger.event(0, int(item[1:]), "impression", start + step)
    live.apply(ledger.changes())


@pytest.mark.parametrize("kind", ["personal", "similar", "together", "trending"])
def test_two_impressions_change_next_to_nothing_and_thirty_sink_an_item(live, ledger, kind):
    if kind == "similar" and not live.snapshots:
        kind = "personal"
    query = ListQuery(kind=kind, item="i3")
    best = live.answer(query, "u0")["items"][0]
    for_another = live.answer(query, "u1")

    show(live, ledger, best["id"], 2)
    scores = {item["id"]: item["score"] for item in live.answer(query, "u0")["items"]}
    assert scores[best["id"]] == pytest.approx(best["score"], rel=0.02, abs=0.02)

    show(live, ledger, best["id"], 30)
    assert best["id"] not in ids(live.answer(query, "u0"))
    assert ids(live.answer(query, "u1")) == ids(for_another)


def test_impressions_in_a_history_count_by_their_weight(live):
    [best] = ids(live.answer(ListQuery(n=1)))
    shown = HistoryEvent(item=best, type="impression", weight=30)

    assert best not in ids(live.answer(ListQuery(), history=[shown]))


def test_a_list_moves_on_when_many_items_have_sunk(live, ledger):
    worn_out = ids(live.recommend("u0", ListOptions(n=150)))
    for item in worn_out:
        ledger.event(0, int(item[1:]), "impression", NOW, weight=30)
    live.apply(ledger.changes())

    assert not set(ids(live.recommend("u0", ListOptions()))) & set(worn_out)


@pytest.mark.parametrize("relief", ["an action", "a month"])
def test_fatigue_ends(ledger, relief):
    live = serving(ledger, None)
    options = ListOptions(include_seen=True)
    best = ids(live.recommend("u0", options))[0]
    ledger.delete_events(0)
    show(live, ledger, best, 30, NOW - 40 * DAY)
    assert best not in ids(live.recommend("u0", options))

    if relief == "an action":
        ledger.event(0, int(best[1:]), time=NOW - 39 * DAY)
    else:
        ledger.event(0, 599, time=NOW)
    live.apply(ledger.changes())
    assert best in ids(live.recommend("u0", options))
