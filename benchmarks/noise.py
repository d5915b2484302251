"""What a source that carries no information costs the default model."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks import results
from benchmarks.cases import load_case
from benchmarks.in_process import fit, lists, ratings, serve
from braid.arrays import Array
from braid.changes import Changes

WORDS_PER_ITEM = 30
VOCABULARY_SIZE = 5000
EDGES_PER_NODE = 3
BASELINE = "None"


def _variants(records: Changes, seed: int) -> dict[str, Changes]:
    """Return the records as they are, and with each kind of noise, by the table's labels."""
    random = np.random.default_rng(seed)

    def random_text() -> str:
        words = random.integers(VOCABULARY_SIZE, size=WORDS_PER_ITEM)
        return " ".join(f"w{word}" for word in words)

    def random_edges(node_count: int) -> Array:
        edges = random.integers(node_count, size=(EDGES_PER_NODE * node_count, 2), dtype=np.int32)
        return np.unique(edges, axis=0)

    items = [item._replace(text=random_text()) for item in records.items]
    return {
        BASELINE: records,
        "Random text": replace(records, items=items),
        "Random links": replace(records, links=random_edges(len(records.items))),
        "Random trust": replace(records, trust=random_edges(len(records.users))),
    }


def main(case: str = "movietweetings", seeds: int = 3) -> None:
    """Measure the default model with random text, links or trust added to a set that has none."""
    split = load_case(case)
    ndcgs = defaultdict(list)
    rmses = defaultdict(list)
    for seed in range(seeds):
        for label, records in _variants(split.changes(), seed).items():
            recommender = serve(records, fit(records, seed=seed))
            ndcgs[label].append(split.ranking_metrics(lists(recommender, split))["ndcg@20"])
            rmses[label].append(split.rmse(ratings(recommender, split.rated_test)))

    def row(label: str) -> list[str]:
        ndcg = np.mean(ndcgs[label])
        rmse = np.mean(rmses[label])
        return [
            label,
            f"{ndcg:.4f}",
            f"{min(ndcgs[label]):.4f} to {max(ndcgs[label]):.4f}",
            f"{ndcg / np.mean(ndcgs[BASELINE]) - 1:+.1%}",
            f"{rmse:.4f}",
            f"{rmse / np.mean(rmses[BASELINE]) - 1:+.2%}",
        ]

    header = ["Added noise", "nDCG@20", "Range", "Change", "RMSE", "Change"]
    results.print_table(header, map(row, ndcgs))
