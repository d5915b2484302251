"""Whatever happened and in whatever order, live answers are those of a fresh start."""

import random
from contextlib import ExitStack

import pytest

from braid.lists.options import ListOptions
from braid_service.following.replica import Replica
from tests.servers import serve
from tests.service import planted

USERS = ["bread-fan-1", "bread-fan-2", "stars-fan-1", "boats-fan-1", "new-1", "new-2"]
ITEMS = ["bread-1", "bread-2", "stars-1", "boats-1", "fresh-1", "fresh-2"]


def random_request(rng):
    user, other = rng.sample(USERS, 2)
    item, related = rng.sample(ITEMS, 2)
    topic = rng.choice(list(planted.WORDS))
    event = {"user": user, "item": item, "timestamp": 1_701_000_000 + 10**5 * rng.randrange(9)}
    link = {"item": item, "related": related}
    trust = {"user": user, "trusts": other}
    weighted = [
        (4, "POST", "/events", event | {"rating": rng.randint(1, 5)}),
        (4, "POST", "/events", event | {"type": rng.choice(["view", "cart", "dislike"])}),
        (3, "POST", "/items", {"id": item, "text": planted.text(topic, rng.random())}),
        (2, "POST", "/items", {"id": item, "tags": [topic], "hidden": rng.random() < 0.3}),
        (2, "POST", "/links", link),
        (2, "POST", "/trust", trust),
        (1, "POST", f"/users/{user}/merge", {"from": other}),
        (1, "PUT", "/admin/event-types", {"view": rng.choice([0, 1, 2])}),
        (2, "DELETE", "/events", {"user": user, "item": item}),
        (1, "DELETE", "/links", link),
        (1, "DELETE", "/trust", trust),
        (1, "DELETE", f"/items/{item}", {}),
        (1, "DELETE", f"/users/{user}", {}),
    ]
    [(_, method, path, fields)] = rng.choices(weighted, [row[0] for row in weighted])
    return {"method": method, "url": path, "params" if method == "DELETE" else "json": fields}


def assert_same_list(live, fresh):
    assert live["snapshot"] == fresh["snapshot"]
    scores = [{item["id"]: item["score"] for item in answer["items"]} for answer in (live, fresh)]
    assert scores[0] == pytest.approx(scores[1], rel=1e-3, abs=1e-4)


def assert_same_answers(server, fresh):
    for user in USERS:
        live = server.get(f"/recommend/{user}", n=100)
        assert_same_list(live, fresh.recommend(user, ListOptions(n=100)))
    for item in ITEMS:
        live = server.client.get(f"/similar/{item}?n=100")
        assert live.is_success == (item in fresh.state.catalogue.keys)
        if live.is_success:
            assert_same_list(live.json(), fresh.similar(item, ListOptions(n=100)))
            predicted = server.get("/predict", user=USERS[0], item=item)
            assert predicted == pytest.approx(fresh.predict(USERS[0], item), abs=1e-3)


def test_live_answers_equal_those_of_a_fresh_start(database_url, store):
    planted.plant(database_url)
    rng = random.Random(database_url[:6])  # another history for each kind of database
    steps = ["write"] * 40 + ["retrain", "rollback"] * 2 + ["restart"]
    rng.shuffle(steps)
    with ExitStack() as stack:
        server = stack.enter_context(serve(database_url, "--no-trainer"))
        for step in steps:
            if step == "write":
                for _ in range(rng.randint(1, 3)):
                    request = random_request(rng)
                    print(request)
                    assert server.client.request(**request).status_code in (200, 404)
            elif step == "restart":
                server.kill()
                server = stack.enter_context(serve(database_url, "--no-trainer"))
            else:
                older = rng.choice(store.snapshots.all()).id
                chosen = planted.publish(database_url) if step == "retrain" else older
                server.post(f"/admin/snapshots/{chosen}/activate")
            assert_same_answers(server, Replica.read(store, "braid").recommender)
