"""The database fails, and the service goes on."""

from io import BytesIO
from typing import NamedTuple

import pytest

from braid.records import Event
from braid.store import Store, writes
from braid.store.schema import chunks
from tests.command_line import CommandLine
from tests.conftest import DATABASES
from tests.servers import Server, eventually, serve
from tests.service import faults
from tests.service.planted import publish

BEHIND_METRIC = 'braid_snapshot_behind{model="braid"}'
CLICK = {"user": "patient", "item": "bread-1"}


class Deployment(NamedTuple):
    server: Server
    proxy: faults.DatabaseProxy
    url: str


@pytest.fixture(scope="module", params=DATABASES)
def deployment(request, planted_url):
    url = planted_url(request.param)
    with faults.DatabaseProxy(url) as proxy, serve(proxy.url, "--no-trainer") as server:
        yield Deployment(server, proxy, url)


def recommendations(server):
    return server.listed("/recommend/bread-fan-1")


def test_while_the_database_is_down_reads_go_on_and_writes_are_refused(deployment):
    server = deployment.server
    before = recommendations(deployment.server)
    outages = [deployment.proxy.disconnected] + (
        [] if faults.sqlite_file(deployment.url) else [deployment.proxy.unresponsive]
    )
    for outage in outages:
        with outage():
            eventually(lambda: "Cannot follow the database" in server.log().splitlines()[-1])
            assert server.metric("braid_database_up") == 0
            assert recommendations(server) == before
            assert server.get("/health/ready")
            refused = server.client.post("/events", json=CLICK)
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
        eventually(lambda: server.metric("braid_database_up") == 1)
    server.post("/events", CLICK)
    assert server.delete("/events", user="patient") == {"deleted": 1}


@pytest.mark.parametrize("deployment", ["postgres"], indirect=True)
def test_a_read_only_database_is_reported_and_writes_resume_after_it(deployment):
    server = deployment.server
    before = recommendations(server)
    with faults.read_only(deployment.url):
        eventually(lambda: "read-only" in server.client.post("/events", json=CLICK).text)
        assert server.metric("braid_database_up") == 0
        assert recommendations(server) == before

    eventually(lambda: server.metric("braid_database_up") == 1)
    server.post("/events", CLICK)
    assert server.delete("/events", user="patient") == {"deleted": 1}


def test_a_full_disk_refuses_writes_and_keeps_the_last_snapshot_until_there_is_room(deployment):
    server = deployment.server
    before = recommendations(deployment.server)
    failures = server.metric("braid_write_failures_total")
    with faults.full_disk(server):
        assert server.client.post("/events", json=CLICK).status_code == 503
        newer = publish(deployment.url, seed=1)
        eventually(lambda: f"Could not load snapshot {newer}" in server.log())
        assert recommendations(server) == before
    assert "Could not store a write" in server.log()
    assert server.metric("braid_write_failures_total") == failures + 1
    server.post("/events", CLICK)
    assert server.delete("/events", user="patient") == {"deleted": 1}
    eventually(lambda: recommendations(server)["snapshot"] == newer)


def test_a_restored_database_is_noticed_even_when_it_has_been_written_to_since(
    deployment, tmp_path
):
    server = deployment.server
    before = recommendations(deployment.server)
    braid = CommandLine(deployment.url, tmp_path)
    braid.text("backup", tmp_path / "backup")
    server.post("/items", {"id": "after-the-backup"})
    server.post("/events", {"user": "bread-fan-1", "item": "stars-1"})
    assert recommendations(server) != before

    braid.text("restore", tmp_path / "backup")
    with Store(deployment.url) as store:
        store.write(writes.PutEvents([Event(user="later", item="later", type="impression")]))
    eventually(lambda: server.client.get("/items/later").is_success)
    assert server.client.get("/items/after-the-backup").status_code == 404
    assert "restored" in server.log()
    server.delete("/items/later")
    server.delete("/users/later")
    assert recommendations(server) == before


def test_a_corrupt_snapshot_leaves_the_last_good_one_serving_also_after_a_restart(deployment):
    server = deployment.server
    before = recommendations(deployment.server)
    with Store(deployment.url) as store:
        rejected = store.snapshots.publish(
            BytesIO(b"whole"),
            model="braid",
            change_number=store.poll().number,
            report={},
            rejection="wait",
        )
        broken = rejected.id  # inactive, so that the service cannot fetch it while it is whole
        faults.execute(
            deployment.url, chunks.update().filter_by(snapshot=broken).values(content=b"rot")
        )
        store.snapshots.activate(broken)
    eventually(lambda: f"snapshot {broken} is corrupt" in server.log())
    assert recommendations(server) == before
    assert server.metric(BEHIND_METRIC) == 1
    assert server.metric("braid_snapshot_load_failures_total") >= 1
    with serve(deployment.url, "--no-trainer") as restarted:
        assert recommendations(restarted) == before

    server.post(f"/admin/snapshots/{before['snapshot']}/activate")
    assert server.metric(BEHIND_METRIC) == 0
    assert server.client.post(f"/admin/snapshots/{broken}/activate").status_code == 409
