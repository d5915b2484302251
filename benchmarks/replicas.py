"""How soon two replicas on PostgreSQL agree under concurrent writers. Needs BRAID_TEST_POSTGRES."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks import results
from benchmarks.simulated import Size
from benchmarks.site import new_site
from tests.servers import Server

_LOST_AFTER = 10  # seconds


def _delays(servers: list[Server], writes: int, writer: int) -> list[float]:
    """Each write is a user's first event, which makes their list personal once it has arrived."""
    written, other = servers[writer % 2], servers[1 - writer % 2]
    waiting: dict[str, float] = {}
    delays: list[float] = []
    while len(delays) < writes:
        if (turn := len(delays) + len(waiting)) < writes:
            user = f"new-{writer}-{turn}"
            written.post("/events", {"user": user, "item": f"i{turn}"})
            waiting[user] = time.perf_counter()
        for user, acknowledged in list(waiting.items()):
            if other.get(f"/recommend/{user}")["strategy"] != "personal":
                if time.perf_counter() > acknowledged + _LOST_AFTER:
                    raise RuntimeError(f"a replica missed the event of {user}")
                break
            delays.append(time.perf_counter() - waiting.pop(user))
    return delays


def main(writers: int = 8, writes: int = 250) -> None:
    """The time from a write's acknowledgement by one replica to its use by the other."""
    with new_site(postgres=True) as site:
        site.import_simulated(Size.of(100_000))
        site.run("train", "--set", "iterations=2")
        with site.serve("--no-trainer") as one, site.serve("--no-trainer") as other:
            with ThreadPoolExecutor(writers) as pool:
                found = pool.map(partial(_delays, [one, other], writes), range(writers))
                delays = np.concatenate(list(found))
            paths = [f"/recommend/new-{writer}-{writes - 1}" for writer in range(writers)]
            if any(one.ids(path) != other.ids(path) for path in paths):
                raise RuntimeError("the replicas give different lists")
    work = f"An event shows on the other of two replicas, {writers} writers, PostgreSQL"
    outcome = f"median {np.median(delays):.2f} s, at most {delays.max():.2f} s"
    results.report("replicas", [results.Row(work, f"{outcome}; all {len(delays):,} arrived")])
