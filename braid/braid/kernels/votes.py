"""Loops that count users' votes for items. Events come sorted by user, item and time."""

import heapq
from typing import Any

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Indices, Mask, Vector
from braid.changes import UNDATED, Events
from braid.kernels.compile import kernel

Integers = NDArray[np.int64]

WHOLE_VOTE = 2**20  # votes are integers, so that their sum does not depend on the order of writes
_WEEK = 7 * 86_400 * 10**6
_UNDATED_AGE = 52 * _WEEK


@kernel
def _counts(event: Any, strengths: Vector) -> bool:
    return bool(strengths[event["type"]] != 0 or not np.isnan(event["rating"]))


@kernel
def note_extremes(events: Events, strengths: Vector, extremes: NDArray[np.float64]) -> None:
    """Raise each user's row to their latest time, highest rating and negated lowest rating."""
    for event in events:
        if _counts(event, strengths):
            user, rating = event["user"], event["rating"]
            if event["time"] != UNDATED:
                extremes[user, 0] = max(extremes[user, 0], event["time"])
            if not np.isnan(rating):
                extremes[user, 1] = max(extremes[user, 1], rating)
                extremes[user, 2] = max(extremes[user, 2], -rating)


@kernel
def cast_votes(
    events: Events, strengths: Vector, recent: int, passing: float, sign: int, votes: Integers
) -> None:
    """Add (or, with `sign` -1, take back) one vote for each user and item.

    It is against the item if the user disliked it or last rated it below `passing`. A vote from
    `recent` or later is whole; one from w weeks before counts 1 / (1 + w).
    """
    voted = disliked = failed = False
    time = UNDATED
    for at in range(len(events)):
        event = events[at]
        if _counts(event, strengths):
            voted, time = True, event["time"]
            disliked |= strengths[event["type"]] < 0
            if not np.isnan(event["rating"]):
                failed = event["rating"] < passing
        following = events[min(at + 1, len(events) - 1)]
        same_pair = following["user"] == event["user"] and following["item"] == event["item"]
        if voted and (at + 1 == len(events) or not same_pair):
            age = _UNDATED_AGE if time == UNDATED else max(recent - time, 0)
            vote = np.int64(WHOLE_VOTE / (1 + age / _WEEK))
            votes[event["item"]] += sign * (-vote if disliked or failed else vote)
            voted = disliked = failed = False


@kernel
def most_voted(votes: Integers, published: Integers, allowed: Mask, count: int) -> Indices:
    """The allowed items with the most votes, best first, and the newest first among equals."""
    heap = [(votes[key], published[key], key) for key in range(0)]
    bar = np.iinfo(np.int64).min
    for key in range(len(allowed) - 1, -1, -1):
        if votes[key] >= bar and allowed[key]:
            entry = (votes[key], published[key], key)
            if len(heap) < count:
                heapq.heappush(heap, entry)
            elif entry > heap[0]:
                heapq.heapreplace(heap, entry)
            if len(heap) == count:
                bar = heap[0][0]
    best = np.empty(len(heap), np.int32)
    for at in range(len(best) - 1, -1, -1):
        best[at] = heapq.heappop(heap)[2]
    return best
