"""Saving results, in a JSON file for each benchmark, and printing them as Markdown tables."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).parent / "results"


class Row(NamedTuple):
    """A row of a table of speeds: what was measured, the outcome, and what it is compared with."""

    work: str
    braid: str
    against: str = ""
    ratio: float | None = None
    """How many times as fast Braid is."""


def load(benchmark: str) -> dict[str, Any]:
    """Return a benchmark's saved results by key, which are none if it has not been run."""
    path = FOLDER / f"{benchmark}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(benchmark: str, key: str, result: Any) -> None:
    """Save one result of a benchmark, in place of any that had the same key."""
    FOLDER.mkdir(exist_ok=True)
    results = load(benchmark) | {key: result}
    (FOLDER / f"{benchmark}.json").write_text(json.dumps(results, indent=1))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. `rows` may be a generator, so that each appears as soon as it is measured."""
    print_row(header)
    print_row(["---"] * len(header))
    for row in rows:
        print_row(row)
    print(flush=True)


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def report(benchmark: str, rows: Iterable[Row]) -> None:
    """Print a table of speeds, and save each row as it comes."""

    def saved_rows() -> Iterable[Sequence[str]]:
        for row in rows:
            save(benchmark, row.work, row._asdict())
            speed = f"{row.ratio:.2f}\N{MULTIPLICATION SIGN}" if row.ratio else ""
            yield row.work, row.braid, row.against, speed

    print_table(("Work", "Braid", "Against", "Speed"), saved_rows())
