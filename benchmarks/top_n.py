"""The top 10 of a real catalogue, in process and on one core, against faiss's flat index."""

from collections.abc import Callable

import faiss
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from benchmarks import results
from benchmarks.cases import load_case
from benchmarks.timing import median_seconds
from braid.arrays import Array, Vector
from braid.model.index import Index

LENGTH = 10
CANDIDATE_COUNT = 26
"""Braid's index is approximate, so it retrieves this many items, which are then scored exactly."""


def main(case: str = "citeulike-t", factors: int = 128) -> None:
    """Time the top 10 in process, against faiss."""
    split = load_case(case)
    with threadpool_limits(1):
        model = AlternatingLeastSquares(factors, regularization=100, alpha=100, random_state=0)
        model.fit(split.seen, show_progress=False)
    items = model.item_factors
    queries = model.user_factors[split.users]

    index = Index.build(items)
    allowed = np.ones(len(items), bool)
    flat_index = faiss.IndexFlatIP(factors)
    flat_index.add(items)
    faiss.omp_set_num_threads(1)

    def by_braid(query: Vector) -> Array:
        candidates = index.top(query, allowed, CANDIDATE_COUNT)
        best_first = (items[candidates] @ query).argsort()[::-1]
        return candidates[best_first[:LENGTH]]

    def by_faiss(query: Vector) -> Array:
        _, found = flat_index.search(query[None], LENGTH)
        return found[0]

    def recall(query: Vector) -> float:
        """Compare by score, since items that the same users saved have the same vector."""
        threshold = (items[by_faiss(query)] @ query).min() * (1 - 1e-6)
        return float(np.mean(items[by_braid(query)] @ query >= threshold))

    def microseconds(top: Callable[[Vector], Array]) -> float:
        return median_seconds(lambda: list(map(top, queries)), runs=5) / len(queries) * 1e6

    mean_recall = np.mean([recall(query) for query in queries])
    braid_time = microseconds(by_braid)
    faiss_time = microseconds(by_faiss)
    row = results.Row(
        work=f"Top {LENGTH} of {len(items):,} items in process",
        braid=f"{braid_time:.0f} µs, with {mean_recall:.2%} of the exact top {LENGTH}",
        against=f"faiss flat index: {faiss_time:.0f} µs",
        ratio=faiss_time / braid_time,
    )
    results.report("top_n", [row])
