"""What items' vectors add for items that have no feedback, and what vectors of noise cost."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.cases import Case, crc, load_case
from benchmarks.in_process import fit, lists, serve
from benchmarks.results import print_table
from braid.arrays import Matrix
from braid.changes import Changes

SETTINGS = {"factors": 64, "rating_iterations": 1}


def main(data_set: str, vectors: Path, part: str = "validation") -> None:
    """Measure a `:cold` case with vectors, from a .npy file with a row for each of items.csv.gz.

    The "validation" part withholds another fifth of the items from the training events.
    """
    case = cold_case(data_set, part)
    rows = []
    for label, records in variants(case.changes(), np.load(vectors)).items():
        recommender = serve(records, fit(records, **SETTINGS))
        rows.append([label, f"{case.ranking_metrics(lists(recommender, case))['ndcg@20']:.4f}"])
    print_table(["Items have", "nDCG@20"], rows)


def cold_case(data_set: str, part: str) -> Case:
    """Return the "test" case, or a "validation" case that has none of its test events."""
    case = load_case(f"{data_set}:cold")
    if part == "test":
        return case
    is_withheld = crc(item.id for item in case.data.items) % 5 == 1
    judged = is_withheld[case.data.events["item"]]
    return replace(case, held_out=case.held_out | judged, judged=judged)


def variants(records: Changes, vectors: Matrix) -> dict[str, Changes]:
    """Return the records with each choice of content, by the table's labels."""
    bare_items = [item._replace(title=None, text=None, tags=()) for item in records.items]
    bare = replace(records, items=bare_items, links=records.links[:0], reviews=())
    noise = np.random.default_rng(0).standard_normal(vectors.shape, np.float32)
    return {
        "Their usual content": records,
        "That and vectors": _with_vectors(records, vectors),
        "That and random vectors": _with_vectors(records, noise),
        "Only vectors": _with_vectors(bare, vectors),
    }


def _with_vectors(records: Changes, vectors: Matrix) -> Changes:
    items = list(records.items)
    for key, vector in enumerate(vectors.astype("<f4")):
        items[key] = items[key]._replace(vector=vector.tobytes())
    return replace(records, items=items)
