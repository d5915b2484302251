"""Holding out events that the active snapshot has not seen, to compare a new model with it."""

from dataclasses import replace

import numpy as np

from braid.arrays import Mask, distinct, isin_sorted, packed
from braid.changes import UNDATED, Events
from braid_trainer.evaluation.validation import (
    Validation,
    credible_events,
    is_dated,
    user_keeps_history,
    with_future,
    without_pairs,
)
from braid_trainer.training_set import TrainingSet

_MIN_HELD_EVENTS = 50
_MAX_HELD_EVENTS = 1_000
_MAX_HELD_SHARE = 0.1


def hold_out_newest(data: TrainingSet, new_events: Events, seed: int) -> Validation | None:
    """Hold out up to half of the actions in `new_events`, or return None if there are too few.

    They are the latest, to be replayed, if they follow all older events. Otherwise, as when the
    data is undated or an old log was imported, they are random pairs.
    """
    events = data.events
    is_new = _is_among(events, new_events)
    is_action = data.strengths[events["type"]] > 0
    count = min(
        int((is_new & is_action).sum()) // 2,
        int(_MAX_HELD_SHARE * is_action.sum()),
        _MAX_HELD_EVENTS,
    )
    if count < _MIN_HELD_EVENTS:
        return None

    if is_dated(data):
        is_future = _latest_new_events(data, is_new, is_action, count)
        if (is_future & is_action).sum() >= _MIN_HELD_EVENTS:
            future = with_future(data.with_events(~is_future), events[is_future])
            return replace(future, split="newest")

    is_held = _random_new_pairs(data, is_new, count, np.random.default_rng(seed))
    return without_pairs(data, is_held, "newest") if is_held.sum() >= _MIN_HELD_EVENTS else None


def _is_among(events: Events, others: Events) -> Mask:
    """Return which of the events are also in `others`."""
    other_pairs = distinct(packed(others["user"], others["item"]))
    is_among = isin_sorted(packed(events["user"], events["item"]), other_pairs)

    as_bytes = np.dtype((np.void, events.itemsize))
    is_among[is_among] = np.isin(events[is_among].view(as_bytes), others.view(as_bytes))
    return is_among


def _latest_new_events(data: TrainingSet, is_new: Mask, is_action: Mask, count: int) -> Mask:
    """Return the events after some moment, which are all new and have at most `count` actions."""
    event_times = data.events["time"]
    is_credible = credible_events(data)
    latest_old = event_times[is_credible & ~is_new].max(initial=UNDATED)
    latest_kept = np.sort(event_times[is_credible & is_new & is_action])[:-count].max(
        initial=latest_old
    )
    is_latest: Mask = is_credible & (event_times > latest_kept)
    return is_latest


def _random_new_pairs(
    data: TrainingSet, is_new: Mask, count: int, random: np.random.Generator
) -> Mask:
    """Return at most `count` pairs with only new events, whose users and items keep other pairs."""
    old_events = data.events[~is_new]
    old_pairs = distinct(packed(old_events["user"], old_events["item"]))
    is_old = isin_sorted(packed(data.pairs["user"], data.pairs["item"]), old_pairs)

    is_held = np.zeros(data.pair_count, bool)
    is_held[random.permutation(np.flatnonzero(~is_old))[:count]] = True

    items = data.pairs["item"]
    kept_counts = np.bincount(items[~is_held], minlength=data.item_count)
    is_held &= user_keeps_history(data.pairs, is_held) & (kept_counts[items] > 0)
    return is_held
