"""What a source that says nothing costs the default model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import results
from benchmarks.cases import load_case
from benchmarks.in_process import fit, lists, ratings, serve
from braid.arrays import Array
from braid.changes import Changes

WORDS, VOCABULARY, EDGES = 30, 5000, 3  # for each item; in all; for each item or user


def _variants(cut: Changes) -> Iterator[tuple[str, Changes]]:
    random = np.random.default_rng(0)

    def edges(count: int) -> Array:
        return np.unique(random.integers(count, size=(EDGES * count, 2), dtype=np.int32), axis=0)

    texts = (
        " ".join(map("w{}".format, random.integers(VOCABULARY, size=WORDS))) for _ in cut.items
    )
    described = [item._replace(text=text) for item, text in zip(cut.items, texts, strict=True)]
    yield "None", cut
    yield "Random text", replace(cut, items=described)
    yield "Random links", replace(cut, links=edges(len(cut.items)))
    yield "Random trust", replace(cut, trust=edges(len(cut.users)))


def _rows(name: str) -> Iterator[list[str]]:
    case, clean = load_case(name), None
    for label, cut in _variants(case.changes()):
        served = serve(cut, fit(cut))
        ndcg = case.ranking_metrics(lists(served, case))["ndcg@20"]
        rmse = case.rmse(ratings(served, case.rated_test))
        clean = clean or (ndcg, rmse)
        changes = f"{ndcg / clean[0] - 1:+.1%}", f"{rmse / clean[1] - 1:+.2%}"
        yield [label, f"{ndcg:.4f}", changes[0], f"{rmse:.4f}", changes[1]]


def main(case: str = "movietweetings") -> None:
    """The default model with random text, links or trust added to a rated set that has none."""
    results.print_table(["Added noise", "nDCG@20", "Change", "RMSE", "Change"], _rows(case))
