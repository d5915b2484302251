"""Training on a real cluster of two nodes, on loopback."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from braid.records import Event
from braid.store import writes
from braid_trainer import executor
from braid_trainer.train import train
from tests.trainer import visits

pytestmark = [
    pytest.mark.skipif(not find_spec("ray"), reason="the `ray` extra is not installed"),
    pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::FutureWarning:ray"),
]


@pytest.fixture
def cluster(monkeypatch):
    with tempfile.TemporaryDirectory() as home:  # a short path, for Ray's sockets
        # Without this file Ray asks the clouds' metadata services where it runs, reporting or not.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        monkeypatch.setenv("HOME", home)
        monkeypatch.setenv("RAY_TMPDIR", home)
        monkeypatch.setenv("RAY_worker_niceness", "0")  # or other tests would starve the workers
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback only
        from ray.cluster_utils import Cluster  # only now, as Ray reads those when imported
        from ray.util import get_node_ip_address

        assert get_node_ip_address() == "127.0.0.1"
        node = {"num_cpus": 1, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(shutdown_at_exit=False, enable_token_auth=False)
        try:
            cluster.add_node(**node, include_dashboard=False, no_monitor=True)
            cluster.add_node(**node)
            yield cluster
        finally:
            cluster.shutdown()


def test_the_model_equals_the_local_one_though_a_node_is_lost(empty, config, cluster, monkeypatch):
    from braid_trainer.ray_executor import Cluster

    def node_of(block):
        import ray

        return ray.get_runtime_context().get_node_id()

    [worker] = cluster.worker_nodes
    nodes = []

    def lose_the_worker_halfway(fraction, stage):
        if fraction > 0.5 and not nodes:
            nodes.extend(Cluster().map(node_of, range(8)))
            cluster.remove_node(worker, allow_graceful=False)

    monkeypatch.setattr(executor, "_MIN_BLOCK_WORK", 1_000)  # so that this much data is split up
    visits.keep_sequence_model(monkeypatch)
    visits.fill(empty, 400)
    ratings = [Event(user=f"v{n}", item="i0", rating=1 + n % 5, timestamp=n) for n in range(50)]
    empty.write(writes.PutEvents(ratings))

    given = {"factors": 4, "iterations": 3, "rating_iterations": 8}
    on_ray = config.model_copy(update={"ray_address": cluster.address})
    _, report = train(empty, config, "braid", given)
    assert report["settings"]["sequence"]
    # Naming the default seed counts as new settings, so this one searches afresh too.
    train(empty, on_ray, "braid", given | {"seed": 0}, lose_the_worker_halfway)
    assert len(set(nodes)) == 2
    spread, local = empty.snapshots.all()
    assert spread.checksum == local.checksum
