import numpy as np
import orjson
import pytest

from braid import times
from braid.errors import InvalidError, NotFoundError, UnavailableError
from braid.lists import cursor
from braid.lists.options import ListOptions, RecommendRequest
from braid.lists.query import Query
from braid.lists.warm_up import warm_up
from braid.steps import finish
from tests.braid.lists.serving import NOW, all_pages, factor_model, ids, serving
from tests.ledger import DAY, TAGS, Ledger


@pytest.fixture
def ledger():
    """Twenty items, of which user k has clicked item k."""
    ledger = Ledger()
    ledger.item(19, title="Last", tags=["red"], attributes={"price": 5})
    for user in range(4):
        ledger.event(user, user, time=NOW)
    return ledger


@pytest.fixture
def live(ledger):
    return serving(ledger, factor_model(ledger))


def test_paging_repeats_nothing_across_clicks_snapshots_and_replicas(ledger, live):
    first = live.recommend("u0", ListOptions(n=8))
    clicked = next(key for key in range(1, 20) if f"i{key}" not in ids(first))
    ledger.event(0, clicked, time=NOW)
    other = serving(ledger, factor_model(ledger, seed=1))
    second = other.recommend("u0", ListOptions(n=50, cursor=first["next"]))
    assert sorted(ids(first) + ids(second)) == sorted(f"i{k}" for k in range(1, 20) if k != clicked)
    assert second["next"] is None


def test_a_cursor_from_a_replica_that_knows_more_items_is_accepted(live):
    answer = live.recommend(None, ListOptions(n=50, cursor=cursor.encode([3, 10**6])))
    assert len(answer["items"]) == 19


def test_paging_ends_at_the_depth_limit(ledger):
    ledger.item(cursor.MAX_SERVED + 500)
    live = serving(ledger, None)
    listed = all_pages(lambda **paging: live.recommend(None, ListOptions(**paging)), 500)
    assert len(listed) == cursor.MAX_SERVED


def test_an_item_expires_without_any_write(ledger, monkeypatch):
    ledger.item(5, expires=NOW + DAY)
    live = serving(ledger, None)
    options = ListOptions(n=50)
    assert "i5" in ids(live.recommend(None, options))
    monkeypatch.setattr(times, "now", lambda: NOW + DAY)
    assert "i5" not in ids(live.recommend(None, options))


def test_long_integer_attributes_are_told_apart(ledger):
    ledger.item(1, attributes={"seller": 2**60})
    ledger.item(2, attributes={"seller": 2**60 + 1})
    options = ListOptions(where=[f"seller={2**60 + 1}"])
    assert ids(serving(ledger, None).recommend(None, options)) == ["i2"]


@pytest.mark.parametrize("user", [0, 4])
def test_a_history_counts_as_if_it_were_stored(ledger, user):
    ledger.event(0, 7, time=0, weight=9)
    for other in range(5, 15):  # so that the items keep their vectors
        for item in (7, 8, 9):
            ledger.event(other, item)
    live = serving(ledger, factor_model(ledger))
    history = [
        {"item": "i7", "timestamp": 0, "weight": 2},
        {"item": "i8", "type": "dislike"},
        {"item": "i9", "type": "impression"},
        {"item": "i7", "timestamp": 0},
        {"item": "unknown"},
    ]
    before = live.recommend(f"u{user}", ListOptions())
    sent = live.recommend(f"u{user}" if user == 0 else None, RecommendRequest(history=history))
    assert live.recommend(f"u{user}", ListOptions()) == before
    ledger.event(user, 7, time=0, weight=3)
    ledger.event(user, 8, "dislike", NOW)
    live.apply(ledger.changes())
    assert sent["strategy"] == "personal"
    assert sent["items"] == live.recommend(f"u{user}", ListOptions())["items"]


def test_a_subclass_of_a_request_keeps_its_history_and_candidates(live):
    class TaggedRequest(RecommendRequest):
        campaign: str = ""

    options = {"history": [{"item": "i7"}], "candidates": ["i8", "i9"]}
    answer = live.recommend(None, TaggedRequest(**options))
    assert answer["strategy"] == "personal"
    assert answer == live.recommend(None, RecommendRequest(**options))


def test_a_write_expires_only_the_users_whom_it_affects(ledger, live):
    def vector_of(user):
        context = live.context(Query("personal", ListOptions(), user))
        return context.scorer.model.user_vector(context.user)

    before = [vector_of(user) for user in range(3)]
    ledger.event(0, 1, time=NOW)  # It moves item 1, on which the vector of user 1 rests.
    live.apply(ledger.changes())
    assert [vector_of(user) is before[user] for user in range(3)] == [False, False, True]


@pytest.mark.parametrize(
    "options", [{"seen_type": ["clik"]}, {"history": [{"item": "i1", "type": "clik"}]}]
)
def test_an_undeclared_event_type_is_refused(live, options):
    with pytest.raises(InvalidError, match=f"{next(iter(options))}.*'clik'"):
        live.recommend("u0", RecommendRequest(**options))


