"""Replaying held-out events in order, so that each is asked for given only what came before it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from braid import times
from braid.arrays import Array, Indices, Mask, distinct, isin_sorted, packed
from braid.changes import Changes, Events, StoredItem
from braid.feedback import pairs
from braid.lists.recommender import Recommender
from braid.live.state import State
from braid.model.snapshot import Snapshot
from braid_trainer.evaluation.validation import Validation

_MIN_QUESTIONS_PER_USER = 3


class Question(NamedTuple):
    """What one user chose at one moment: a single item, or a whole order."""

    time: int
    user: int
    items: Indices


def sorted_by_user(events: Events) -> Events:
    """Return events in the order in which the store hands them out."""
    return events[np.lexsort([events[field] for field in ("type", "time", "item", "user")])]


def future_likings(validation: Validation) -> Events:
    """Return the held-out events that a list should have led to, sorted by user and time."""
    assert validation.future is not None
    events = sorted_by_user(validation.future)
    strengths = validation.train.strengths
    future_pairs = pairs(events, strengths)
    liked = future_pairs[validation.train.encoding.liked(future_pairs)]

    is_liked = isin_sorted(
        packed(events["user"], events["item"]), packed(liked["user"], liked["item"])
    )
    likings: Events = events[is_liked & (strengths[events["type"]] > 0)]
    return likings[np.lexsort((likings["time"], likings["user"]))]


def first_likings(validation: Validation) -> Events:
    """Return the first liking of each held-out pair, as a plain list leaves out repeats."""
    likings = future_likings(validation)
    codes, firsts = np.unique(packed(likings["user"], likings["item"]), return_index=True)
    is_held = isin_sorted(codes, packed(validation.held["user"], validation.held["item"]))
    return likings[np.sort(firsts[is_held])]


def choose_questions(likings: Events, starts: Array, count: int, seed: int) -> list[Question]:
    """Return at most `count` groups of likings, given where each group starts, in time order.

    They are drawn at random, but from as many users as possible.
    """
    users = likings["user"][starts]
    random = np.random.default_rng(seed)
    shuffled = np.lexsort((random.random(len(starts)), users))
    earlier_draws = np.arange(len(starts)) - users.searchsorted(users)
    priority = np.maximum(earlier_draws, _MIN_QUESTIONS_PER_USER) + random.random(len(starts))
    chosen = shuffled[priority.argsort()[:count]]
    chosen = chosen[likings["time"][starts[chosen]].argsort(kind="stable")]

    ends = np.append(starts[1:], len(likings))
    return [
        Question(int(group["time"][0]), int(group["user"][0]), distinct(group["item"]))
        for group in (likings[starts[at] : ends[at]] for at in chosen.tolist())
    ]


def step_starts(likings: Events) -> Array:
    """Return where each run of likings with the same user and time starts."""
    is_new_user = np.diff(likings["user"], prepend=-1) != 0
    is_new_time = np.diff(likings["time"], prepend=0) != 0
    return np.flatnonzero(is_new_user | is_new_time)


def all_listed(records: Changes) -> Changes:
    """Return the records with every item listed, as it was when its events took place."""
    now = times.now()

    def listed(item: StoredItem) -> StoredItem:
        if item.hidden or item.expires or not item.has_record or item.published > now:
            return item._replace(hidden=False, expires=None, has_record=True, published_given=False)
        return item

    return replace(records, items=list(map(listed, records.items)))


class Replay:
    """A recommender that is fed the held-out events, as a service would have been."""

    def __init__(self, validation: Validation, snapshot: Snapshot | None) -> None:
        assert validation.future is not None
        self._future = validation.future
        self._future_times = self._future["time"].copy()
        self._records = validation.train.records
        self._applied_count = 0

        self.recommender = Recommender(State(all_listed(self._records)))
        if snapshot:
            self.recommender.activate(self.recommender.default_model, 0, snapshot)

        # An item that was imported later than all events has no real date of publication.
        published = self.recommender.state.catalogue.published.rows
        self._published = np.where(
            published > self._future_times[-1], np.iinfo("i8").min, published
        )
        self._is_present = validation.train.content.present
        self.on_offer: Mask = self._is_present
        """The items that had been published when the recommender last caught up."""

    def through(self, questions: Sequence[Question], update_count: int) -> Iterator[Question]:
        """Yield the questions, catching up with the events before them at most so many times."""
        interval = max(math.ceil(len(questions) / update_count), 1)
        for number, question in enumerate(questions):
            if number % interval == 0:
                self._catch_up(question.time)
            yield question

    def events_before(self, question: Question) -> Events:
        """Return all that the question's user had done before it."""
        stored = self.recommender.state.events_of_user(question.user)
        pending = self._future[self._applied_count : self._future_times.searchsorted(question.time)]
        pending = pending[pending["user"] == question.user]
        return sorted_by_user(np.concatenate([stored, pending])) if len(pending) else stored

    def _catch_up(self, time: int) -> None:
        end = int(self._future_times.searchsorted(time))
        if end > self._applied_count:
            events = sorted_by_user(self._future[self._applied_count : end])
            changes = Changes(self._records.number, self._records.event_types, events=events)
            self.recommender.apply(changes)
            self._applied_count = end
        self.on_offer = self._is_present & (self._published <= time)
