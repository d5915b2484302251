"""How time and memory grow with a simulated site."""

import re
import time
from pathlib import Path

from benchmarks import results
from benchmarks.load import Request, load
from benchmarks.simulated import Size
from benchmarks.site import Site, new_site

HEADER = (
    *("Simulated events", "Users", "Items", "Import", "First training", "Ready to serve"),
    *("Lists", "One worker", "Each further one"),
)


def _gigabytes(process: int) -> float:
    """Of a process and those below it, counting a shared page once."""
    folder = Path(f"/proc/{process}")
    [own] = re.findall(r"^Pss: +(\d+) kB", (folder / "smaps_rollup").read_text(), re.M)
    children = (pid for path in folder.glob("task/*/children") for pid in path.read_text().split())
    return int(own) * 1024 / 1e9 + sum(_gigabytes(int(child)) for child in children)


def _serve(site: Site, size: Size, workers: int) -> tuple[float, str, float]:
    """Seconds until ready, the rate of lists, and the memory after serving them."""
    requests = [Request(f"/recommend/u{user}") for user in range(min(size.users, 50_000))]
    start = time.perf_counter()
    with site.serve("--no-trainer", "--workers", str(workers)) as server:
        ready = time.perf_counter() - start
        return ready, str(load(server.url, requests, server.key)), _gigabytes(server.process.pid)


def _row(size: Size) -> list[str]:
    with new_site() as site:
        costs = site.import_simulated(size), site.run("train")
        ready, lists, one = _serve(site, size, 1)
        *_, two = _serve(site, size, 2)
    row = [f"{count:,}" for count in (size.events, size.users, size.items)]
    row += [*map(str, costs), f"{ready:.1f} s", lists, f"{one:.2f} GB", f"{two - one:.2f} GB"]
    results.save("scale", str(size.events), dict(zip(HEADER, row, strict=True)))
    return row


def main(events: list[int] = [1_000_000, 10_000_000]) -> None:  # noqa: B006
    """Import, training and serving at 1 and 10 million simulated events, once each."""
    results.print_table(HEADER, (_row(Size.of(count)) for count in events))
