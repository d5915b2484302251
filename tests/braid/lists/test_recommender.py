import operator
from copy import deepcopy
from dataclasses import replace
from random import Random

import numpy as np
import orjson
import pytest

from braid import times
from braid.errors import InvalidError, NotFoundError, UnavailableError
from braid.lists import cursor
from braid.lists.options import ListOptions, RecommendOptions, RecommendRequest
from braid.lists.query import Query
from braid.lists.recommender import Recommender
from braid.lists.warm_up import warm_up
from braid.live.state import State
from braid.model.head import Head, Side, Term
from braid.model.ranker import Ranker
from braid_trainer.training_set import TrainingSet
from tests.ledger import DAY, STRENGTHS, TAGS, Ledger, write_at_random
from tests.trainer.models.planted import train

NOW = times.now()


def snapshot(ledger, items=None, seed=0):
    """A head with random (or given) item vectors: lists need scores, not good ones."""
    data, random = TrainingSet.of(deepcopy(ledger).training_data()), np.random.default_rng(seed)
    items = random.normal(size=(data.item_count, 4)) if items is None else items
    users = random.normal(size=(data.user_count, items.shape[1]))
    precision, terms = np.ones(items.shape[1], np.float32), (Term("interest", (1, 0), (0, 1)),)
    sides = (Side(vectors.astype(np.float32), precision, terms) for vectors in (users, items))
    return data.snapshot(ranking=Head(*sides))


def default_model(ledger, seed=0):
    """The model that users get, with a random network so that every feature counts."""
    fitted = train("braid", deepcopy(ledger), factors=8, rating_iterations=2).snapshot
    names = fitted.reranking.ranker.features
    random = np.random.default_rng(seed)
    shapes = [len(names), (len(names), 32), 32, 32]
    ranker = Ranker(names, *(random.normal(0, 0.3, shape).astype("f4") for shape in shapes))
    return replace(fitted, reranking=replace(fitted.reranking, ranker=ranker))


MODELS = {"none": lambda ledger: None, "factors": snapshot, "default": default_model}


def serving(ledger, trained):
    recommender = Recommender(State(ledger.training_data()))
    if trained:
        recommender.activate("braid", 1, trained)
    return recommender


def ids(answer):
    return [item["id"] for item in answer["items"]]


def _is(value, *wanted):
    return any(value == one and isinstance(value, bool) == isinstance(one, bool) for one in wanted)


CONDITIONS = {
    "price<20": lambda value: value != "free" and float(value) < 20,
    "price>=19.5": lambda value: value != "free" and float(value) >= 19.5,
    "price=7": lambda value: _is(value, 7, "7"),
    "price=-1|free|20.0": lambda value: _is(value, -1, "free", 20),
    "price!=0": lambda value: value != 0,
    "lang=de|fr": lambda value: value in ("de", "fr", ["de", "en"]),
    "lang!=en": lambda value: value in ("de", "fr"),
    "stock=true": lambda value: value is True,
    "colour!=red": lambda value: True,
}


def draw_filters(random):
    choices = {
        "tag": random.sample(TAGS, 2),
        "not_tag": random.sample(TAGS, 1),
        "where": random.sample(list(CONDITIONS), random.choice([1, 1, 2])),
        "max_age": "48h",
        "exclude": [f"i{random.randrange(40)}" for _ in range(5)],
    }
    return {name: value for name, value in choices.items() if random.random() < 0.25}


def draw_seen(random):
    choices = {
        "include_seen": random.random() < 0.5,
        "seen_type": random.sample(list(STRENGTHS), 2),
        "seen_within": "30d",
        "candidates": [f"i{random.randrange(40)}" for _ in range(25)],
    }
    return {name: value for name, value in choices.items() if random.random() < 0.25}


def passes(item, asked):
    def holds(condition):
        name = next(name for name in ("price", "lang", "stock", "colour") if name in condition)
        return name in item.attributes and CONDITIONS[condition](item.attributes[name])

    return (
        item.presence == "present"
        and not item.hidden
        and (item.expires is None or item.expires > NOW)
        and ("tag" not in asked or set(item.tags) & set(asked["tag"]))
        and not set(item.tags) & set(asked.get("not_tag", []))
        and all(map(holds, asked.get("where", [])))
        and ("max_age" not in asked or item.published > NOW - 2 * DAY)
        and item.id not in asked.get("exclude", [])
        and item.id in asked.get("candidates", [item.id])
    )


def seen_or_disliked(ledger, user, asked):
    narrowed = "seen_type" in asked or "seen_within" in asked
    kept = asked.get("include_seen", "candidates" in asked and not narrowed)
    types = asked.get("seen_type", set(STRENGTHS) - {"impression"})
    since = NOW - 30 * DAY if "seen_within" in asked else 0
    return {
        f"i{item}"
        for owner, item, time, kind in ledger.events
        if owner == user
        for name in [list(STRENGTHS)[kind]]
        if name == "dislike" or (not kept and name in types and time >= since)
    }


