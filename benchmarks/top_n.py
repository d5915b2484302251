"""The top 10 of a real catalogue, in process and on one core, against faiss's flat index."""

import faiss
import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from threadpoolctl import threadpool_limits

from benchmarks import results
from benchmarks.cases import load_case
from benchmarks.timing import median_seconds
from braid.arrays import Array, Vector
from braid.model.index import Index

N, SHORTLIST = 10, 26


def main(case: str = "citeulike-t", factors: int = 128) -> None:
    """Top 10 in process, against faiss."""
    data = load_case(case)
    with threadpool_limits(1):
        model = AlternatingLeastSquares(factors, 100, 100, random_state=0)
        model.fit(data.seen, show_progress=False)
    items, queries = model.item_factors, model.user_factors[data.users]
    index, allowed = Index.build(items), np.ones(len(items), bool)
    flat = faiss.IndexFlatIP(factors)
    flat.add(items)
    faiss.omp_set_num_threads(1)

    def by_braid(query: Vector) -> Array:
        shortlist = index.top(query, allowed, SHORTLIST)
        return shortlist[(items[shortlist] @ query).argsort()[: -N - 1 : -1]]

    def by_faiss(query: Vector) -> Array:
        return flat.search(query[None], N)[1][0]

    # By score, since items that the same users saved have the same vector.
    found = np.mean(
        [items[by_braid(q)] @ q >= (items[by_faiss(q)] @ q).min() * (1 - 1e-6) for q in queries]
    )
    ours, theirs = (
        median_seconds(lambda top=top: list(map(top, queries)), 5) / len(queries) * 1e6
        for top in (by_braid, by_faiss)
    )
    work = f"Top {N} of {len(items):,} items in process"
    results.report(
        "top_n",
        [
            results.Row(
                work,
                f"{ours:.0f} µs, with {found:.2%} of the exact top {N}",
                f"faiss flat index: {theirs:.0f} µs",
                theirs / ours,
            )
        ],
    )
