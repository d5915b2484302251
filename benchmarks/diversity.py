"""What the `diversity` option costs in accuracy, and what it gives in variety."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from benchmarks.cases import Case, load_case
from benchmarks.in_process import fit, serve
from benchmarks.results import print_table
from braid.changes import StoredItem
from braid.lists.options import ListOptions
from braid.lists.recommender import Recommender
from braid_trainer.evaluation.metrics import ndcg

LENGTH = 10
LEVELS = (0, 0.25, 0.5, 0.75, 1)


def main(case: str = "movielens-small") -> None:
    """Measure lists of 10 from the default model at several levels of diversity."""
    split = load_case(case)
    records = split.changes()
    recommender = serve(records, fit(records))
    header = ("`diversity`", "nDCG@10", "Tags in a list", "Pairs that share a tag", "Items listed")
    print_table(header, (_measure(recommender, split, level) for level in LEVELS))


def _measure(recommender: Recommender, case: Case, level: float) -> list[object]:
    """Return the table's row for one level of diversity."""
    options = ListOptions(n=LENGTH, diversity=level)
    item_of_id = {item.id: item for item in case.data.items}
    ndcgs = []
    tag_counts = []
    overlaps = []
    listed = set()

    for user in case.users.tolist():
        answer = recommender.recommend(case.data.users[user], options)
        items = [item_of_id[item["id"]] for item in answer["items"]]
        keys = [item.key for item in items]
        relevant = case.relevant[user].indices

        ndcgs.append(ndcg(np.isin(keys, relevant), len(relevant), LENGTH))
        tag_counts.append(len({tag for item in items for tag in item.tags}))
        overlaps.append(_tag_overlap(items))
        listed.update(keys)

    return [
        level,
        f"{np.mean(ndcgs):.3f}",
        f"{np.mean(tag_counts):.1f}",
        f"{np.mean(overlaps):.0%}",
        f"{len(listed):,}",
    ]


def _tag_overlap(items: Sequence[StoredItem]) -> float:
    """Return the share of the pairs of items that have a tag in common."""
    pairs = combinations([set(item.tags) for item in items], 2)
    return float(np.mean([bool(first & second) for first, second in pairs]))