def all_pages(ask, n):
    items, following = [], None
    while True:
        answer = ask(n=n, cursor=following)
        items += answer["items"]
        if not (following := answer["next"]):
            return items
        assert len(answer["items"]) == n


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("model", MODELS)
def test_filtered_pages_equal_brute_force_and_a_fresh_start(model, seed):
    random, ledger = Random(seed), Ledger()
    for _ in range(150):
        write_at_random(ledger, random, NOW, items=25)
    trained = MODELS[model](ledger)
    live = serving(ledger, trained)
    for _ in range(25):
        for _ in range(random.choice([0, 1, 5])):
            write_at_random(ledger, random, NOW, users=14)
        live.apply(ledger.changes())
        live = live.copy() if random.random() < 0.1 else live
        user, asked = random.randrange(15), draw_filters(random) | draw_seen(random)

        def ask(recommender=live, user=user, asked=asked, **paging):
            return recommender.recommend(f"u{user}", RecommendRequest(**asked, **paging))

        qualifying = {item.id for item in ledger.items.values() if passes(item, asked)}
        qualifying -= seen_or_disliked(ledger, user, asked)
        if ask()["strategy"] == "personal":
            scores = {item: live.predict(f"u{user}", item)["score"] for item in qualifying}
        else:
            everything = live.recommend(f"u{user}", RecommendOptions(n=100, include_seen=True))[
                "items"
            ]
            scores = {item["id"]: item["score"] for item in everything}
        listed = all_pages(ask, random.choice([1, 3, 10]))
        assert sorted(item["id"] for item in listed) == sorted(qualifying)
        found = [item["score"] for item in listed]
        assert found == pytest.approx([scores[item["id"]] for item in listed], abs=1e-5)
        assert found == pytest.approx(sorted(found, reverse=True), abs=1e-5)
        assert ids(ask(n=50)) == ids(ask(serving(ledger, trained), n=50))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("model", ["factors", "default"])
def test_similar_items_obey_the_same_filters(model, seed):
    random, ledger = Random(seed), Ledger()
    for _ in range(150):
        write_at_random(ledger, random, NOW, items=25)
    live = serving(ledger, MODELS[model](ledger))
    for _ in range(15):
        write_at_random(ledger, random, NOW)
        live.apply(ledger.changes())
        item, asked = random.choice(list(live.state.catalogue.keys)), draw_filters(random)

        def ask(item=item, asked=asked, **paging):
            return live.similar(item, ListOptions(**asked, **paging))

        qualifying = {one.id for one in ledger.items.values() if passes(one, asked)} - {item}
        listed = all_pages(ask, 4)
        assert sorted(one["id"] for one in listed) == sorted(qualifying)
        assert listed == sorted(listed, key=operator.itemgetter("score"), reverse=True)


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
    return serving(ledger, snapshot(ledger))


def test_paging_repeats_nothing_across_clicks_snapshots_and_replicas(ledger, live):
    first = live.recommend("u0", RecommendOptions(n=8))
    clicked = next(key for key in range(1, 20) if f"i{key}" not in ids(first))
    ledger.event(0, clicked, time=NOW)
    other = serving(ledger, snapshot(ledger, seed=1))
    second = other.recommend("u0", RecommendOptions(n=50, cursor=first["next"]))
    assert sorted(ids(first) + ids(second)) == sorted(f"i{k}" for k in range(1, 20) if k != clicked)
    assert second["next"] is None


def test_a_cursor_from_a_replica_that_knows_more_items_is_accepted(live):
    answer = live.recommend(None, RecommendOptions(n=50, cursor=cursor.encode([3, 10**6])))
    assert len(answer["items"]) == 19


def test_paging_ends_at_the_depth_limit(ledger):
    ledger.item(cursor.MAX_SERVED + 500)
    live = serving(ledger, None)
    listed = all_pages(lambda **paging: live.recommend(None, RecommendOptions(**paging)), 500)
    assert len(listed) == cursor.MAX_SERVED


def test_an_item_expires_without_any_write(ledger, monkeypatch):
    ledger.item(5, expires=NOW + DAY)
    live, options = serving(ledger, None), RecommendOptions(n=50)
    assert "i5" in ids(live.recommend(None, options))
    monkeypatch.setattr(times, "now", lambda: NOW + DAY)
    assert "i5" not in ids(live.recommend(None, options))


def test_long_integer_attributes_are_told_apart(ledger):
    ledger.item(1, attributes={"seller": 2**60})
    ledger.item(2, attributes={"seller": 2**60 + 1})
    options = RecommendOptions(where=[f"seller={2**60 + 1}"])
    assert ids(serving(ledger, None).recommend(None, options)) == ["i2"]


