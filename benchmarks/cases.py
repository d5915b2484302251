"""The accuracy cases: how each public data set is split, and how answers are scored.

Every split is a rule over the CRC-32 of the ids, so that anyone can rebuild it.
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

MAX_USERS = 2000
LIST_LENGTH = 300

_TRAINING_EVENTS_PER_USER = {"sparse": 1, "dense": 10}
_USER_BATCHES = 10


@dataclass(frozen=True)
class Case:
    """A data set that is split into training events and test events."""

    name: str
    data: DataSet
    held_out: Mask
    """Which of the data set's events are test events."""
    judged: Mask | None = None
    """If given, only the test events that it marks are scored."""

    @property
    def split(self) -> str:
        """The kind of split, such as "cold". It is empty for the random split."""
        return self.name.partition(":")[2]

    @property
    def shape(self) -> tuple[int, int]:
        """The number of users and the number of items."""
        return len(self.data.users), len(self.data.items)

    @cached_property
    def train(self) -> Events:
        """The training events. They have times only if the split is by time."""
        events = self.data.events[~self.held_out]
        if self.split != "time":
            events["time"] = UNDATED
        return events

    @cached_property
    def test(self) -> Events:
        is_scored = self.held_out if self.judged is None else self.held_out & self.judged
        return self.data.events[is_scored]

    @cached_property
    def rated_train(self) -> Events:
        return rated(self.train)

    @cached_property
    def rated_test(self) -> Events:
        return rated(self.test)

    def matrix(self, events: Events) -> Any:
        """Return a SciPy matrix of users by items, with 1 where there is an event."""
        coordinates = (events["user"], events["item"])
        counts = sparse.coo_array((np.ones(len(events)), coordinates), self.shape).tocsr()
        return sparse.csr_matrix(counts.sign(), dtype=np.float32)

    @cached_property
    def seen(self) -> Any:
        """The matrix of the training events."""
        return self.matrix(self.train)

    @cached_property
    def relevant(self) -> Any:
        """The matrix of the test events, without those that are rated below the training mean."""
        ratings = self.rated_train["rating"]
        mean = ratings.mean(dtype=np.float64) if len(ratings) else 0
        is_disliked = self.test["rating"] < mean
        return self.matrix(self.test[~is_disliked])

    @cached_property
    def users(self) -> Indices:
        """The users whose lists are scored. Each has a training event and a relevant test event."""
        eligible = np.flatnonzero((self.seen.getnnz(1) > 0) & (self.relevant.getnnz(1) > 0))
        order = crc(self.data.users[user] for user in eligible).argsort(kind="stable")
        return eligible[order[:MAX_USERS]].astype(np.int32)

    @cached_property
    def candidates(self) -> Indices:
        """The items that are ranked."""
        if self.split == "cold":
            return np.unique(self.test["item"])
        present = [item.key for item in self.data.items if item.presence == "present"]
        return np.array(present, np.int32)

    def changes(self) -> Changes:
        """Return the training data as a database would give it, for training without one."""
        events = self.train[["user", "item", "time"]].tolist()
        texts = [self.data.reviews[row] for row in np.flatnonzero(~self.held_out)]
        reviews = [
            Review(user, item, time, text)
            for (user, item, time), text in zip(events, texts, strict=True)
            if text
        ]
        return Changes(
            number=1,
            event_types=EVENT_TYPES,
            users=dict(enumerate(self.data.users)),
            items=self.data.items,
            events=self.train,
            links=self.data.links,
            trust=self.data.trust,
            reviews=reviews,
        )

    def lists(self, score: Callable[[Indices], Array]) -> list[Array]:
        """Return the best unseen candidates for each of `users`.

        `score` takes some users, and returns a row of scores over all items for each.
        """
        lists = []
        for users in np.array_split(self.users, _USER_BATCHES):
            scores = np.asarray(score(users), np.float32)[:, self.candidates]
            scores[self.seen[users][:, self.candidates].nonzero()] = -np.inf
            for row in scores:
                best = np.argpartition(-row, min(LIST_LENGTH, len(row) - 1))[:LIST_LENGTH]
                best = best[np.argsort(-row[best], kind="stable")]
                unseen = best[row[best] > -np.inf]
                lists.append(self.candidates[unseen])
        return lists

    def ranking_metrics(self, lists: Sequence[Array]) -> dict[str, float]:
        """Return the mean metrics, given a list of item keys, best first, for each of `users`."""
        metrics: dict[str, list[float]] = {"ndcg@20": [], "recall@50": [], "recall@300": []}
        for user, items in zip(self.users, lists, strict=True):
            relevant = self.relevant[user].indices
            hits = np.isin(items, relevant)
            metrics["ndcg@20"].append(ndcg(hits, len(relevant), 20))
            metrics["recall@50"].append(recall(hits, len(relevant), 50))
            metrics["recall@300"].append(recall(hits, len(relevant), 300))
        return {name: float(np.mean(values)) for name, values in metrics.items()}

    def rmse(self, predictions: Array) -> float:
        """Return the root mean squared error, given a prediction for each of `rated_test`."""
        errors = np.asarray(predictions, np.float64) - self.rated_test["rating"]
        return float(np.sqrt(np.mean(errors**2)))


def rated(events: Events) -> Events:
    """Return the events that have a rating."""
    return events[~np.isnan(events["rating"])]


def crc(texts: Iterable[str]) -> Array:
    """Return the CRC-32 of each text."""
    return np.array([zlib.crc32(text.encode()) for text in texts], np.int64)


def event_hashes(data: DataSet) -> Array:
    """Return the CRC-32 of "user,item" for each of the data set's events."""
    pairs = data.events[["user", "item"]].tolist()
    return crc(f"{data.users[user]},{data.items[item].id}" for user, item in pairs)


def positions_in_groups(sorted_keys: Array) -> Array:
    """Return, for each of some sorted keys, the number of equal keys that come before it."""
    return np.arange(len(sorted_keys)) - sorted_keys.searchsorted(sorted_keys)


def load_case(name: str) -> Case:
    """Return the case named `SET`, `SET:cold`, `SET:time`, `SET:sparse` or `SET:dense`."""
    data_set_name, _, split = name.partition(":")
    data = data_set(data_set_name)
    return Case(name, data, _held_out(data, split))


def _held_out(data: DataSet, split: str) -> Mask:
    """Return which events a split holds out. docs/evaluation.md gives the rules."""
    events = data.events
    if split == "cold":
        is_cold = crc(item.id for item in data.items) % 5 == 0
        return is_cold[events["item"]]
    if split == "time":
        return events["time"] > np.percentile(events["time"], 80)

    hashes = event_hashes(data)
    if not split:
        return hashes % 5 == 0

    # Each user keeps their events with the lowest hashes for training.
    positions = np.empty(len(events), np.int64)
    positions[np.lexsort((hashes, events["user"]))] = positions_in_groups(events["user"])
    return positions >= _TRAINING_EVENTS_PER_USER[split]
