from random import Random

import pytest

from braid.lists.options import ListOptions, RecommendRequest
from braid.steps import finish
from tests.braid.lists import oracle
from tests.braid.lists.serving import (
    MODELS,
    NOW,
    all_pages,
    ids,
    large_ledger,
    random_ledger,
    serving,
)
from tests.ledger import STRENGTHS, TAGS, write_at_random


def random_options(random):
    conditions = list(oracle.CONDITIONS)
    factors = [0.01, 0.5, 2, 30]
    pins = zip(random.sample(range(32), 3), random.sample(range(1, 25), 3), strict=True)
    filters = {
        "tag": random.sample(TAGS, 2),
        "not_tag": random.sample(TAGS, 1),
        "where": random.sample(conditions, random.choice([1, 1, 2])),
        "where_not": random.sample(conditions, random.choice([1, 1, 2])),
        "max_age": "48h",
        "exclude": [f"i{random.randrange(40)}" for _ in range(5)],
        "include_seen": random.random() < 0.5,
        "seen_type": random.sample(list(STRENGTHS), 2),
        "seen_within": "30d",
        "only_seen": random.random() < 0.5,
        "candidates": [f"i{random.randrange(40)}" for _ in range(25)],
    }
    rules = {
        "boost": [f"{one}:{random.choice(factors)}" for one in random.sample(conditions, 2)],
        "boost_tag": [f"{random.choice(TAGS)}:{random.choice(factors)}"],
        "pin": [f"i{item}:{place}" for item, place in pins],
        "cap": random.sample(["lang:1", "lang:3", "stock:2"], random.choice([1, 2])),
    }
    chosen = {name: value for name, value in filters.items() if random.random() < 0.2}
    return chosen | {name: value for name, value in rules.items() if random.random() < 0.4}


def check_same_but_for_ties(answer, expected):
    """Twin items that were solved in different batches differ by rounding, and so may swap."""
    scores = [item["score"] for item in expected["items"]]
    assert [item["score"] for item in answer["items"]] == pytest.approx(scores, abs=1e-5)
    for item, other, score in zip(ids(answer), ids(expected), scores, strict=True):
        assert item == other or sum(abs(score - each) < 1e-6 for each in scores) > 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("model", MODELS)
def test_pages_of_every_kind_equal_brute_force_and_a_fresh_start(model, seed):
    random = Random(seed)
    ledger = random_ledger(random)
    snapshot = MODELS[model](ledger)
    live = serving(ledger, snapshot)
    kinds = ["personal", "personal", "trending", "together"] + ["similar"] * bool(snapshot)

    for _ in range(40):
        for _ in range(random.choice([0, 1, 5])):
            write_at_random(ledger, random, NOW, users=14)
        user = random.randrange(14)
        if not ledger.is_erased(user):
            ledger.event(
                user, random.randrange(25), "impression", NOW, weight=random.randint(1, 12)
            )
        live.apply(ledger.changes())
        if random.random() < 0.1:
            live = finish(live.copy_steps())

        kind = random.choice(kinds)
        options = random_options(random)
        about = random.sample(sorted(live.state.catalogue.keys), kind in ("similar", "together"))

        def query(recommender, kind=kind, user=user, about=about, options=options, **paging):
            request = RecommendRequest(**options, **paging)
            return recommender.query(kind, request, f"u{user}", items=about)

        def ask(recommender=live, query=query, **paging):
            return finish(recommender.list_steps(query(recommender, **paging)))

        eligible = oracle.eligible_items(ledger, user, options) - {int(id[1:]) for id in about}
        scores = oracle.expected_scores(live, ledger, query(live), user, options)
        if kind == "similar":
            eligible -= oracle.unrelated_items(live, query(live), options)
        listed = all_pages(ask, random.choice([1, 3, 10, 25]))
        oracle.check_list(listed, ledger, eligible, scores, options)
        check_same_but_for_ties(ask(n=50), ask(serving(ledger, snapshot), n=50))


@pytest.mark.parametrize(
    "options",
    [
        {"cap": ["size:4"]},
        {"cap": ["brand:1"]},
        {"cap": ["brand:1", "price:1"], "pin": ["i599:2", "i598:15"]},
        {"boost_tag": ["rare:1000000"]},
        {"boost": ["price<20:0.001"]},
        {"boost": ["price=7:20"], "boost_tag": ["tag2:20"], "cap": ["brand:2"]},
    ],
    ids=str,
)
@pytest.mark.parametrize("model", ["none", "factors"])
def test_rules_reach_beyond_the_usual_candidates(model, options):
    ledger = large_ledger()
    live = serving(ledger, MODELS[model](ledger))

    for user in range(5):
        query = live.query("personal", ListOptions(n=20, **options), f"u{user}")
        answer = finish(live.list_steps(query))

        eligible = oracle.eligible_items(ledger, user, options)
        scores = oracle.expected_scores(live, ledger, query, user, options)
        is_whole = answer["next"] is None
        oracle.check_list(answer["items"], ledger, eligible, scores, options, is_whole)
        assert is_whole or len(answer["items"]) == 20
