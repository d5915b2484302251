"""How soon two replicas on PostgreSQL agree under concurrent writers. Needs BRAID_TEST_POSTGRES."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks import results
from benchmarks.simulated import Size
from benchmarks.site import new_site
from tests.servers import Server

_MAX_DELAY_SECONDS = 10
"""An event that takes longer to reach the other replica counts as lost."""


def _user_id(writer: int, write: int) -> str:
    return f"new-{writer}-{write}"


def _delays(servers: list[Server], write_count: int, writer: int) -> list[float]:
    """Write to one replica, and return the seconds that each write took to show on the other.

    Each write is a user's first event, so their list becomes personal once it has arrived.
    """
    written_to = servers[writer % 2]
    read_from = servers[1 - writer % 2]
    pending: dict[str, float] = {}  # When each write that has not yet arrived was acknowledged.
    delays: list[float] = []

    while len(delays) < write_count:
        written = len(delays) + len(pending)
        if written < write_count:
            user = _user_id(writer, written)
            written_to.post("/events", {"user": user, "item": f"i{written}"})
            pending[user] = time.perf_counter()

        for user, acknowledged in list(pending.items()):
            has_arrived = read_from.get(f"/recommend/{user}")["strategy"] == "personal"
            delay = time.perf_counter() - acknowledged
            if not has_arrived:
                if delay > _MAX_DELAY_SECONDS:
                    raise RuntimeError(f"a replica missed the event of {user}")
                break
            delays.append(delay)
            del pending[user]

    return delays


def main(writers: int = 8, writes: int = 250) -> None:
    """Measure the time from a write's acknowledgement by one replica to its use by the other."""
    with new_site(postgres=True) as site:
        site.import_simulated(Size.of(100_000))
        site.run("train", "--set", "iterations=2")

        with site.serve("--no-trainer") as first, site.serve("--no-trainer") as second:
            with ThreadPoolExecutor(writers) as pool:
                by_writer = pool.map(partial(_delays, [first, second], writes), range(writers))
                delays = np.concatenate(list(by_writer))

            for writer in range(writers):
                path = f"/recommend/{_user_id(writer, writes - 1)}"
                if first.ids(path) != second.ids(path):
                    raise RuntimeError("the replicas give different lists")

    work = f"An event shows on the other of two replicas, {writers} writers, PostgreSQL"
    outcome = f"median {np.median(delays):.2f} s, at most {delays.max():.2f} s"
    results.report("replicas", [results.Row(work, f"{outcome}; all {len(delays):,} arrived")])
