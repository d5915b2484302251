"""Processes are killed, stopped and started together."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from itertools import count

import httpx
import psutil
import pytest
import sqlalchemy as sa

from braid.records import Event
from braid.store import Store
from braid.store.schema import jobs
from braid.store.writes import PutEvents
from tests.servers import Command, Server, eventually, serve
from tests.service import faults, planted


def children(server):
    return psutil.Process(server.process.pid).children(recursive=True)


def test_killing_the_service_loses_no_acknowledged_write_and_leaves_no_partial_batch_or_child(
    store, database_url
):
    acknowledged = []
    numbers = count()

    def keep_writing(server):
        with suppress(httpx.TransportError):
            for n in numbers:
                server.post("/events", [{"user": n, "item": item} for item in range(20)])
                acknowledged.append(str(n))

    with serve(database_url, "--workers", "2") as server, ThreadPoolExecutor(8) as pool:
        descendants = eventually(lambda: len(found := children(server)) == 3 and found)
        writers = [pool.submit(keep_writing, server) for _ in range(8)]
        eventually(lambda: len(acknowledged) > 50)
        server.kill()
        eventually(lambda: not any(map(faults.is_running, descendants)))

    assert [writer.result() for writer in writers] == [None] * 8
    stored = [event["user"] for event in store.export("events")]
    assert set(acknowledged) <= set(stored)
    assert {stored.count(user) for user in set(stored)} == {20}


def test_sigterm_lets_a_request_finish_and_leaves_no_child(sqlite_url):
    body = b'{"user": "slow", "item": "i"}'
    with serve(sqlite_url) as server:
        descendants = children(server)
        address = ("127.0.0.1", server.client.base_url.port)

        def refuses_connections():
            with socket.socket() as probe:
                return probe.connect_ex(address)

        with socket.create_connection(address, 60) as connection:
            connection.sendall(
                f"POST /events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {server.key}\r\n"
                f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode()
            )
            assert b"100" in connection.recv(1000)
            server.process.terminate()
            eventually(refuses_connections)
            connection.sendall(body)
            assert connection.makefile("rb").read().endswith(b'{"stored":1}')

        assert server.wait() == 0
        assert descendants
        assert not any(map(faults.is_running, descendants))


def test_a_killed_worker_and_a_killed_trainer_are_replaced(server):
    server.post("/items", {"id": "bread-1", "title": "Written before"})
    killed = children(server)
    for process in killed:
        process.kill()

    eventually(lambda: len(set(children(server)) - set(killed)) == 3)
    with httpx.Client(base_url=server.url, headers=server.client.headers, timeout=60) as client:
        assert client.get("/items/bread-1").json()["title"] == "Written before"
    assert server.retrain(force=True)["status"] == "succeeded"


def test_a_job_whose_trainer_is_killed_shows_no_snapshot_and_is_taken_again(database_url, store):
    """It is killed as it publishes. `tests/trainer/test_loop.py` kills one while it fits."""
    store.write(PutEvents([Event(**event) for event in planted.events()]))
    job = store.jobs.enqueue("wmf", {"factors": 2, "iterations": 1}, force=True)

    faults.killed_in("braid.store.snapshots._prune", database_url, "trainer")
    assert store.jobs.get(job.id).status == "running"
    assert store.snapshots.all() == []
    faults.execute(database_url, jobs.update().values(heartbeat=0))  # long silent

    with Command(database_url, "trainer"):
        job = eventually(lambda: (found := store.jobs.get(job.id)).finished and found)
    assert (job.status, job.attempts) == ("succeeded", 2)
    assert store.snapshots.active("wmf").id == job.snapshot


@pytest.mark.parametrize(
    ("killed_in", "stored"),
    [("import_steps.Importer.accept", 0), ("import_steps._save_progress", 5_001)],
)
def test_a_killed_import_stores_all_or_nothing_and_blocks_no_write(
    site, tmp_path, killed_in, stored
):
    user = f"importer-{stored}"
    file = tmp_path / "events.csv"
    rows = (f"{user},bread-1,impression,{1_600_000_000 + n}\n" for n in range(5_001))
    file.write_text("user,item,type,timestamp\n" + "".join(rows))
    faults.killed_in(f"braid.store.{killed_in}", site.database_url, "import", "events", str(file))

    site.post("/items", {"id": "bread-1"})
    if stored:  # The trainer stores it, and the service loads it.
        eventually(lambda: site.get("/users", q=user)["users"])
    assert site.client.get(f"/users/{user}").json().get("event_count", 0) == stored
    site.delete("/events", user=user)


def test_a_failed_training_leaves_the_last_snapshot_serving(site):
    before = site.listed("/recommend/bread-fan-1")
    with Store(site.database_url) as store:  # the route would refuse these settings
        job = site.ended(store.jobs.enqueue("braid", {"factors": -1}).id)
    assert job["status"] == "failed"
    assert "factors" in job["error"]
    eventually(lambda: job["error"] in site.log())
    assert site.metric('braid_training_failed{model="braid"}') == 1
    assert site.listed("/recommend/bread-fan-1") == before


def test_two_trainers_and_three_services_start_at_once_on_an_empty_database(empty_database_url):
    with ExitStack() as stack:
        url = empty_database_url
        hourly = {"BRAID_RETRAIN_EVERY": "1h"}
        trainers = [stack.enter_context(Command(url, "trainer", **hourly)) for _ in range(2)]
        servers = [stack.enter_context(Server(url, "--no-trainer")) for _ in range(3)]
        for server in servers:
            server.wait_until_ready()

        servers[0].post("/items", planted.items())
        eventually(lambda: all(s.client.get("/similar/bread-1").is_success for s in servers))
        assert [trainer.process.poll() for trainer in trainers] == [None, None]
        assert [job["status"] for job in servers[1].get("/admin/jobs")["jobs"]] == ["succeeded"]


def test_a_database_from_a_newer_version_is_refused_untouched(database_url):
    faults.execute(database_url, sa.text("UPDATE alembic_version SET version_num = 'future'"))
    with Command(database_url, "serve", "--port", "0") as command:
        assert command.wait() == 1
        assert "newer" in command.log()
    with Store(database_url) as store, store.database.reading() as connection:
        assert connection.scalar(sa.text("SELECT version_num FROM alembic_version")) == "future"
