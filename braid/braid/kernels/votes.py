"""Counting users' votes for items, with exponential decay at several half-lives.

A row of counts has a column for each half-life, and then two without decay: one for all votes, and
one for the votes that are later than the horizon but were cast just now by the clock.
"""

import heapq

import numpy as np
from numpy.typing import NDArray

from braid.arrays import Array, Indices, Mask, Matrix, Vector
from braid.changes import UNDATED
from braid.kernels.compile import kernel, step

Counts = NDArray[np.float64]
Times = NDArray[np.int64]

LATEST = 0
LATEST_CREDIBLE = 1

ALL_TIME = -2
JUST_NOW = -1
_PRECISION = 2.0**20  # Scores are rounded, so that the order of writes leaves no trace in them.


@kernel
def note_users(pairs: Array, horizon: int, times: Times, ratings: Counts) -> None:
    """Raise each user's rows to what their pairs show.

    A row of `times` is the latest time and the latest credible one. A row of `ratings` is the
    highest rating and the negated lowest one.
    """
    for pair in pairs:
        user = pair["user"]
        times[user, LATEST] = max(times[user, LATEST], pair["time"])
        if pair["time"] <= horizon:
            times[user, LATEST_CREDIBLE] = max(times[user, LATEST_CREDIBLE], pair["time"])
        if not np.isnan(pair["rating"]):
            ratings[user, 0] = max(ratings[user, 0], pair["rating"])
            ratings[user, 1] = max(ratings[user, 1], -pair["rating"])


@kernel
def cast_votes(
    pairs: Array,
    sign: float,
    passing_rating: float,
    horizon: int,
    just_now_start: int,
    just_now_end: int,
    origins: Times,
    half_lives: Counts,
    counts: Counts,
    totals: Counts,
) -> None:
    """Add one vote for each pair to `counts` and `totals`, or take it back if `sign` is -1.

    The vote is against the item if the user disliked it or rated it below `passing_rating`.
    A decayed column holds the votes' worth at its origin, so that time changes nothing in it.
    """
    for pair in pairs:
        item = pair["item"]
        time = pair["time"]
        is_against = pair["amount"] < 0 or pair["rating"] < passing_rating
        vote = -sign if is_against else sign

        counts[item, ALL_TIME] += vote
        totals[ALL_TIME] += sign
        if time == UNDATED:
            continue
        if time <= horizon:
            for column in range(len(half_lives)):
                worth = np.exp2(max((time - origins[column]) / half_lives[column], -900))
                counts[item, column] += vote * worth
                totals[column] += sign * worth
        elif just_now_start <= time <= just_now_end:
            counts[item, JUST_NOW] += vote
            totals[JUST_NOW] += sign


@step
def _count(counts: Counts, item: int, column: int, decay: Counts) -> float:
    """Return an item's votes at one half-life, as of the present."""
    return float(counts[item, column] * decay[column] + counts[item, JUST_NOW])


@step
def _score(counts: Counts, item: int, decay: Counts, weights: Counts) -> float:
    score = weights[0, ALL_TIME] * counts[item, ALL_TIME]
    for column in range(len(decay)):
        count = _count(counts, item, column, decay)
        score += weights[0, column] * count + weights[1, column] * max(count - 1, 0)
    return float(np.rint(score * _PRECISION) / _PRECISION)


@kernel
def weighted_votes(counts: Counts, decay: Counts, weights: Counts, items: Indices) -> Vector:
    """Return each item's score: a weighted sum of its counts.

    The first row of `weights` is for the counts, and the second for what they have beyond one vote.
    """
    scores = np.empty(len(items), np.float32)
    for position, item in enumerate(items):
        scores[position] = _score(counts, item, decay, weights)
    return scores


@step
def _ceiling(counts: Counts, item: int, decay: Counts, weights: Counts) -> float:
    """Return a score that the item cannot pass, however much more time goes by."""
    score = weights[0, ALL_TIME] * max(counts[item, ALL_TIME], 0)
    for column in range(len(decay)):
        count = max(counts[item, column] * decay[column], 0) + max(counts[item, JUST_NOW], 0)
        score += weights[0, column] * count + weights[1, column] * max(count - 1, 0)
    return float(score + 1 / _PRECISION)


@kernel
def most_voted(
    counts: Counts,
    decay: Counts,
    weights: Counts,
    ceilings: Vector,
    ceiling_weights: Counts,
    published: Times,
    eligible: Mask,
    n: int,
) -> Indices:
    """Return the eligible items with the most `weighted_votes`, and the newest among equals.

    It renews the `ceilings` of the items that it has to score.
    """
    heap = [(0.0, published[item], item) for item in range(0)]
    threshold = np.float32(-np.inf)
    for item in range(len(eligible) - 1, -1, -1):
        if ceilings[item] >= threshold and eligible[item]:
            ceilings[item] = _ceiling(counts, item, decay, ceiling_weights)
            entry = (_score(counts, item, decay, weights), published[item], item)
            if len(heap) < n:
                heapq.heappush(heap, entry)
            elif entry > heap[0]:
                heapq.heapreplace(heap, entry)
                threshold = np.float32(heap[0][0])

    best = np.empty(len(heap), np.int32)
    for position in range(len(best) - 1, -1, -1):
        best[position] = heapq.heappop(heap)[2]
    return best


@kernel
def log_votes(counts: Counts, decay: Counts, items: Indices, out: Matrix) -> None:
    """Fill `out` with a row for each half-life and one for all time, of log(1 + 10 votes)."""
    for position, item in enumerate(items):
        for column in range(len(decay)):
            out[column, position] = _count(counts, item, column, decay)
        out[len(decay), position] = counts[item, ALL_TIME]

    for row in range(len(out)):
        for position in range(len(items)):
            count = out[row, position]
            is_worth_a_logarithm = count > 1e-3
            out[row, position] = np.log(np.float32(1 + 10 * count)) if is_worth_a_logarithm else 0


@kernel
def top_by_column(
    counts: Counts, decay: Counts, column: int, pool: Indices, items: Indices, votes: Counts
) -> None:
    """Fill `items` and `votes` with the most voted of a sorted pool, best first.

    The lower key wins a tie. Places that no item with votes fills get the item -1.
    """
    items[:] = -1
    votes[:] = 0
    for item in pool:
        count = np.float32(_count(counts, item, column, decay) / decay[column])
        place = len(items)
        while place > 0 and count > votes[place - 1]:
            place -= 1
            if place + 1 < len(items):
                items[place + 1] = items[place]
                votes[place + 1] = votes[place]
        if place < len(items):
            items[place] = item
            votes[place] = count
