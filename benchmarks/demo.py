"""How long the demo takes from a fresh installation to its first personal list."""

import io
from collections.abc import Iterator
from contextlib import redirect_stdout
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks import results
from benchmarks.results import Row
from tests.servers import serve


def _seconds_to_first_list(kernel_cache: str) -> float:
    start = perf_counter()
    with redirect_stdout(io.StringIO()), serve("", "--demo", NUMBA_CACHE_DIR=kernel_cache) as demo:
        strategy = demo.get("/recommend/reader-7")["strategy"]
        seconds = perf_counter() - start
    if strategy != "personal":
        raise RuntimeError(f"the demo's list is {strategy}, not personal")
    return seconds


def _rows() -> Iterator[Row]:
    with TemporaryDirectory() as kernel_cache:
        for work in ("The demo's first start, which compiles the kernels", "Its next start"):
            yield Row(work, f"{_seconds_to_first_list(kernel_cache):.1f} s")


def main() -> None:
    """Measure the time from starting the demo to its first personal list."""
    results.report("demo", _rows())