@pytest.mark.parametrize("user", [0, 4])
def test_a_history_counts_as_if_it_were_stored(ledger, user):
    ledger.event(0, 7, time=0, weight=9)
    for other in range(5, 15):  # so that the items keep their vectors
        for item in (7, 8, 9):
            ledger.event(other, item)
    live = serving(ledger, snapshot(ledger))
    history = [
        {"item": "i7", "timestamp": 0, "weight": 2},
        {"item": "i8", "type": "dislike"},
        {"item": "i9", "type": "impression"},
        {"item": "i7", "timestamp": 0},
        {"item": "unknown"},
    ]
    before = live.recommend(f"u{user}", RecommendOptions())
    sent = live.recommend(f"u{user}" if user == 0 else None, RecommendRequest(history=history))
    assert live.recommend(f"u{user}", RecommendOptions()) == before
    ledger.event(user, 7, time=0, weight=3)
    ledger.event(user, 8, "dislike", NOW)
    live.apply(ledger.changes())
    assert sent["strategy"] == "personal"
    assert sent["items"] == live.recommend(f"u{user}", RecommendOptions())["items"]


def test_a_subclass_of_a_request_keeps_its_history_and_candidates(live):
    class TaggedRequest(RecommendRequest):
        campaign: str = ""

    asked = {"history": [{"item": "i7"}], "candidates": ["i8", "i9"]}
    answer = live.recommend(None, TaggedRequest(**asked))
    assert answer["strategy"] == "personal"
    assert answer == live.recommend(None, RecommendRequest(**asked))


def test_a_write_expires_only_the_users_whom_it_affects(ledger, live):
    def state_of(user):
        return live.context(Query("personal", RecommendOptions(), user)).user

    before = [state_of(user) for user in range(3)]
    ledger.event(0, 1, time=NOW)  # It moves item 1, on which the vector of user 1 rests.
    live.apply(ledger.changes())
    assert [state_of(user) is before[user] for user in range(3)] == [False, False, True]


@pytest.mark.parametrize(
    "asked", [{"seen_type": ["clik"]}, {"history": [{"item": "i1", "type": "clik"}]}]
)
def test_an_undeclared_event_type_is_refused(live, asked):
    with pytest.raises(InvalidError, match=f"{next(iter(asked))}.*'clik'"):
        live.recommend("u0", RecommendRequest(**asked))


def test_diversity_spreads_a_list_over_subjects_and_keeps_the_best_item(ledger):
    subjects = np.eye(4)[np.arange(20) % 4] + np.random.default_rng(0).random((20, 4)) / 20
    live = serving(ledger, snapshot(ledger, subjects))

    def ask(diversity):
        options = RecommendRequest(n=4, diversity=diversity, history=[{"item": "i0"}])
        return [int(item[1:]) for item in ids(live.recommend(None, options))]

    assert {key % 4 for key in ask(0)} == {0}
    assert {key % 4 for key in ask(1)} == {0, 1, 2, 3}
    assert ask(0)[0] == ask(0.5)[0] == ask(1)[0]


def test_diversity_goes_by_tags_before_the_first_snapshot(ledger):
    for key in range(20):
        ledger.item(key, tags=[TAGS[key // 5]])
    items = serving(ledger, None).recommend(None, RecommendOptions(n=4, diversity=0.9))["items"]
    assert {int(item["id"][1:]) // 5 for item in items} == {0, 1, 2, 3}


def test_details_and_reasons_are_ready_for_json(live):
    options = RecommendOptions(tag=["red"], details=True, explain=True)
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
    personal = live.recommend("stranger", RecommendRequest(history=[{"item": "i19"}], explain=True))
    reason = orjson.loads(orjson.dumps(personal))["items"][0]["because"][0]
    assert (reason["item"], reason["title"], reason["source"]) == ("i19", "Last", "feedback")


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


def test_models_answer_side_by_side(ledger, live):
    live.activate("wmf", 2, snapshot(ledger, seed=1))
    default, other = (live.recommend("u0", RecommendOptions(model=name)) for name in (None, "wmf"))
    assert (default["snapshot"], other["snapshot"]) == (1, 2)
    assert ids(default) != ids(other)
    live.deactivate("wmf")
    assert live.snapshots == {"braid": 1}
    with pytest.raises(NotFoundError, match="wmf"):
        live.recommend("u0", RecommendOptions(model="wmf"))


def test_before_the_first_snapshot_lists_are_popular_and_predictions_wait(ledger):
    live = serving(ledger, None)
    answer = live.recommend("u0", RecommendOptions(n=3))
    assert (answer["strategy"], answer["snapshot"]) == ("popular", None)
    assert set(ids(answer)) == {"i1", "i2", "i3"}
    with pytest.raises(UnavailableError):
        live.predict("u0", "i1")


@pytest.mark.parametrize("user", [0, 99])
def test_the_evaluation_gets_the_list_that_is_served(live, user):
    keys, _ = live.ranked(user, 5)
    assert [f"i{key}" for key in keys] == ids(live.recommend(f"u{user}", RecommendOptions(n=5)))


def test_warming_leaves_no_trace(live):
    before = live.recommend("u0", RecommendOptions(n=50))
    warm_up(live)
    assert live.recommend("u0", RecommendOptions(n=50)) == before
    assert (live.state.user_count, live.state.item_count) == (4, 20)


def test_an_empty_database_can_be_warmed_and_asked():
    live = serving(Ledger(), None)
    warm_up(live)
    assert live.recommend("u0", RecommendOptions(tag=["red"], explain=True))["items"] == []
