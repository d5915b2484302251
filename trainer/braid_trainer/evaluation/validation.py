"""The part of the records that is held out in order to choose settings and to judge a model."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from braid import present, times
from braid.arrays import Mask, isin_sorted, packed
from braid.changes import UNDATED, Events
from braid.feedback import Interest, Pairs, pairs
from braid_trainer.training_set import TrainingSet

SHARE = 0.15
_NEW_ITEM_SHARE = 0.08
_MIN_HELD_PAIRS = 200
_MIN_RETURNING_USERS = 300
_REPORT_EVERY = 5
_ENOUGH_PAIRS = 40_000
MAX_FOLDS = 4

_FUTURE_SHARE = 0.1
_MAX_FUTURE_SHARE = 0.4
_MIN_FUTURE_EVENTS = 100
_MAX_FUTURE_EVENTS = 30_000
_FUTURE_NEW_ITEM_SHARE = 0.02

Split = Literal["time", "latest", "random", "newest"]


@dataclass(frozen=True)
class Validation:
    train: TrainingSet
    held: Pairs
    """The held-out pairs, none of which is in `train`."""
    new_items: Mask
    """The items whose pairs were all held out, to stand for items that have just arrived."""
    split: Split
    future: Events | None = None
    """The held-out events in the order of time, if they are to be replayed one after another."""

    @property
    def for_report(self) -> Mask:
        """The held pairs on which no weights may be fitted, so that the report stays fair."""
        return is_for_report(self.held["user"])

    def reported(self) -> Self:
        """Return the part on which a model is judged.

        It leaves out the items that stand for new ones, which are far more than a site has.
        """
        return replace(self, held=self.held[self.for_report & ~self.new_items[self.held["item"]]])

    def with_interest(self, interest: Interest) -> Self:
        return replace(self, train=self.train.with_interest(interest))


def is_for_report(users: np.ndarray) -> Mask:
    """Return which users' held-out data is kept for the report."""
    is_reserved: Mask = users % _REPORT_EVERY == 0
    return is_reserved


def hold_out(data: TrainingSet, seed: int) -> Validation | None:
    """Hold out pairs of users who keep some others, or return None if there are too few."""
    if data.pair_count < _MIN_HELD_PAIRS:
        return None

    random = np.random.default_rng(seed)
    is_held, split = _choose_pairs(data.pairs, random)
    new_items = _choose_new_items(data, _NEW_ITEM_SHARE, random)
    is_held |= new_items[data.pairs["item"]]

    is_judged = is_held & user_keeps_history(data.pairs, is_held)
    if is_judged.sum() < _MIN_HELD_PAIRS:
        return None
    return Validation(data.without(is_held), data.pairs[is_judged], new_items, split)


