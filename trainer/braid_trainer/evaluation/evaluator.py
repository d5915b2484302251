"""Measures snapshots and baselines on held-out feedback, through the code that serves them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from braid.arrays import Array, Indices, Mask
from braid.changes import Events
from braid.feedback import Pairs
from braid.lists.options import Kind, ListOptions
from braid.lists.pipeline import ranked_list
from braid.lists.query import Query
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.metrics import ndcg, recall
from braid_trainer.evaluation.replay import (
    Replay,
    all_listed,
    choose_questions,
    first_likings,
    step_starts,
)
from braid_trainer.evaluation.validation import Validation
from braid_trainer.training_set import TrainingSet

_NDCG_DEPTH = 20
_RECALL_DEPTH = 50
_BIAS_PENALTIES = {"item": 10, "user": 5}
_BIAS_ITERATIONS = 5
_REPLAY_UPDATE_COUNT = 40


@dataclass(frozen=True)
class Metrics:
    """The results for each list and each rating, so that two models can be compared in pairs."""

    ndcg: Array = field(default_factory=lambda: np.empty(0))
    recall: Array = field(default_factory=lambda: np.empty(0))
    """Both have a value for each list that was asked for."""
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


class Evaluation(NamedTuple):
    """The metrics of some snapshots and of the baselines, each by its name."""

    models: dict[str, Metrics]
    baselines: dict[str, Metrics]
    """They are "popularity", "biases" and, where events are replayed, "trending"."""


class _Request(NamedTuple):
    """A list to ask for, and the items that it should hold."""

    user: int
    events: Events
    among: Mask
    wanted: Indices


class Evaluator:
    """Asks snapshots and baselines for the same lists and ratings, at most `max_lists` of each.

    If the validation has a future, each next choice in it is asked for, given only what came
    before. Otherwise each user is asked for all their held-out items at once. Lists are drawn from
    the items that `among` marks.
    """

    def __init__(self, validation: Validation, max_lists: int, among: Mask | None = None) -> None:
        self._validation = validation
        self._max_lists = max_lists
        self._rated = _held_out_ratings(validation, max_lists)

        # New items are over-sampled, so lists that held them would favour whatever promotes them.
        self._offered = validation.train.content.present & ~validation.new_items
        if among is not None:
            self._offered &= among

    def evaluate(self, snapshot: Snapshot, lists: bool = True) -> Metrics:
        """Return the metrics of a snapshot's ratings and, unless `lists` is false, of its lists."""
        return self._measure({"only": snapshot}, {}, lists).models["only"]

    def compare(self, snapshots: Mapping[str, Snapshot], lists: bool = True) -> Evaluation:
        """Return the metrics of several snapshots and of the baselines, from one pass."""
        baselines: dict[str, Kind] = {"popularity": "personal"}
        if self._validation.future is not None:
            baselines["trending"] = "trending"

        bias_errors = _bias_errors(self._validation.train, self._rated)
        evaluation = self._measure(snapshots, baselines, lists)
        evaluation.baselines["biases"] = Metrics(errors=bias_errors)
        return evaluation

    @cached_property
    def _recommender(self) -> Recommender:
        return Recommender(State(all_listed(self._validation.train.records)))

    def _measure(
        self, snapshots: Mapping[str, Snapshot], baselines: Mapping[str, Kind], lists: bool
    ) -> Evaluation:
        validation = self._validation
        offered = self._offered
        if validation.future is None:
            recommender = self._recommender
            requests = _held_out_requests(recommender, validation, offered, self._max_lists)
        else:
            replay = Replay(validation, None)
            recommender = replay.recommender
            requests = _replayed_requests(replay, validation, offered, self._max_lists)

        # The default model stays without a snapshot, and so answers with the popular list.
        # Ratings are predicted first, before a replay can show them.
        model_lists = {}
        errors = {}
        for name, snapshot in snapshots.items():
            model = f"evaluated {name}"
            recommender.activate(model, 0, snapshot)
            model_lists[name] = _ListScorer("personal", model, offered)
            rated = self._rated if snapshot.rating else []
            errors[name] = _rating_errors(recommender, model, rated)

        plain_lists = {name: _ListScorer(kind, None, offered) for name, kind in baselines.items()}
        for request in requests if lists else ():
            for scorer in (*model_lists.values(), *plain_lists.values()):
                scorer.ask(recommender, request)

        for model in recommender.snapshots:
            recommender.deactivate(model)
        return Evaluation(
            {name: scorer.metrics(errors[name]) for name, scorer in model_lists.items()},
            {name: scorer.metrics(np.empty(0)) for name, scorer in plain_lists.items()},
        )


