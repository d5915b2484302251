"""Results are kept between runs, one JSON file for each benchmark, and printed as Markdown."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parent / "results"


def load(benchmark: str) -> dict[str, Any]:
    path = FOLDER / f"{benchmark}.json"
    return json.loads(path.read_text()) if path.exists() else {}


def save(benchmark: str, key: str, result: Any) -> None:
    FOLDER.mkdir(exist_ok=True)
    results = load(benchmark) | {key: result}
    (FOLDER / f"{benchmark}.json").write_text(json.dumps(results, indent=1, sort_keys=True))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)
