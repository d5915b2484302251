"""What a source that says nothing costs the default model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks import results
from benchmarks.cases import Case, load_case
from benchmarks.in_process import fit, lists, ratings, serve
from braid.arrays import Array
from braid.changes import Changes

LABELS = ("None", "Random text", "Random links", "Random trust")
WORDS, VOCABULARY, EDGES = 30, 5000, 3  # for each item; in all; for each item or user


def _variants(records: Changes, seed: int) -> Iterator[Changes]:
    """In the order of `LABELS`."""
    random = np.random.default_rng(seed)

    def edges(count: int) -> Array:
        return np.unique(random.integers(count, size=(EDGES * count, 2), dtype=np.int32), axis=0)

    texts = (
        " ".join(map("w{}".format, random.integers(VOCABULARY, size=WORDS))) for _ in records.items
    )
    described = [item._replace(text=text) for item, text in zip(records.items, texts, strict=True)]
    yield records
    yield replace(records, items=described)
    yield replace(records, links=edges(len(records.items)))
    yield replace(records, trust=edges(len(records.users)))


def _marks(case: Case, records: Changes, seed: int) -> tuple[float, float]:
    served = serve(records, fit(records, seed=seed))
    ndcg = case.ranking_metrics(lists(served, case))["ndcg@20"]
    return ndcg, case.rmse(ratings(served, case.rated_test))


def main(case: str = "movietweetings", seeds: int = 3) -> None:
    """The default model with random text, links or trust added to a rated set that has none."""
    data = load_case(case)
    runs = np.array(
        [
            [_marks(data, records, at) for records in _variants(data.changes(), at)]
            for at in range(seeds)
        ]
    )
    ndcgs, (mean_ndcgs, rmses) = runs[:, :, 0].T, runs.mean(0).T
    results.print_table(
        ["Added noise", "nDCG@20", "Range", "Change", "RMSE", "Change"],
        (
            [
                *(label, f"{ndcg:.4f}", f"{each.min():.4f} to {each.max():.4f}"),
                f"{ndcg / mean_ndcgs[0] - 1:+.1%}",
                *(f"{rmse:.4f}", f"{rmse / rmses[0] - 1:+.2%}"),
            ]
            for label, each, ndcg, rmse in zip(LABELS, ndcgs, mean_ndcgs, rmses, strict=True)
        ),
    )