def test_diversity_spreads_a_list_over_subjects_and_keeps_the_best_item(ledger):
    subjects = np.eye(4)[np.arange(20) % 4] + np.random.default_rng(0).random((20, 4)) / 20
    live = serving(ledger, factor_model(ledger, subjects))

    def ask(diversity):
        options = RecommendRequest(n=4, diversity=diversity, history=[{"item": "i0"}])
        return [int(item[1:]) for item in ids(live.recommend(None, options))]

    assert {key % 4 for key in ask(0)} == {0}
    assert {key % 4 for key in ask(1)} == {0, 1, 2, 3}
    assert ask(0)[0] == ask(0.5)[0] == ask(1)[0]


def test_diversity_goes_by_tags_before_the_first_snapshot(ledger):
    for key in range(20):
        ledger.item(key, tags=[TAGS[key // 5]])
    items = serving(ledger, None).recommend(None, ListOptions(n=4, diversity=0.9))["items"]
    assert {int(item["id"][1:]) // 5 for item in items} == {0, 1, 2, 3}


def test_details_and_reasons_are_ready_for_json(ledger, live):
    options = ListOptions(tag=["red"], details=True, explain=True)
    assert orjson.loads(orjson.dumps(live.recommend("stranger", options))) == {
        "user": "stranger",
        "items": [
            {
                "id": "i19",
                "title": "Last",
                "score": 0,
                "mode": "out_of_matrix",
                "tags": ["red"],
                "attributes": {"price": 5},
                "because": [{"item": None, "title": None, "source": "popularity", "share": 1}],
            }
        ],
        "strategy": "popular",
        "snapshot": 1,
        "next": None,
    }

    for item in range(20):
        ledger.event(4, item)
    live = serving(ledger, factor_model(ledger))
    personal = live.recommend("stranger", RecommendRequest(history=[{"item": "i19"}], explain=True))
    entries = orjson.loads(orjson.dumps(personal))["items"]
    reasons = {(r["item"], r["title"], r["source"]) for entry in entries for r in entry["because"]}
    assert ("i19", "Last", "feedback") in reasons


def test_a_batch_keeps_its_order_and_marks_unknown_items(live):
    pairs = [("u1", "i2"), ("u0", "gone"), ("nobody", "i9"), ("u1", "i3"), ("u1", "i2")]
    batch = live.predictions(pairs)
    assert batch.pop(1) == {
        "user": "u0",
        "item": "gone",
        "rating": None,
        "score": None,
        "mode": "unknown",
        "snapshot": 1,
    }
    assert batch == [live.predict(*pair) for pair in pairs if "gone" not in pair]
    assert [one["mode"] for one in batch[:2]] == ["in_matrix", "out_of_matrix"]
    with pytest.raises(NotFoundError, match="gone"):
        live.predict("u0", "gone")


def test_an_audience_holds_neither_those_who_saw_the_item_nor_the_erased(ledger, live):
    ledger.erase(1)
    ledger.event(2, 0, "impression")
    live.apply(ledger.changes())
    assert {user["id"] for user in live.audience("i0", 10)["users"]} == {"u2", "u3"}


def test_a_user_who_is_erased_while_an_audience_is_scored_is_not_in_it(ledger, live):
    steps = live.audience_steps("i0", 10, None)
    next(steps)
    ledger.erase(1)
    live.apply(ledger.changes())
    assert {user["id"] for user in finish(steps)["users"]} == {"u2", "u3"}


def test_a_long_list_is_explained_in_several_steps(live):
    query = live.query("personal", ListOptions(n=19, explain=True), "u0")
    assert len(list(live.list_steps(query))) > 1
    assert all(item["because"] for item in finish(live.list_steps(query))["items"])


def test_models_answer_side_by_side(ledger, live):
    live.activate("wmf", 2, factor_model(ledger, seed=1))
    default, other = (live.recommend("u0", ListOptions(model=name)) for name in (None, "wmf"))
    assert (default["snapshot"], other["snapshot"]) == (1, 2)
    assert ids(default) != ids(other)
    live.deactivate("wmf")
    assert live.snapshots == {"braid": 1}
    with pytest.raises(NotFoundError, match="wmf"):
        live.recommend("u0", ListOptions(model="wmf"))


def test_before_the_first_snapshot_lists_are_popular_and_predictions_wait(ledger):
    live = serving(ledger, None)
    answer = live.recommend("u0", ListOptions(n=3))
    assert (answer["strategy"], answer["snapshot"]) == ("popular", None)
    assert set(ids(answer)) == {"i1", "i2", "i3"}
    with pytest.raises(UnavailableError):
        live.predict("u0", "i1")


@pytest.mark.parametrize("user", [0, 99])
def test_the_evaluation_gets_the_list_that_is_served(live, user):
    keys, _ = live.ranked(user, 5)
    assert [f"i{key}" for key in keys] == ids(live.recommend(f"u{user}", ListOptions(n=5)))


def test_a_warm_up_leaves_no_trace(live):
    before = live.recommend("u0", ListOptions(n=50))
    warm_up(live)
    assert live.recommend("u0", ListOptions(n=50)) == before
    assert (live.state.user_count, live.state.item_count) == (4, 20)


def test_an_empty_database_can_be_warmed_and_options():
    live = serving(Ledger(), None)
    warm_up(live)
    assert live.recommend("u0", ListOptions(tag=["red"], explain=True))["items"] == []
