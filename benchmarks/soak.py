"""Whether memory and the database level off, on a simulated site whose data stays one size."""

import itertools
import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks import results
from benchmarks.simulated import START, YEAR, Size
from benchmarks.site import Site, new_site, retrain
from tests.servers import Server

SIZE = Size.of(20_000)
PAUSE = 0.1  # seconds between visits
RETRAIN_EVERY = 30  # seconds
SAMPLES = 5


def _visit(server: Server, turn: int) -> None:
    """Reads for a user and for strangers, and one event in place of the oldest."""
    chance = random.Random(turn)
    user, item = f"u{chance.randrange(SIZE.users)}", f"i{chance.randrange(SIZE.items)}"
    moment = START + turn * YEAR // SIZE.events
    server.post("/events", {"user": user, "item": item, "timestamp": moment + YEAR})
    server.get(f"/recommend/{user}", explain=True, where=f"price<{turn % 97}")
    server.get(f"/recommend/stranger-{turn}")
    server.get("/predict", user=f"other-stranger-{turn}", item=item)
    server.get(f"/similar/{item}")
    if turn % 10 == 0:
        server.post("/items", {"id": item, "attributes": {"stock": turn}})
        server.delete("/events", before=moment)


def _samples(site: Site, server: Server, minutes: float) -> Iterator[list[object]]:
    process, turns, start = psutil.Process(server.process.pid), itertools.count(), time.monotonic()
    with ThreadPoolExecutor(1) as trainer:
        jobs = [trainer.submit(retrain, server)]
        for sample in range(1, SAMPLES + 1):
            while (elapsed := time.monotonic() - start) < 60 * minutes * sample / SAMPLES:
                _visit(server, next(turns))
                if elapsed > len(jobs) * RETRAIN_EVERY and jobs[-1].done():
                    jobs.append(trainer.submit(retrain, server))
                time.sleep(PAUSE)
            size = sum(path.stat().st_size for path in site.folder.glob("braid.db*"))
            yield [
                round(elapsed / 60),
                len([job.result() for job in jobs if job.done()]),
                server.get("/admin/overview")["counts"]["events"],
                f"{process.memory_info().rss / 1e6:.0f} MB",
                process.num_fds(),
                f"{size / 1e6:.1f} MB",
            ]
    print(f"{next(turns):,} visits, and no request failed")


def main(minutes: float = 15) -> None:
    """Memory and the database's size under steady reads, writes and retraining."""
    with new_site() as site:
        site.import_simulated(SIZE)
        site.run("train")
        with site.serve() as server:
            header = ["Minute", "Retrainings", "Events", "Service memory", "Open files", "Database"]
            results.print_table(header, _samples(site, server, minutes))
