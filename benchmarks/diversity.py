"""What the `diversity` option costs in accuracy, and what it gives in variety."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from benchmarks.cases import Case, load_case
from benchmarks.in_process import fit, serve
from benchmarks.results import print_table
from braid.changes import StoredItem
from braid.lists.options import RecommendOptions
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


def _measure(recommender: Recommender, case: Case, level: float) -> tuple[object, ...]:
    options, state = RecommendOptions(n=LENGTH, diversity=level), recommender.state
    rows, listed = [], set()
    for user in case.users.tolist():
        answer = recommender.recommend(state.users[user], options)
        keys = state.catalogue.known([item["id"] for item in answer["items"]]).tolist()
        items, wanted = [state.item(key) for key in keys], case.relevant[user].indices
        tags = {tag for item in items for tag in item.tags}
        rows.append((ndcg(np.isin(keys, wanted), len(wanted), LENGTH), len(tags), _overlap(items)))
        listed.update(keys)
    accuracy, tag_count, overlap = np.mean(rows, axis=0)
    return level, f"{accuracy:.3f}", f"{tag_count:.1f}", f"{overlap:.0%}", f"{len(listed):,}"


def _overlap(items: Sequence[StoredItem]) -> float:
    return float(np.mean([bool({*a.tags} & {*b.tags}) for a, b in combinations(items, 2)]))
