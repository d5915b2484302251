"""How well `/similar` finds the items that an item is linked to, if those links are withheld."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.cases import crc, load_case
from benchmarks.in_process import serve
from benchmarks.results import print_table
from braid.arrays import CSRMatrix, Indices
from braid.changes import Changes
from braid.lists.options import ListOptions
from braid.lists.recommender import Recommender
from braid.model.snapshot import Snapshot
from braid_trainer import models
from braid_trainer.content import adjacency
from braid_trainer.evaluation.metrics import ndcg
from braid_trainer.executor import SERIAL
from braid_trainer.models.contract import Run
from braid_trainer.training_set import TrainingSet

DATA_SETS = ("citeulike-t", "amazon-clothing")
KEPT_LINK_SHARES = (0, 0.5)
LENGTH = 10
MAX_QUERIES = 600
SETTINGS = {"factors": 64, "rating_iterations": 1}


def main(part: str = "validation") -> None:
    """Measure similar items against withheld links, for the "validation" or the "test" items."""
    header = ("Data", "Links kept", "nDCG@10, with feedback", "nDCG@10, without")
    print_table(header, _rows(part))


def _rows(part: str) -> Iterator[list[object]]:
    for name in DATA_SETS:
        for kept_share in KEPT_LINK_SHARES:
            records, withheld = split(name, kept_share)
            recommender = serve(records, fit(records))
            scores = [
                mean_ndcg(recommender, items, withheld)
                for items in queries(records, withheld, part)
            ]
            yield [name, f"{kept_share:.0%}", *(f"{score:.3f}" for score in scores)]


def split(name: str, kept_share: float) -> tuple[Changes, CSRMatrix]:
    """Return records in which a fifth of the items have no feedback, and the withheld links."""
    records = load_case(f"{name}:cold").changes()
    links = np.unique(np.sort(records.links, axis=1), axis=0)
    is_kept = np.random.default_rng(0).random(len(links)) < kept_share

    is_present = np.array([item.presence == "present" for item in records.items])
    withheld = links[~is_kept & is_present[links].all(1)]
    both_ways = np.concatenate([withheld, withheld[:, ::-1]])
    return replace(records, links=links[is_kept]), adjacency(both_ways, len(records.items))


def fit(records: Changes) -> Snapshot:
    """Return a model that is not tuned, since similar items do not use the ranker."""
    settings = models.parse_settings("braid", SETTINGS)
    return models.fit("braid", TrainingSet.of(records), settings, Run(SERIAL, None)).snapshot


def queries(records: Changes, withheld: CSRMatrix, part: str) -> list[Indices]:
    """Return a part's items that have withheld links: those with feedback, and those without."""
    hashes = crc(item.id for item in records.items)
    is_asked = (withheld.lengths > 0) & (hashes % 2 == ("validation", "test").index(part))
    has_feedback = np.bincount(records.events["item"], minlength=len(hashes)) > 0
    groups = (np.flatnonzero(is_asked & kind) for kind in (has_feedback, ~has_feedback))
    return [items[hashes[items].argsort()[:MAX_QUERIES]].astype(np.int32) for items in groups]


def mean_ndcg(recommender: Recommender, items: Indices, withheld: CSRMatrix) -> float:
    """Return the mean nDCG of the items' lists, which leave out what they are still linked to."""
    state = recommender.state
    scores = []
    for key in items[:, None]:
        linked = [state.item(other).id for other in state.links_of(key).indices.tolist()]
        options = ListOptions(n=LENGTH, exclude=linked)
        answer = recommender.similar(state.item(int(key[0])).id, options)
        listed = state.catalogue.known([item["id"] for item in answer["items"]])
        wanted = withheld.take(key).indices
        scores.append(ndcg(np.isin(listed, wanted), len(wanted), LENGTH))
    return float(np.mean(scores))
