"""Measures a snapshot on held-out feedback, through the code that serves it."""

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

_NDCG_DEPTH = 20
_RECALL_DEPTH = 50
_BIAS_PENALTIES = {"item": 10, "user": 5}
_BIAS_ITERATIONS = 5


@dataclass(frozen=True)
class Metrics:
    """The results for each user and each rating, so that two models can be compared in pairs."""

    ndcg: Array = field(default_factory=lambda: np.empty(0))
    recall: Array = field(default_factory=lambda: np.empty(0))
    """Both have a value for each user whose list was evaluated."""
    coverage: float = 0
    """The share of the items that were in someone's top 20."""
    errors: Array = field(default_factory=lambda: np.empty(0))
    """The error of each predicted rating."""

    def summary(self) -> dict[str, float]:
        """Return the mean of each metric that was measured, by its name in reports."""
        means = {}
        if len(self.ndcg):
            means[f"ndcg@{_NDCG_DEPTH}"] = self.ndcg.mean()
            means[f"recall@{_RECALL_DEPTH}"] = self.recall.mean()
            means["coverage"] = self.coverage
        if len(self.errors):
            means["rmse"] = np.sqrt(np.square(self.errors).mean())
            means["mae"] = np.abs(self.errors).mean()
        return {name: round(float(mean), 4) for name, mean in means.items()}


class Evaluator:
    """Evaluates snapshots and baselines on the same held-out pairs of at most `max_users` users.

    Lists are drawn from the items that `among` marks. The ratings of all items count.
    """

    def __init__(self, train: TrainingSet, held: Pairs, among: Mask, max_users: int) -> None:
        self._train = train
        self._among = among & train.content.present
        self._recommender = Recommender(State(_all_listed(train.records)))

        is_positive = train.encoding.liked(held) & self._among[held["item"]]
        has_history = np.isin(held["user"], train.pairs["user"])
        self._positives = _by_user(held[is_positive & has_history], max_users)

        # These ratings are clipped to the scale, or else one wild rating would decide.
        ratings, is_rated = train.encoding.feedback("ratings", held)
        rated = held[is_rated]
        rated["rating"] = ratings[is_rated]
        self._rated = _by_user(rated, max_users)

    def evaluate(self, snapshot: Snapshot, lists: bool = True) -> Metrics:
        """Return the metrics of a snapshot's ratings and, unless `lists` is false, of its lists."""
        recommender = self._recommender
        recommender.activate(recommender.default_model, 0, snapshot)

        metrics = self._list_metrics() if lists else Metrics()
        if snapshot.rating and self._rated:
            errors = [self._rating_errors(pairs) for pairs in self._rated]
            metrics = replace(metrics, errors=np.concatenate(errors, dtype=np.float64))

        recommender.deactivate(recommender.default_model)
        return metrics

    def popularity(self) -> Metrics:
        """Return the metrics of the lists that are served before there is a snapshot."""
        return self._list_metrics()

    def biases(self) -> Metrics:
        """Return the errors of the mean rating plus a bias for the user and one for the item."""
        encoding = self._train.encoding
        scale = encoding.scale
        if not scale or not self._rated:
            return Metrics()

        ratings, is_rated = encoding.feedback("ratings", self._train.pairs)
        train = self._train.pairs[is_rated]
        residuals = ratings[is_rated].astype(np.float64) - scale.mean
        biases = {"user": np.zeros(encoding.user_keys[-1] + 1), "item": np.zeros(len(self._among))}
        for _ in range(_BIAS_ITERATIONS):
            for side, penalty in _BIAS_PENALTIES.items():
                keys = train[side]
                residuals += biases[side][keys]
                counts = np.bincount(keys, minlength=len(biases[side]))
                biases[side] = np.bincount(keys, residuals, len(counts)) / (counts + penalty)
                residuals -= biases[side][keys]

        held = np.concatenate(self._rated)
        predicted = scale.mean + biases["user"][held["user"]] + biases["item"][held["item"]]
        return Metrics(errors=predicted.clip(scale.low, scale.high) - held["rating"])

    def _rating_errors(self, pairs: Pairs) -> Array:
        """Return the errors of the active snapshot on one user's held-out ratings."""
        _, predicted = self._recommender.estimates(int(pairs["user"][0]), pairs["item"].copy())
        errors: Array = predicted - pairs["rating"]
        return errors

    def _list_metrics(self) -> Metrics:
        ndcgs = []
        recalls = []
        is_shown = np.zeros(len(self._among), bool)
        for positives in self._positives:
            user = int(positives["user"][0])
            items, _ = self._recommender.ranked(user, _RECALL_DEPTH, self._among)
            hits = np.isin(items, positives["item"])
            ndcgs.append(ndcg(hits, len(positives), _NDCG_DEPTH))
            recalls.append(recall(hits, len(positives), _RECALL_DEPTH))
            is_shown[items[:_NDCG_DEPTH]] = True

        coverage = is_shown.sum() / max(self._among.sum(), 1)
        return Metrics(np.array(ndcgs), np.array(recalls), coverage)


def _by_user(pairs: Pairs, max_users: int) -> list[Pairs]:
    """Return each user's pairs, for at most `max_users` users who are spread evenly over all."""
    bounds = np.flatnonzero(np.diff(pairs["user"], prepend=-1, append=-1))
    spans = list(pairwise(bounds.tolist()))
    chosen = np.linspace(0, len(spans), min(max_users, len(spans)), endpoint=False, dtype=int)
    return [pairs[slice(*spans[position])] for position in chosen]


def _all_listed(records: Changes) -> Changes:
    """Return the records with every item on offer, as it was when its events took place."""
    items = [
        item._replace(hidden=False, expires=None, has_record=True, published_given=False)
        for item in records.items
    ]
    return replace(records, items=items)
