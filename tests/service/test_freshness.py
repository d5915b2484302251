"""Each write counts on the next request, with no training between."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.servers import eventually, serve
from tests.service.planted import subject, text


def subjects(site, path, **options):
    return {subject(id) for id in site.ids(path, n=3, **options)}


def test_a_new_user_gets_their_subject_from_one_event_until_it_is_deleted(site):
    assert site.get("/recommend/newcomer")["strategy"] == "popular"
    site.post("/events", {"user": "newcomer", "item": "stars-1", "rating": 5})
    assert subjects(site, "/recommend/newcomer") == {"stars"}
    assert "stars-1" not in site.ids("/recommend/newcomer", n=100)
    assert site.delete("/events", user="newcomer") == {"deleted": 1}
    assert site.get("/recommend/newcomer")["strategy"] == "popular"


def test_a_new_user_gets_the_subject_of_one_whom_they_trust(site):
    pair = {"user": "follower", "trusts": "boats-fan-1"}
    site.post("/trust", pair)
    assert subjects(site, "/recommend/follower") == {"boats"}
    assert site.delete("/trust", **pair) == {"deleted": 1}
    assert site.get("/recommend/follower")["strategy"] == "popular"


def test_a_new_item_is_scored_from_its_text(site):
    site.post("/items", {"id": "bread-new", "text": text("bread")})
    baker, sailor = (
        site.get("/predict", user=user, item="bread-new") for user in ("bread-fan-1", "boats-fan-1")
    )
    assert baker["mode"] == "out_of_matrix"
    assert baker["score"] > sailor["score"]
    assert 1 <= sailor["rating"] < baker["rating"] <= 5
    assert subjects(site, "/similar/bread-new") == {"bread"}
    assert subject(site.get("/audience/bread-new")["users"][0]["id"]) == "bread"
    site.delete("/items/bread-new")
    assert site.client.get("/similar/bread-new").status_code == 404


def test_a_link_is_read_back_until_it_is_deleted(site):
    link = {"item": "stars-1", "related": "stars-2"}
    assert site.post("/links", [link]) == {"stored": 1}
    assert site.get("/items/stars-1")["links"] == ["stars-2"]
    assert site.delete("/links", **link) == {"deleted": 1}
    assert site.get("/items/stars-1")["links"] == []


def test_a_visitor_s_history_counts_unstored_and_then_merged(site):
    anonymous = site.post("/recommend", {"history": [{"item": "boats-2"}], "n": 3})
    assert {subject(item["id"]) for item in anonymous["items"]} == {"boats"}
    site.post("/events", {"user": "visitor", "item": "boats-2", "review": "Seaworthy"})
    assert site.post("/users/member/merge", {"from": "visitor"}) == {"moved": 1}
    assert subjects(site, "/recommend/member") == {"boats"}
    [event] = site.get("/users/member")["events"]
    assert (event["title"], event["review"]) == ("On boats 2", "Seaworthy")
    assert site.get("/users", q="member")["users"] == [{"id": "member"}]
    assert site.get("/recommend/visitor")["strategy"] == "popular"


def test_a_declared_type_counts_at_once(site):
    assert site.client.put("/admin/event-types", json={"skip": -1}).json()["skip"] == -1
    site.post("/events", {"user": "skipper", "item": "boats-3", "type": "skip"})
    assert "boats-3" not in site.ids("/recommend/skipper", n=100, include_seen=True)


def test_a_delete_must_say_which_events(site):
    for options in ({}, {"item": "bread-1"}, {"type": "rating"}):
        assert site.client.delete("/events", params=options).status_code == 422


def test_many_pairs_are_answered_in_order_and_as_they_are_alone(server):
    pairs = [{"user": f"bread-fan-{n % 13}", "item": f"stars-{n % 14}"} for n in range(10_000)]
    predictions = server.post("/predict", {"pairs": pairs})["predictions"]
    assert [
        {"user": prediction["user"], "item": prediction["item"]} for prediction in predictions
    ] == pairs
    assert (predictions[13]["mode"], predictions[13]["score"]) == ("unknown", None)
    assert predictions[-1] == pytest.approx(server.get("/predict", **pairs[-1]), abs=1e-5)


def test_every_worker_reflects_a_write_that_another_acknowledged(site):
    new_connection = {"Connection": "close"}  # so that the workers take turns
    for n in range(40):
        site.client.post("/items", json={"id": "bread-0", "title": str(n)}, headers=new_connection)
        assert site.client.get("/items/bread-0", headers=new_connection).json()["title"] == str(n)


def test_a_refused_batch_stores_nothing_and_spoils_no_write_beside_it(site):
    def send(n):
        events = [{"user": f"batch-{n}", "item": "bread-1"}] * 2
        events[1] = events[1] | {"type": "undeclared" if n % 2 else "view"}
        return site.client.post("/events", json=events).status_code

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(send, range(16))) == [200, 422] * 8
    assert len(site.get("/users", q="batch-")["users"]) == 8
    for n in range(0, 16, 2):
        site.delete(f"/users/batch-{n}")


def test_a_bulk_write_counts_on_the_next_request(site):
    before = site.get("/admin/overview")["counts"]["events"]
    shown = {"user": "browser", "item": "bread-1", "type": "impression"}
    site.post("/events", [shown | {"timestamp": 10**9 + n} for n in range(6_000)])
    assert site.get("/admin/overview")["counts"]["events"] == before + 6_000
    site.delete("/users/browser")


def test_two_replicas_miss_no_change_of_concurrent_writers(site):
    with serve(site.database_url, "--no-trainer") as other:
        replicas = [site, other]

        def write(writer):
            replica = replicas[writer % 2]
            user = f"writer-{writer}"
            for n in range(12):
                replica.post("/events", {"user": user, "item": f"boats-{n}"})
                if n % 3 == 2:
                    replica.delete("/events", user=user, item=f"boats-{n - 1}")

        def unseen(replica, writer):
            return set(replica.ids(f"/recommend/writer-{writer}", n=100, tag="boats"))

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(write, range(8)))
        deleted = {f"boats-{n}" for n in (1, 4, 7, 10)}
        eventually(lambda: all(unseen(r, w) == deleted for r in replicas for w in range(8)))

        site.delete("/users/writer-0")
        eventually(lambda: len(other.get("/users", q="writer-")["users"]) == 7)
        assert other.get("/recommend/writer-0")["strategy"] == "popular"
        for writer in range(1, 8):
            site.delete(f"/users/writer-{writer}")
