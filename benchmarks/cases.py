"""The accuracy cases: how each public data set is split, and how answers are scored.

Every split is a rule over CRC-32 of the ids, so that anyone can rebuild it.
"""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.public_data import EVENT_TYPES, DataSet, data_set
from braid.arrays import Array, Indices, Mask
from braid.changes import UNDATED, Changes, Events, Review
from braid_trainer.evaluation.metrics import ndcg, recall

RANKING_CASES = (
    "amazon-clothing",
    "amazon-clothing:cold",
    "book-crossing",
    "ciao",
    "citeulike-t",
    "citeulike-t:cold",
    "citeulike-t:dense",
    "citeulike-t:sparse",
    "lastfm",
    "movielens-small",
    "movielens-small:cold",
    "movietweetings",
    "movietweetings:time",
)
RATING_CASES = (
    "amazon-clothing",
    "amazon-clothing:cold",
    "amazon-instruments",
    "book-crossing",
    "ciao",
    "epinions",
    "filmtrust",
    "movielens-small",
    "movielens-small:cold",
    "movietweetings",
    "movietweetings:cold",
)
CASES = tuple(sorted({*RANKING_CASES, *RATING_CASES}))

MOST_USERS = 2000
DEPTH = 300


def crc(texts: Iterable[str]) -> Array:
    return np.array([zlib.crc32(text.encode()) for text in texts], np.int64)


@dataclass(frozen=True)
class Case:
    name: str
    data: DataSet
    held_out: Mask
    """Which of the set's events are the test part."""
    judged: Mask | None = None
    """Where given, only these of the test events count."""

    @property
    def split(self) -> str:
        return self.name.partition(":")[2]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.data.users), len(self.data.items)

    @cached_property
    def train(self) -> Events:
        events = self.data.events[~self.held_out]
        if self.split != "time":
            events["time"] = UNDATED
        return events

    @cached_property
    def test(self) -> Events:
        return self.data.events[self.held_out & (True if self.judged is None else self.judged)]

    @cached_property
    def rated_train(self) -> Events:
        return rated(self.train)

    @cached_property
    def rated_test(self) -> Events:
        return rated(self.test)

    def matrix(self, events: Events) -> Any:
        """Users by items, with 1 where there is an event."""
        pairs = sparse.coo_array(
            (np.ones(len(events)), (events["user"], events["item"])), self.shape
        )
        return sparse.csr_matrix(pairs.tocsr().sign(), dtype=np.float32)

    @cached_property
    def seen(self) -> Any:
        return self.matrix(self.train)

    @cached_property
    def relevant(self) -> Any:
        """The test events, less those rated below the training mean."""
        ratings = self.rated_train["rating"]
        mean = ratings.mean(dtype=np.float64) if len(ratings) else 0
        return self.matrix(self.test[~(self.test["rating"] < mean)])

    @cached_property
    def users(self) -> Indices:
        """Those whose lists are scored."""
        users = np.flatnonzero(self.seen.getnnz(1) * self.relevant.getnnz(1))
        order = crc(self.data.users[user] for user in users).argsort(kind="stable")
        return users[order[:MOST_USERS]].astype(np.int32)

    @cached_property
    def candidates(self) -> Indices:
        """The items to rank."""
        if self.split == "cold":
            return np.unique(self.test["item"])
        return np.array([i.key for i in self.data.items if i.presence == "present"], np.int32)

    def changes(self) -> Changes:
        """The training part as a whole cut, for training without a database."""
        texts = (self.data.reviews[row] for row in np.flatnonzero(~self.held_out))
        events = self.train[["user", "item", "time"]].tolist()
        return Changes(
            number=1,
            event_types=EVENT_TYPES,
            users=dict(enumerate(self.data.users)),
            items=self.data.items,
            events=self.train,
            links=self.data.links,
            trust=self.data.trust,
            reviews=[Review(*e, text) for e, text in zip(events, texts, strict=True) if text],
        )

    def lists(self, score: Callable[[Indices], Array]) -> list[Array]:
        """Each scored user's best unseen candidates, given scores for some users and all items."""
        lists = []
        for users in np.array_split(self.users, 10):
            scores = np.asarray(score(users), np.float32)[:, self.candidates]
            scores[self.seen[users][:, self.candidates].nonzero()] = -np.inf
            for row in scores:
                best = np.argpartition(-row, min(DEPTH, len(row) - 1))[:DEPTH]
                best = best[np.argsort(-row[best], kind="stable")]
                lists.append(self.candidates[best[row[best] > -np.inf]])
        return lists

    def ranking_metrics(self, lists: Sequence[Array]) -> dict[str, float]:
        """Of one list of item keys, best first, for each of `users`."""
        rows = []
        for user, items in zip(self.users, lists, strict=True):
            wanted = self.relevant[user].indices
            found = np.isin(items, wanted), len(wanted)
            rows.append((ndcg(*found, 20), recall(*found, 50), recall(*found, DEPTH)))
        means = np.mean(rows, axis=0).tolist()
        return dict(zip(("ndcg@20", "recall@50", "recall@300"), means, strict=True))

    def rmse(self, predictions: Array) -> float:
        """Of one prediction for each of `rated_test`."""
        errors = np.asarray(predictions, np.float64) - self.rated_test["rating"]
        return float(np.sqrt(np.mean(errors**2)))


def rated(events: Events) -> Events:
    return events[~np.isnan(events["rating"])]


def load_case(name: str) -> Case:
    """`SET`, or `SET:cold`, `SET:time`, `SET:sparse` or `SET:dense`."""
    folder, _, split = name.partition(":")
    data = data_set(folder)
    return Case(name, data, _held_out(data, split))


def _held_out(data: DataSet, split: str) -> Mask:
    events = data.events
    if split == "cold":
        return (crc(item.id for item in data.items) % 5 == 0)[events["item"]]
    if split == "time":
        return events["time"] > np.percentile(events["time"], 80)
    pairs = events[["user", "item"]].tolist()
    hashes = crc(f"{data.users[user]},{data.items[item].id}" for user, item in pairs)
    if not split:
        return hashes % 5 == 0
    place = np.empty(len(events), np.int64)
    first_of_user = events["user"].searchsorted(events["user"])
    place[np.lexsort((hashes, events["user"]))] = np.arange(len(events)) - first_of_user
    return place >= {"sparse": 1, "dense": 10}[split]
