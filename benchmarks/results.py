"""Results are kept between runs, one JSON file for each benchmark, and printed as Markdown."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).parent / "results"


class Row(NamedTuple):
    """A line of a table of speeds."""

    work: str
    braid: str
    against: str = ""
    ratio: float | None = None
    """How many times as fast Braid is."""


def load(benchmark: str) -> dict[str, Any]:
    path = FOLDER / f"{benchmark}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(benchmark: str, key: str, result: Any) -> None:
    FOLDER.mkdir(exist_ok=True)
    results = load(benchmark) | {key: result}
    (FOLDER / f"{benchmark}.json").write_text(json.dumps(results, indent=1))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print_row(header)
    print_row(["---"] * len(header))
    for row in rows:
        print_row(row)
    print(flush=True)


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def report(benchmark: str, rows: Iterable[Row]) -> None:
    """Prints and keeps each row as it comes."""

    def kept() -> Iterable[Sequence[str]]:
        for row in rows:
            save(benchmark, row.work, row._asdict())
            yield (*row[:3], f"{row.ratio:.2f}×" if row.ratio else "")  # noqa: RUF001

    print_table(("Work", "Braid", "Against", "Speed"), kept())
