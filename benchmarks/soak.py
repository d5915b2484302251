"""Whether memory and the database level off, on a simulated site whose data stays the same size."""

import random
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks import results
from benchmarks.simulated import START, YEAR, Size
from benchmarks.site import Site, new_site
from tests.servers import Server

SIZE = Size.of(20_000)
SECONDS_BETWEEN_VISITS = 0.1
SECONDS_BETWEEN_TRAININGS = 30
LIFETIME_SECONDS = 60
EXPERIMENT = {"variants": {"a": {"share": 0.5}, "b": {"share": 0.5, "kind": "trending"}}}
SAMPLE_COUNT = 5
HEADER = [
    "Minute",
    "Retrainings",
    "Refused",
    "Events",
    "Users",
    "Service memory",
    "Open files",
    "Database",
]


def _visit(server: Server, number: int) -> None:
    """Let a regular user and a new visitor read and click. Now and then, an article comes.

    Visitors' views and the articles live for `LIFETIME_SECONDS`, and other events for a year.
    """
    rng = random.Random(number)
    user = f"u{rng.randrange(SIZE.users)}"
    item = f"i{rng.randrange(SIZE.items)}"
    year_ago = START + number * YEAR // SIZE.events
    server.post("/events", {"user": user, "item": item, "timestamp": year_ago + YEAR})
    server.get(f"/recommend/{user}", explain=True, where=f"price<{number % 97}")
    server.get("/predict", user=f"unknown-{number}", item=item)
    server.get(f"/similar/{item}")

    visitor = f"visitor-{number}"
    listed = server.get(f"/recommend/{visitor}", placement="home")
    view = {"user": visitor, "item": rng.choice(listed["items"])["id"], "type": "view"}
    server.post("/events", view | {"timestamp": time.time(), "recommendation": listed["id"]})

    if number % 10 == 0:
        expires = time.time() + LIFETIME_SECONDS
        article = {"id": f"article-{number}", "title": f"News {number}", "expires": expires}
        server.post("/items", [article, {"id": item, "attributes": {"stock": number}}])
        server.delete("/events", before=year_ago)
        server.get("/admin/stats")


def _samples(site: Site, server: Server, minutes: float) -> Iterator[list[object]]:
    """Keep the server busy for `minutes`, and yield a row of the table at even intervals."""
    process = psutil.Process(server.process.pid)
    visit_count = 0
    start = time.monotonic()

    with ThreadPoolExecutor(1) as pool:
        trainings = [pool.submit(server.retrain)]
        for sample in range(1, SAMPLE_COUNT + 1):
            sample_time = 60 * minutes * sample / SAMPLE_COUNT
            while (elapsed := time.monotonic() - start) < sample_time:
                _visit(server, visit_count)
                visit_count += 1
                is_training_due = elapsed > len(trainings) * SECONDS_BETWEEN_TRAININGS
                if is_training_due and trainings[-1].done():
                    trainings.append(pool.submit(server.retrain))
                time.sleep(SECONDS_BETWEEN_VISITS)

            finished = [training.result() for training in trainings if training.done()]
            refused = [job for job in finished if job["status"] != "succeeded"]
            if failed := [job for job in refused if "active snapshot stays" not in job["error"]]:
                raise RuntimeError(f"a training failed: {failed[0]['error']}")
            database_bytes = sum(path.stat().st_size for path in site.folder.glob("braid.db*"))
            counts = server.get("/admin/overview")["counts"]
            yield [
                round(elapsed / 60),
                len(finished),
                len(refused),
                counts["events"],
                counts["users"],
                f"{process.memory_info().rss / 1e6:.0f} MB",
                process.num_fds(),
                f"{database_bytes / 1e6:.1f} MB",
            ]

    print(f"{visit_count:,} visits, and no request failed")


def main(minutes: float = 15) -> None:
    """Watch memory and the database's size under steady traffic, churn and an experiment."""
    with new_site() as site:
        site.import_simulated(SIZE)
        site.run("train")
        with site.serve(BRAID_KEEP_EVENTS=f"view:{LIFETIME_SECONDS}s") as server:
            server.client.put("/admin/placements/home", json=EXPERIMENT).raise_for_status()
            results.print_table(HEADER, _samples(site, server, minutes))