class _ListScorer:
    """Asks one model for lists of one kind, and keeps their scores."""

    def __init__(self, kind: Kind, model: str | None, offered: Mask) -> None:
        self._kind = kind
        self._options = ListOptions(n=_RECALL_DEPTH, model=model)
        self._offered_count = max(int(offered.sum()), 1)
        self._ndcgs: list[float] = []
        self._recalls: list[float] = []
        self._is_shown = np.zeros(len(offered), bool)

    def ask(self, recommender: Recommender, request: _Request) -> None:
        query = Query(self._kind, self._options, request.user, request.events, among=request.among)
        context = recommender.context(query)
        if context.scorer:
            # The events stand for stored ones, and not for the history of a visit under way.
            user = context.scorer.model.user_with(request.user, request.events)
            context = context._replace(user=user)
        items = ranked_list(query, context).items

        hits = np.isin(items, request.wanted)
        self._ndcgs.append(ndcg(hits, len(request.wanted), _NDCG_DEPTH))
        self._recalls.append(recall(hits, len(request.wanted), _RECALL_DEPTH))
        self._is_shown[items[:_NDCG_DEPTH]] = True

    def metrics(self, errors: Array) -> Metrics:
        coverage = self._is_shown.sum() / self._offered_count
        return Metrics(np.array(self._ndcgs), np.array(self._recalls), coverage, errors)


def _held_out_requests(
    recommender: Recommender, validation: Validation, offered: Mask, count: int
) -> Iterator[_Request]:
    """Yield a request for each user who has both a history and a held-out liking."""
    train = validation.train
    held = validation.held
    is_wanted = train.encoding.liked(held) & offered[held["item"]]
    has_history = np.isin(held["user"], train.pairs["user"])

    for pairs in _by_user(held[is_wanted & has_history], count):
        user = int(pairs["user"][0])
        yield _Request(user, recommender.state.events_of_user(user), offered, pairs["item"])


def _replayed_requests(
    replay: Replay, validation: Validation, offered: Mask, count: int
) -> Iterator[_Request]:
    """Yield a request for each next choice, once the replay has about reached its time."""
    likings = first_likings(validation)
    likings = likings[offered[likings["item"]]]
    questions = choose_questions(likings, step_starts(likings), count, seed=0)

    for question in replay.through(questions, _REPLAY_UPDATE_COUNT):
        among = offered & replay.on_offer
        wanted = question.items[among[question.items]]
        if len(wanted):
            yield _Request(question.user, replay.events_before(question), among, wanted)


def _held_out_ratings(validation: Validation, max_users: int) -> list[Pairs]:
    """Return some users' rated pairs, clipped to the scale, or else one wild one would decide."""
    ratings, is_rated = validation.train.encoding.feedback("ratings", validation.held)
    rated = validation.held[is_rated]
    rated["rating"] = ratings[is_rated]
    return _by_user(rated, max_users)


def _rating_errors(recommender: Recommender, model: str, rated: list[Pairs]) -> Array:
    errors = [np.empty(0)]
    for pairs in rated:
        _, predicted = recommender.estimates(int(pairs["user"][0]), pairs["item"].copy(), model)
        errors.append(predicted - pairs["rating"])
    return np.concatenate(errors)


def _bias_errors(data: TrainingSet, rated: list[Pairs]) -> Array:
    """Return the errors of the mean rating plus a bias for the user and one for the item."""
    encoding = data.encoding
    scale = encoding.scale
    if not scale or not rated:
        return np.empty(0)

    train = data.pairs
    ratings, is_rated = encoding.feedback("ratings", train)
    train = train[is_rated]
    residuals = ratings[is_rated].astype(np.float64) - scale.mean
    biases = {"user": np.zeros(encoding.user_keys[-1] + 1), "item": np.zeros(data.item_count)}
    for _ in range(_BIAS_ITERATIONS):
        for side, penalty in _BIAS_PENALTIES.items():
            keys = train[side]
            residuals += biases[side][keys]
            counts = np.bincount(keys, minlength=len(biases[side]))
            biases[side] = np.bincount(keys, residuals, len(counts)) / (counts + penalty)
            residuals -= biases[side][keys]

    held = np.concatenate(rated)
    predicted = scale.mean + biases["user"][held["user"]] + biases["item"][held["item"]]
    errors: Array = predicted.clip(scale.low, scale.high) - held["rating"]
    return errors


def _by_user(pairs: Pairs, max_users: int) -> list[Pairs]:
    """Return each user's pairs, for at most `max_users` users who are spread evenly over all."""
    bounds = np.flatnonzero(np.diff(pairs["user"], prepend=-1, append=-1))
    spans = list(pairwise(bounds.tolist()))
    chosen = np.linspace(0, len(spans), min(max_users, len(spans)), endpoint=False, dtype=int)
    return [pairs[slice(*spans[position])] for position in chosen]
