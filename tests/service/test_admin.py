"""Retraining, swapping and rolling back."""

import threading
from concurrent.futures import ThreadPoolExecutor

from tests.servers import serve
from tests.service import planted

NEW_CONNECTION = {"Connection": "close"}  # so that the workers take turns


def serving_snapshots(site):
    return {
        site.client.get("/recommend/u", headers=NEW_CONNECTION).json()["snapshot"]
        for _ in range(10)
    }


def test_snapshots_swap_in_and_roll_back_without_a_failed_request(site):
    [first] = serving_snapshots(site)
    done = threading.Event()

    def keep_asking():
        seen = set()
        while not done.wait(0.01):
            site.post("/events", {"user": "steady", "item": "bread-1", "timestamp": 10**9})
            seen.add(site.get("/recommend/steady")["snapshot"])
        return seen

    with ThreadPoolExecutor() as pool:
        asking = pool.submit(keep_asking)
        try:
            job = site.retrain(force=True)
            assert (job["status"], job["progress"]) == ("succeeded", 1), job
            assert serving_snapshots(site) == {job["snapshot"]}

            assert site.post(f"/admin/snapshots/{first}/activate")["held"]
            assert serving_snapshots(site) == {first}
            assert site.metric('braid_rollback_held{model="braid"}') == 1
            assert site.get("/admin/overview")["held"] == ["braid"]

            site.post(f"/admin/snapshots/{job['snapshot']}/activate")
            assert serving_snapshots(site) == {job["snapshot"]}
            assert site.metric('braid_rollback_held{model="braid"}') == 0
        finally:
            done.set()
        assert asking.result() <= {first, job["snapshot"]}

    listed = site.get("/admin/snapshots")["snapshots"]
    assert [snapshot["id"] for snapshot in listed if snapshot["active"]] == [job["snapshot"]]


def test_an_empty_service_lists_new_items_queues_jobs_and_says_when_to_ask_again(sqlite_url):
    with serve(sqlite_url, "--no-trainer") as server:
        server.post("/items", planted.items())
        listed = server.get("/recommend/anyone")
        assert len(listed["items"]) == 10
        assert (listed["strategy"], listed["snapshot"]) == ("popular", None)

        early = server.client.get("/predict?user=anyone&item=bread-1")
        assert (early.status_code, early.headers["retry-after"]) == (503, "1")

        queued = server.client.post("/admin/retrain")
        assert queued.status_code == 202
        assert server.get(queued.headers["location"]) == queued.json()
        assert server.post("/admin/retrain", {}) == queued.json()
        assert server.metric("braid_jobs_queued") == 1
        assert server.delete(queued.headers["location"])["status"] == "cancelled"
        assert [job["status"] for job in server.get("/admin/jobs")["jobs"]] == ["cancelled"]
