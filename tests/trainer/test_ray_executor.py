"""Training on a real cluster of two nodes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

import pytest

from braid_trainer import executor
from braid_trainer.train import train
from tests.servers import eventually

pytestmark = [
    pytest.mark.skipif(not find_spec("ray"), reason="the `ray` extra is not installed"),
    pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::FutureWarning:ray"),
]


def kill(node):
    with suppress(ProcessLookupError):
        os.killpg(node.pid, signal.SIGKILL)


@contextmanager
def start_node(log, *options):
    command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--block", *options]
    command += ["--node-ip-address=127.0.0.1", "--object-store-memory=100000000"]
    command += ["--min-worker-port=0", "--max-worker-port=0", "--disable-usage-stats"]
    with (
        log.open("w") as output,
        subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True) as node,
    ):
        try:
            eventually(lambda: "Ray runtime started" in log.read_text() or node.poll() is not None)
            assert node.poll() is None, log.read_text()
            yield node
        finally:
            kill(node)


@pytest.fixture
def cluster(monkeypatch):
    """The address, and the worker node."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, for its sockets
        # Without this file Ray asks the clouds' metadata services where it runs, reporting or not.
        (home / "ray_bootstrap_config.yaml").write_text("{}")
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("RAY_TMPDIR", str(home))
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback only
        monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        address = f"127.0.0.1:{port}"
        head = ["--head", f"--port={port}", "--include-dashboard=false", "--no-monitor"]
        stack.enter_context(start_node(home / "head.log", *head, "--num-cpus=1"))
        worker = start_node(home / "worker.log", f"--address={address}", "--num-cpus=1")
        yield address, stack.enter_context(worker)


def test_the_model_equals_the_local_one_though_a_node_is_lost(filled, config, cluster, monkeypatch):
    from braid_trainer.ray_executor import Cluster

    def node_of(block):
        import ray

        return ray.get_runtime_context().get_node_id()

    address, worker = cluster
    nodes = []

    def lose_the_worker_halfway(fraction, stage):
        if fraction > 0.5 and not nodes:
            nodes.extend(Cluster().map(node_of, range(8)))
            kill(worker)

    monkeypatch.setattr(executor, "_BLOCK_WORK", 1_000)  # so that this much data is split up
    given = {"factors": 4, "iterations": 3}
    on_ray = config.model_copy(update={"ray_address": address})
    train(filled, config, "braid", given)
    # Naming the default seed counts as new settings, so this one searches afresh too.
    train(filled, on_ray, "braid", given | {"seed": 0}, lose_the_worker_halfway)
    assert len(set(nodes)) == 2
    spread, local = filled.snapshots.all()
    assert spread.checksum == local.checksum