def with_others(first: Validation, data: TrainingSet, seed: int) -> list[Validation]:
    """Return `first` and, if it is small and so tells little, some other validation parts."""
    count = int(np.clip(_ENOUGH_PAIRS // len(first.held), 1, MAX_FOLDS))
    others = (hold_out(data, seed + number) for number in range(1, count))
    return [first, *filter(None, others)]


def is_dated(data: TrainingSet) -> bool:
    """Return whether most events have a time, and not all the same one."""
    event_times = data.events["time"]
    dated = event_times[event_times != UNDATED]
    return len(dated) > len(event_times) / 2 and bool(dated.min() < dated.max())


def credible_events(data: TrainingSet) -> Mask:
    """Return which events are not dated later than the data's present, as by a wrong clock."""
    events = data.events
    is_credible: Mask = events["time"] <= present.latest_time(
        events["user"], events["time"], times.now()
    )
    return is_credible


def future_start(data: TrainingSet) -> int | None:
    """Return the time from which `hold_out_future` holds events out, or None if it cannot."""
    if not is_dated(data):
        return None

    events = data.events
    is_action = data.strengths[events["type"]] > 0
    action_times = events["time"][credible_events(data) & is_action]
    wanted_count = min(int(_FUTURE_SHARE * len(action_times)), _MAX_FUTURE_EVENTS)
    if wanted_count < _MIN_FUTURE_EVENTS:
        return None

    start = int(np.partition(action_times, -wanted_count)[-wanted_count])
    if (action_times >= start).mean() > _MAX_FUTURE_SHARE:  # Very many events share that time.
        start += 1
    return start if (action_times >= start).sum() >= _MIN_FUTURE_EVENTS else None


def hold_out_future(data: TrainingSet, seed: int) -> Validation | None:
    """Hold out the latest events of dated data, or return None if there are too few."""
    start = future_start(data)
    if start is None:
        return None

    events = data.events
    is_past = events["time"] < start
    new_items = _choose_new_items(data, _FUTURE_NEW_ITEM_SHARE, np.random.default_rng(seed))
    train = data.with_events(is_past & ~new_items[events["item"]])
    return replace(
        with_future(train, events[credible_events(data) & ~is_past]), new_items=new_items
    )


def with_future(train: TrainingSet, future: Events) -> Validation:
    """Return the split in which `future`, which is sorted by user, is replayed after `train`."""
    held = pairs(future, train.strengths)
    known = packed(train.pairs["user"], train.pairs["item"])
    held = held[~isin_sorted(packed(held["user"], held["item"]), known)]
    in_time_order = future[future["time"].argsort(kind="stable")]
    return Validation(train, held, np.zeros(train.item_count, bool), "time", in_time_order)


def without_pairs(data: TrainingSet, is_held: Mask, split: Split) -> Validation:
    """Return the split that holds out the pairs that `is_held` marks."""
    no_items = np.zeros(data.item_count, bool)
    return Validation(data.without(is_held), data.pairs[is_held], no_items, split)


def _choose_new_items(data: TrainingSet, share: float, random: np.random.Generator) -> Mask:
    """Return a random share of the items that have any content."""
    content = data.content
    term_counts = content.word_counts.lengths + content.tag_counts.lengths + content.links.lengths
    has_vector = np.array([item.vector is not None for item in content.items], np.bool_)
    is_new: Mask = ((term_counts > 0) | has_vector) & (random.random(data.item_count) < share)
    return is_new


def _choose_pairs(all_pairs: Pairs, random: np.random.Generator) -> tuple[Mask, Split]:
    """Return the latest pairs if enough users come back, else each user's, else a random part."""
    latest = present.latest_time(all_pairs["user"], all_pairs["time"], times.now())
    pair_times = np.minimum(all_pairs["time"], latest)
    dated = pair_times[pair_times != UNDATED]
    if len(dated) <= len(all_pairs) / 2:
        return random.random(len(all_pairs)) < SHARE, "random"

    is_late = pair_times > np.quantile(dated, 1 - SHARE, method="lower")
    returning = np.unique(all_pairs["user"][is_late & user_keeps_history(all_pairs, is_late)])
    if len(returning) >= _MIN_RETURNING_USERS:
        return is_late, "time"
    return _latest_of_each_user(all_pairs, random), "latest"


def user_keeps_history(all_pairs: Pairs, is_held: Mask) -> Mask:
    """Return which pairs belong to a user who has any pair that is not held out."""
    users = all_pairs["user"]
    kept_counts = np.bincount(users[~is_held], minlength=users[-1] + 1)
    keeps_history: Mask = kept_counts[users] > 0
    return keeps_history


def _latest_of_each_user(all_pairs: Pairs, random: np.random.Generator) -> Mask:
    users = all_pairs["user"]
    order = np.lexsort((random.random(len(users)), -all_pairs["time"], users))
    later_pairs = np.empty(len(users), np.int64)
    later_pairs[order] = np.arange(len(users)) - users.searchsorted(users)

    counts = np.bincount(users)
    held_counts = (SHARE * counts + random.random(len(counts))).astype(int)
    is_held: Mask = later_pairs < held_counts[users]
    return is_held
