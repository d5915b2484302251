"""Held-out feedback, put as questions to the code that serves."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from braid.arrays import Array, Mask
from braid.changes import Changes
from braid.feedback import Pairs
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.metrics import ndcg, recall
from braid_trainer.training_set import TrainingSet

_BIAS_PENALTIES = {"item": 10, "user": 5}
_BIAS_ROUNDS = 5


@dataclass(frozen=True)
class Metrics:
    """Kept question by question, so that two sets of marks can be compared in pairs."""

    ndcg: Array = field(default_factory=lambda: np.empty(0))
    recall: Array = field(default_factory=lambda: np.empty(0))
    """For each user whose list was judged."""
    coverage: float = 0
    """The share of the items that were in someone's top 20."""
    errors: Array = field(default_factory=lambda: np.empty(0))
    """For each rating."""

    def summary(self) -> dict[str, float]:
        means = {}
        if len(self.ndcg):
            means["ndcg@20"], means["recall@50"] = self.ndcg.mean(), self.recall.mean()
            means["coverage"] = self.coverage
        if len(self.errors):
            means["rmse"] = np.sqrt(np.square(self.errors).mean())
            means["mae"] = np.abs(self.errors).mean()
        return {name: round(float(mean), 4) for name, mean in means.items()}


class Evaluator:
    def __init__(self, train: TrainingSet, held: Pairs, among: Mask, most_users: int) -> None:
        """Lists are drawn from the items marked in `among`; every held rating counts."""
        self._train, self._among = train, among & train.content.present
        self._recommender = Recommender(State(_all_listed(train.records)))
        liked = train.encoding.liked(held) & self._among[held["item"]]
        liked &= np.isin(held["user"], train.pairs["user"])
        self._liked = _by_user(held[liked], most_users)
        ratings, rated = train.encoding.feedback("ratings", held)
        held = held[rated]
        held["rating"] = ratings[rated]  # within the scale, or one wild rating would decide
        self._rated = _by_user(held, most_users)

    def evaluate(self, snapshot: Snapshot, lists: bool = True) -> Metrics:
        recommender = self._recommender
        recommender.activate(recommender.default_model, 0, snapshot)
        marks = self._mark_lists() if lists else Metrics()
        if snapshot.rating and self._rated:
            errors = [
                recommender.estimates(int(own["user"][0]), own["item"].copy())[1] - own["rating"]
                for own in self._rated
            ]
            marks = replace(marks, errors=np.concatenate(errors, dtype=np.float64))
        recommender.deactivate(recommender.default_model)
        return marks

    def popularity(self) -> Metrics:
        """The lists that are served before there is a snapshot."""
        return self._mark_lists()

    def biases(self) -> Metrics:
        """The mean rating, plus an offset for the user and one for the item."""
        encoding = self._train.encoding
        if not encoding.scale or not self._rated:
            return Metrics()
        ratings, rated = encoding.feedback("ratings", self._train.pairs)
        known, asked = self._train.pairs[rated], np.concatenate(self._rated)
        residuals = ratings[rated].astype(np.float64) - encoding.scale.mean
        offsets = {"user": np.zeros(encoding.user_keys[-1] + 1), "item": np.zeros(len(self._among))}
        for side, penalty in [*_BIAS_PENALTIES.items()] * _BIAS_ROUNDS:
            keys, size = known[side], len(offsets[side])
            residuals += offsets[side][keys]
            counts = np.bincount(keys, minlength=size)
            offsets[side] = np.bincount(keys, residuals, size) / (counts + penalty)
            residuals -= offsets[side][keys]
        guess = (
            encoding.scale.mean + offsets["user"][asked["user"]] + offsets["item"][asked["item"]]
        )
        return Metrics(errors=guess.clip(encoding.scale.low, encoding.scale.high) - asked["rating"])

    def _mark_lists(self) -> Metrics:
        gains, recalls, shown = [], [], np.zeros(len(self._among), bool)
        for own in self._liked:
            items, _ = self._recommender.ranked(int(own["user"][0]), 50, self._among)
            hits = np.isin(items, own["item"])
            gains.append(ndcg(hits, len(own), 20))
            recalls.append(recall(hits, len(own), 50))
            shown[items[:20]] = True
        return Metrics(np.array(gains), np.array(recalls), shown.sum() / max(self._among.sum(), 1))


def _by_user(rows: Pairs, most: int) -> list[Pairs]:
    """Each user's rows, for users spread evenly over all."""
    bounds = np.flatnonzero(np.diff(rows["user"], prepend=-1, append=-1))
    spans = list(pairwise(bounds.tolist()))
    chosen = np.linspace(0, len(spans), min(most, len(spans)), endpoint=False, dtype=int)
    return [rows[slice(*spans[at])] for at in chosen]


def _all_listed(records: Changes) -> Changes:
    """What is hidden or expired today was on offer when the held events took place."""
    items = [
        item._replace(hidden=False, expires=None) if item.hidden or item.expires else item
        for item in records.items
    ]
    return replace(records, items=items)
